"""`gaitwatch gallery collect`."""

from typing import Annotated

import typer

from gaitwatch.cli import common
from gaitwatch.cli.opening import open_gallery, publish_again
from gaitwatch.config import load_config
from gaitwatch.enrolment.clips import source_text
from gaitwatch.enrolment.summaries import summary
from gaitwatch.enrolment.vetting import Lookalikes, Take
from gaitwatch.gallery.records import PassRecord
from gaitwatch.recognition.index import Index
from gaitwatch.service import collecting, hosting
from gaitwatch.service.mqtt.broker import Broker
from gaitwatch.sync.host import Host
from gaitwatch.sync.offers import Collection
from gaitwatch.system.text import counted, printable
from gaitwatch.types import GaitwatchError


def collect(
    name: common.BoxName,
    folder: common.MaybeGalleryFolder = None,
    yes: Annotated[
        bool, typer.Option("--yes", help="Confirm, unasked, everyone who raises no doubt.")
    ] = False,
    broker: common.BrokerAddress = None,
    config: common.ConfigFile = None,
    overrides: common.Overrides = None,
) -> None:
    """Take the people who were enrolled at a box into this gallery. Each is confirmed first."""
    settings = load_config(config, common.with_options(overrides, broker=broker))
    gallery = open_gallery(folder, config)
    record = Host(gallery).read()
    box = record.box(name)
    if box.revoked_s:
        raise GaitwatchError(f"{name} is revoked, so nothing from it is trusted")
    mqtt = hosting.mqtt_of(record, settings.mqtt)
    offered = collecting.ask(Broker(mqtt), name, Collection(record, name))
    index = Index.load([gallery], settings.method, everyone=True)
    lookalikes = Lookalikes(index, settings.matching)
    meant = {} if yes else common.ids_meant(offered, index.records)
    taken = failed = 0
    for offered_as, samples in offered.items():
        person = meant.get(offered_as, offered_as)
        try:
            takes = collecting.new_takes(gallery, offered_as, samples)
            if not takes:
                continue
            is_known = person in index.people
            print(f"{person} ({'already enrolled' if is_known else 'new'}):")
            own_score = settings.matching.unknown_score if is_known else None
            doubts = collecting.doubts_about(person, takes, lookalikes, own_score)
            for take, sample in takes.items():
                _print_pass(take, sample.stored, doubts.get(take))
            if samples[0].consent and person not in index.records:
                print(printable(f"  consent, as recorded at the box: {samples[0].consent}"))
            action = "Add these passes to" if person in index.records else "Enrol"
            is_wanted = not doubts if yes else common.confirmed(f"{action} {person}?")
            if not is_wanted:
                raise GaitwatchError("not confirmed, so left at the box")
            collecting.store(gallery, person, list(takes.values()), name, box.site)
            lookalikes.add(person, list(takes))
            taken += 1
            if bar := gallery.barred().get(person):
                common.complain(f"{person} will not be named or published: {bar}")
        except GaitwatchError as error:
            common.complain(f"{person}: {error}")
            failed += 1
    print(f"Collected {counted(taken, 'person')} from {name}.")
    publish_again(gallery)
    raise common.exit_for(taken, failed)


def _print_pass(take: Take, stored: PassRecord, doubt: str | None) -> None:
    minute = (stored.recorded or stored.date)[: collecting.TO_THE_MINUTE]
    line = f"  {stored.label}, {minute} UTC at {stored.camera}"
    if stored.source:
        line += f", from {source_text(stored.source)}"
    line += f": {summary(list(take.segments.values()))}"
    if doubt:
        line += f"; {doubt}"
    print(printable(line))
