"""`gaitwatch gallery collect`."""

import time
from contextlib import closing, suppress
from queue import Empty, SimpleQueue
from typing import Annotated

import typer

from gaitwatch.cli import common, hosting
from gaitwatch.cli.boxes import BoxName
from gaitwatch.config import load_config
from gaitwatch.enrolment.clips import source_text
from gaitwatch.enrolment.summaries import summary
from gaitwatch.enrolment.vetting import Lookalikes, Take, disagreements
from gaitwatch.gallery.records import PersonRecord, clean_text
from gaitwatch.gallery.store import Gallery
from gaitwatch.recognition.decision import MatchingSettings
from gaitwatch.recognition.index import Index
from gaitwatch.service.mqtt.broker import Broker
from gaitwatch.sync.bundle import EVERYONE
from gaitwatch.sync.host import Host
from gaitwatch.sync.keys import decoded
from gaitwatch.sync.offers import Collection, Sample
from gaitwatch.system import clock
from gaitwatch.system.text import counted, printable
from gaitwatch.types import GaitwatchError

PATIENCE_S = 20


def collect(
    name: BoxName,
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
    record = Host(gallery := hosting.open_gallery(folder, config)).read()
    if (box := record.box(name)).revoked_s:
        raise GaitwatchError(f"{name} is revoked, so nothing from it is trusted")
    offered = _ask(Broker(hosting.mqtt_of(record, settings.mqtt)), name, Collection(record, name))
    index, taken, failed = Index.load([gallery], settings.method), 0, 0
    lookalikes = Lookalikes(index, settings.matching)
    meant = {} if yes else common.ids_meant(offered, index.records)
    for offered_as, samples in offered.items():
        person = meant.get(offered_as, offered_as)
        try:
            if new := _new_samples(gallery, offered_as, samples):
                takes = {Take(sample.observation()): sample for sample in new}
                print(f"{person} ({'already enrolled' if person in index.people else 'new'}):")
                doubt = _review(
                    lookalikes, settings.matching, person, takes, is_known=person in index.people
                )
                question = (
                    f"{'Add these passes to' if person in index.records else 'Enrol'} {person}?"
                )
                if not (not doubt if yes else common.confirmed(question)):
                    raise GaitwatchError("not confirmed, so left at the box")
                _store(gallery, person, new, name, box.site)
                lookalikes.add(person, list(takes))
                taken += 1
        except GaitwatchError as error:
            common.complain(f"{person}: {error}")
            failed += 1
    print(f"Collected {counted(taken, 'person')} from {name}.")
    hosting.publish_again(gallery)
    raise common.exit_for(taken, failed)


def _ask(broker: Broker, box: str, collection: Collection) -> dict[str, list[Sample]]:
    heard: SimpleQueue[bytes] = SimpleQueue()
    with closing(broker.connect(lambda _topic, payload, _retained: heard.put(payload))) as session:
        session.subscribe([f"gaitwatch/{box}/offer"])
        session.deliver(f"gaitwatch/{box}/collect", collection.request)
        received, until_s = 0, time.monotonic() + PATIENCE_S
        while not collection.is_complete:
            with suppress(Empty):
                collection.take(heard.get(timeout=0.2))
            if collection.received > received:
                received, until_s = collection.received, time.monotonic() + PATIENCE_S
            if time.monotonic() > until_s:
                raise GaitwatchError(
                    f"{box} gave no whole answer; see `gaitwatch fleet`, and check the broker's ACL"
                )
    return collection.by_person()


def _new_samples(gallery: Gallery, person: str, samples: list[Sample]) -> list[Sample]:
    held = gallery.read().digests()
    removed_s = max(
        (clock.seconds_of(each.time) for each in gallery.history.removals() if each.is_of(person)),
        default=-1,
    )
    if any(clock.seconds_of(sample.stored.date) <= removed_s for sample in samples):
        raise GaitwatchError(
            "they were removed after the box enrolled them, and are not brought back"
        )
    return [sample for sample in samples if sample.stored.sha256 not in held]


def _review(
    lookalikes: Lookalikes,
    thresholds: MatchingSettings,
    person: str,
    takes: dict[Take, Sample],
    *,
    is_known: bool,
) -> bool:
    """Prints what the operator needs to know, and says whether there is a doubt."""
    notes = _unlike_each_other(takes)
    for take, sample in takes.items():
        if other := lookalikes.of(person, take):
            notes[take] = f"it looks like {other}"
        elif is_known and take not in notes:
            best = lookalikes.verdict(take).ranking[:1]
            if not any(
                each.person == person and each.score >= thresholds.unknown_score for each in best
            ):
                notes[take] = "it is unlike their enrolled passes, though other clothes can do that"
        stored = sample.stored
        place = f"{(stored.recorded or stored.date)[:16]} UTC at {stored.camera}"
        if stored.source:
            place += f", from {source_text(stored.source)}"
        note = f"; {notes[take]}" if take in notes else ""
        print(
            printable(f"  {stored.label}, {place}: {summary(list(take.segments.values()))}{note}")
        )
    return bool(notes)


def _unlike_each_other(takes: dict[Take, Sample]) -> dict[Take, str]:
    """Only among passes from one source that were enrolled in the same minute, since others may be in other clothes."""
    recordings: dict[tuple[str, str], list[Take]] = {}
    for take, sample in takes.items():
        if sample.stored.source:
            recordings.setdefault((sample.stored.source, sample.stored.date[:16]), []).append(take)
    return {
        take: f"it is unlike {', '.join(takes[each].stored.label for each in most)}, from the same recording"
        for recording in recordings.values()
        for most, others in disagreements(recording)
        for take in others
    }


def _store(gallery: Gallery, person: str, samples: list[Sample], box: str, site: str) -> None:
    """Passes only. Groups are what a person is trusted with, and a box has no say in that."""
    with gallery.changing() as manifest:
        for sample in samples:
            camera = f"{box}/{clean_text(sample.stored.camera, 'camera')}"
            stored = sample.stored.model_copy(
                update={"camera": camera, "source": source_text(sample.stored.source or "")}
            )
            gallery.attach(manifest, person, stored, decoded(sample.content))
        record: PersonRecord = manifest.people[person]
        if site != EVERYONE:
            record.sites = sorted({*record.sites, site})
