"""What makes a gallery a host's: after any command that changes it, it is published and the boxes are nudged."""

import json
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import typer
from pydantic import ValidationError

from gaitwatch.cli import common
from gaitwatch.config import load_config
from gaitwatch.gallery.folder import GalleryError
from gaitwatch.gallery.store import Gallery
from gaitwatch.gallery.trusted_clock import UNTRUSTED_EXPIRY
from gaitwatch.service.mqtt.broker import Broker
from gaitwatch.service.mqtt_settings import MqttSettings
from gaitwatch.service.status import Nudge
from gaitwatch.sync import publishing
from gaitwatch.sync.host import Host, HostRecord, Outlet
from gaitwatch.sync.receipt import Receipt, is_published
from gaitwatch.system.text import counted
from gaitwatch.types import GaitwatchError


def open_gallery(folder: Path | None, config: Path | None, *, may_be_new: bool = False) -> Gallery:
    """Every command starts here, and so finishes what a killed one, or a restored backup, left undone."""
    gallery = find_gallery(folder, config)
    if gallery.manifest_path.exists() or not may_be_new:
        finish_earlier_work(gallery)
    return gallery


def find_gallery(folder: Path | None, config: Path | None) -> Gallery:
    """For commands that publish in any case, or must not do so before their change."""
    if not (folder := folder or load_config(config).local_gallery):
        raise GaitwatchError("say where the gallery is, with --gallery DIR")
    return Gallery(folder)


def finish_earlier_work(gallery: Gallery) -> bool:
    """Erases whoever was removed, and publishes what was not. Says whether it published."""
    # A manifest that names missing passes may be what is damaged, and then no other file is a leftover.
    if gallery.lapsed() or all(map(gallery.holds, gallery.read().digests())):
        with suppress(GalleryError):  # a read-only gallery still hides them
            gallery.tidy()
    if gallery.withheld():
        common.complain(UNTRUSTED_EXPIRY)
    host = Host(gallery)
    try:
        if not (outlet := outlet_of(host)):
            return False
        with host.changing() as record:
            publishing.catch_up(host, record, outlet.folder)
    except (GaitwatchError, OSError):  # this must not stop a removal, and publishing reports it
        return False
    if is_published(host):
        return False
    try:
        sites = publish(host)
    except (GaitwatchError, OSError) as error:
        common.complain(
            f"the boxes still lack an earlier change, which cannot be published: {error}"
        )
        return False
    if any(site.changed for site in sites):
        common.complain("an earlier change had not been published, and now is")
    return True


def outlet_of(host: Host) -> Outlet | None:
    outlet = host.read().outlet if host.was_published else None
    return outlet if outlet and outlet.gallery == host.gallery.folder.resolve() else None


def required_outlet(host: Host) -> Outlet:
    if not (outlet := outlet_of(host)):
        raise GaitwatchError(
            f"{host.gallery.folder}: first publish this gallery, with `gallery publish --out DIR`"
        )
    return outlet


def mqtt_of(record: HostRecord, given: MqttSettings | None = None) -> MqttSettings:
    """What is given now, or else what `gallery publish` was given."""
    if given and given.broker:
        return given
    try:
        return MqttSettings.model_validate(record.outlet.mqtt if record.outlet else {})
    except ValidationError:
        raise GaitwatchError(
            "the host's broker settings are damaged; give them to `gallery publish` again"
        ) from None


def storable(mqtt: MqttSettings) -> dict[str, Any]:
    """It says where the secrets are, and holds none. Paths are made absolute, for commands run from elsewhere."""
    text = json.dumps(
        mqtt.model_dump(exclude_unset=True), default=lambda path: str(path.absolute())
    )
    return dict(json.loads(text))


def publish(host: Host) -> list[publishing.Published]:
    """Writes the bundles, and nudges each box that has news."""
    folder = required_outlet(host).folder
    with host.changing() as record:
        sites = publishing.publish(host, record, folder)
    news = dict.fromkeys(record.boxes, "revoked")
    news |= {box: f"{site.site} {site.version}" for site in sites for box in site.boxes}
    told, changed = (
        Receipt.of(host).news,
        {box for site in sites if site.changed for box in site.boxes},
    )
    _nudge(record, [box for box in news if box in changed or news[box] != told.get(box)])
    if sites:
        Receipt(state=sites[0].state, news=news).save(host)
    return sites


def _nudge(record: HostRecord, boxes: Sequence[str]) -> None:
    try:
        if boxes and (mqtt := mqtt_of(record)).broker:
            with closing(Broker(mqtt).connect()) as session:
                for box in boxes[1:]:
                    session.send(f"gaitwatch/{box}/sync", Nudge().model_dump_json())
                session.deliver(
                    f"gaitwatch/{boxes[0]}/sync", Nudge().model_dump_json()
                )  # it waits for them all
    except GaitwatchError as error:
        common.complain(f"{error}; the boxes were not nudged, and will sync on their timers")


def publish_again(gallery: Gallery) -> None:
    """Call after any change. It does nothing for a gallery that was never published."""
    host = Host(gallery)
    try:
        sites = publish(host) if outlet_of(host) else None
    except (GaitwatchError, OSError) as error:
        common.complain(
            f"the change is saved, but the boxes will not get it until it is published: {error}"
        )
        raise typer.Exit(1) from None
    if sites is not None:
        for site in (each for each in sites if each.changed):
            print(describe(site))
        warn_of_damage(sites)
    elif host.exists:
        common.complain(
            "this gallery has been moved or copied, so it is not published; see `gallery publish --out`"
        )


def warn_of_damage(sites: Sequence[publishing.Published]) -> bool:
    """Says whether there is any. It gives no ids, since a service's log outlives enrolments."""
    if damaged := any(site.damaged for site in sites):
        common.complain(
            "a pass is damaged: boxes that have it keep it, and others get only removals until it is mended; "
            "`gaitwatch gallery list` says whose it is"
        )
    return damaged


def describe(site: publishing.Published) -> str:
    holds = f"{counted(site.people, 'person')}, for {counted(len(site.boxes), 'box')}"
    return f"Site {site.site}: {'published' if site.changed else 'signed again'} version {site.version}, with {holds}."
