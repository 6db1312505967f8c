"""What makes a gallery a host's: after any change it is published, and the boxes are nudged."""

import json
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NoReturn

from pydantic import ValidationError

from gaitwatch.enrolment.coverage import expiring
from gaitwatch.gallery.folder import GalleryError
from gaitwatch.gallery.store import Gallery
from gaitwatch.gallery.trusted_clock import UNTRUSTED_EXPIRY
from gaitwatch.history.links import tidy_histories
from gaitwatch.service.health import log
from gaitwatch.service.mqtt.broker import Broker
from gaitwatch.service.mqtt_settings import MqttSettings
from gaitwatch.service.status import Nudge
from gaitwatch.sync import publishing
from gaitwatch.sync.bundle import EVERYONE
from gaitwatch.sync.host import Host, HostRecord, Outlet
from gaitwatch.sync.receipt import Receipt, is_published
from gaitwatch.system.text import counted
from gaitwatch.types import GaitwatchError

POLL_S = 0.5
RETRY_S = 30
Warn = Callable[[str], None]


def outlet_of(host: Host) -> Outlet | None:
    """Where the gallery is published, unless it never was or has since been moved or copied."""
    outlet = host.read().outlet if host.was_published else None
    if outlet and outlet.gallery == host.gallery.folder.resolve():
        return outlet
    return None


def required_outlet(host: Host) -> Outlet:
    """Where the gallery is published. It is an error if it is not."""
    outlet = outlet_of(host)
    if not outlet:
        raise GaitwatchError(
            f"{host.gallery.folder}: first publish this gallery, with `gallery publish --out DIR`"
        )
    return outlet


def set_outlet(host: Host, folder: Path, mqtt: MqttSettings, site: str | None) -> Outlet | None:
    """Remembers where to publish, the broker and a further site. Returns the outlet as it was."""
    publishing.require_apart(host.gallery, folder)
    host.gallery.tidy()
    with host.changing() as record:
        publishing.catch_up(host, record, folder)
        old = record.outlet
        record.outlet = Outlet(folder=folder, gallery=host.gallery.folder.resolve())
        if old:
            record.outlet.url = old.url
            record.outlet.mqtt = old.mqtt
        if mqtt.broker:
            # These hold no secret. Paths are made absolute, for commands run from elsewhere.
            given = mqtt.model_dump(exclude_unset=True)
            text = json.dumps(given, default=lambda path: str(path.absolute()))
            record.outlet.mqtt = json.loads(text)
        if site or not record.sites:
            record.sites.setdefault(site or EVERYONE, {})
    return old


def revoke(host: Host, box: str) -> Collection[str]:
    """Leaves a box out of every later bundle. Returns the keys of the people whom it held."""
    required_outlet(host)
    with host.changing() as record:
        record.revoke([record.box(box).public.id])
        host.note(f"box {box} revoked")
    return record.held_by(box)


def mqtt_of(record: HostRecord, given: MqttSettings | None = None) -> MqttSettings:
    """The broker settings that are given now, or else those that `gallery publish` was given."""
    if given and given.broker:
        return given
    try:
        return MqttSettings.model_validate(record.outlet.mqtt if record.outlet else {})
    except ValidationError:
        raise GaitwatchError(
            "the host's broker settings are damaged; give them to `gallery publish` again"
        ) from None


def publish(host: Host, warn: Warn = log.warning) -> list[publishing.Published]:
    """Writes the bundles, and nudges each box that has news."""
    folder = required_outlet(host).folder
    with host.changing() as record:
        sites = publishing.publish(host, record, folder)
    tidy_histories(host.gallery, warn)  # publishing erases whoever has expired
    news = dict.fromkeys(record.boxes, "revoked")
    news |= {
        box: f"{site.site} {site.version}{site.settings}" for site in sites for box in site.boxes
    }
    told = Receipt.of(host).news
    changed = {box for site in sites if site.changed for box in site.boxes}
    try:
        _nudge(record, [box for box in news if box in changed or news[box] != told.get(box)])
    except GaitwatchError as error:
        warn(f"{error}; the boxes were not nudged, and will sync on their timers")
    if sites:
        Receipt(state=sites[0].state, news=news).save(host)
    return sites


def _nudge(record: HostRecord, boxes: Sequence[str]) -> None:
    if not boxes:
        return
    mqtt = mqtt_of(record)
    if not mqtt.broker:
        return
    nudge = Nudge().model_dump_json()
    with closing(Broker(mqtt).connect()) as session:
        for box in boxes[1:]:
            session.send(f"gaitwatch/{box}/sync", nudge)
        session.deliver(f"gaitwatch/{boxes[0]}/sync", nudge)  # it waits for them all


def finish_earlier_work(gallery: Gallery, warn: Warn) -> bool:
    """Erases whoever was removed, and publishes what was not. Says whether it published."""
    # A manifest that names missing passes may be the damaged file, and then nothing is a leftover.
    if gallery.lapsed() or all(map(gallery.holds, gallery.read().digests())):
        with suppress(GalleryError):  # a read-only gallery still hides them
            gallery.tidy()
    tidy_histories(gallery, warn)
    if gallery.withheld():
        warn(UNTRUSTED_EXPIRY)
    host = Host(gallery)
    try:
        outlet = outlet_of(host)
        if not outlet:
            return False
        with host.changing() as record:
            publishing.catch_up(host, record, outlet.folder)
    except (GaitwatchError, OSError):  # this must not stop a removal, and publishing reports it
        return False
    if is_published(host):
        return False
    try:
        sites = publish(host, warn)
    except (GaitwatchError, OSError) as error:
        warn(f"the boxes still lack an earlier change, which cannot be published: {error}")
        return False
    if any(site.changed for site in sites):
        warn("an earlier change had not been published, and now is")
    return True


def keep_published(host: Host, every_s: float, warn: Warn) -> NoReturn:
    """Signs again that often, and publishes any change that a killed command did not."""
    stamp, due_s = None, 0.0
    while True:
        latest = host.gallery.stamp()
        if latest != stamp or time.monotonic() >= due_s:
            stamp, due_s = latest, time.monotonic() + every_s
            try:
                _publish_and_log(host, warn)
            except (GaitwatchError, OSError):  # it may hold an id, and the log outlives enrolments
                log.error(
                    "cannot publish, so the boxes will go stale; "
                    "`gaitwatch gallery publish` says why"
                )
                due_s = time.monotonic() + min(every_s, RETRY_S)
        time.sleep(POLL_S)


def _publish_and_log(host: Host, warn: Warn) -> None:
    sites = publish(host, warn)
    for site in sites:
        if site.changed:
            log.info("%s", describe(site))
    warn_of_damage(sites, warn)
    warn_of_expiry(host.gallery)


def describe(site: publishing.Published) -> str:
    """A line that says what was published for a site."""
    done = "published" if site.changed else "signed again"
    holds = f"{counted(site.people, 'person')}, for {counted(len(site.boxes), 'box')}"
    return f"Site {site.site}: {done} version {site.version}, with {holds}."


def warn_of_damage(sites: Sequence[publishing.Published], warn: Warn) -> bool:
    """Says whether there is any. It gives no ids, since a service's log outlives enrolments."""
    is_damaged = any(site.damaged for site in sites)
    if is_damaged:
        warn(
            "a pass is damaged: boxes that have it keep it, and others get only removals until it "
            "is mended; `gaitwatch gallery list` says whose it is"
        )
    return is_damaged


def warn_of_expiry(gallery: Gallery) -> None:
    """Logs how many will soon expire, and likewise not who."""
    if people := expiring(gallery.read()):
        count = counted(len(people), "person")
        log.warning("%s will expire soon; `gaitwatch gallery list` says who", count)
