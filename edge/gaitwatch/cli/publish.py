"""`gaitwatch gallery publish`, `serve` and `rotate-keys`."""

import signal
import time
from pathlib import Path
from typing import Annotated

import typer

from gaitwatch.cli import common, hosting
from gaitwatch.cli.common import BrokerAddress, ConfigFile, MaybeGalleryFolder, Overrides
from gaitwatch.cli.gallery import expiry_warnings
from gaitwatch.config import load_config
from gaitwatch.gallery.records import checked_name
from gaitwatch.gallery.store import Gallery
from gaitwatch.service.health import log
from gaitwatch.service.notify import Notifier
from gaitwatch.sync import publishing
from gaitwatch.sync.bundle import EVERYONE
from gaitwatch.sync.host import Host, Outlet
from gaitwatch.sync.server import bundle_server
from gaitwatch.system.text import counted
from gaitwatch.types import GaitwatchError

POLL_S = 0.5
RETRY_S = 30


def publish(
    folder: MaybeGalleryFolder = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where the files go. It is remembered.")
    ] = None,
    site: Annotated[
        str | None, typer.Option(help="Also publish this named site, from now on.")
    ] = None,
    broker: BrokerAddress = None,
    config: ConfigFile = None,
    overrides: Overrides = None,
) -> None:
    """Write signed, encrypted bundles as static files. From then on, every change to the gallery does so too."""
    mqtt = load_config(config, common.with_options(overrides, broker=broker)).mqtt
    gallery = hosting.find_gallery(folder, config)
    host, site = Host(gallery), site and checked_name(site, "site")
    if not out:
        gallery.read()  # a mistyped path is named as such
    target = out.resolve() if out else hosting.required_outlet(host).folder
    publishing.require_apart(gallery, target)
    gallery.tidy()
    with host.changing() as record:
        publishing.catch_up(host, record, target)
        old = record.outlet
        record.outlet = Outlet(
            folder=target, gallery=gallery.folder.resolve(), url=old.url if old else None
        )
        record.outlet.mqtt = hosting.storable(mqtt) if mqtt.broker else old.mqtt if old else {}
        if site or not record.sites:
            record.sites.setdefault(site or EVERYONE, {})
    if old and old.folder != target and old.folder.exists():
        common.complain(
            f"delete {old.folder}: removals will no longer reach what was published there"
        )
    sites = hosting.publish(host)
    for published in sites:
        print(hosting.describe(published))
    _warn_of_expiry(gallery)
    if hosting.warn_of_damage(sites):
        raise typer.Exit(1)


def serve(
    folder: MaybeGalleryFolder = None,
    bind: Annotated[
        str, typer.Option(help="The address to listen on; 0.0.0.0 for every one.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8420,
    every: Annotated[
        float, typer.Option(min=1, metavar="SECONDS", help="How often to sign again.")
    ] = 3600,
    config: ConfigFile = None,
) -> None:
    """Serve the published files over HTTP, and keep them fresh."""
    host = Host(hosting.open_gallery(folder, config))
    server = bundle_server(hosting.required_outlet(host).folder, bind, port).start()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    log.info("serving on %s port %d", bind, port)
    Notifier().send("READY=1")
    stamp, due_s = None, 0.0
    try:
        while True:
            # A command that was killed after its change may not have published it.
            if (latest := host.gallery.stamp()) != stamp or time.monotonic() >= due_s:
                stamp, due_s = latest, time.monotonic() + every
                if not _publish_quietly(host):
                    due_s = time.monotonic() + min(every, RETRY_S)
            time.sleep(POLL_S)
    except KeyboardInterrupt:
        server.stop()


def _warn_of_expiry(gallery: Gallery) -> None:
    """Without ids, since a timer's log outlives enrolments."""
    if lapsing := len(list(expiry_warnings(gallery.read()))):
        log.warning(
            "%s will expire soon; `gaitwatch gallery list` says who",
            counted(lapsing, "person"),
        )


def _publish_quietly(host: Host) -> bool:
    """The log outlives enrolments, so it gets no ids."""
    try:
        sites = hosting.publish(host)
        for site in sites:
            if site.changed:
                log.info("%s", hosting.describe(site))
        hosting.warn_of_damage(sites)
        _warn_of_expiry(host.gallery)
    except (GaitwatchError, OSError):
        log.error(
            "cannot publish, so the boxes will go stale; `gaitwatch gallery publish` says why"
        )
        return False
    return True


def rotate_keys(
    folder: MaybeGalleryFolder = None,
    root_key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="If it is kept off this machine.")
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Sign with a new key, and encrypt everything again. The boxes follow by themselves, and refuse the old key."""
    host = Host(hosting.open_gallery(folder, config))
    outlet = hosting.required_outlet(host)
    with host.changing() as record:
        publishing.rotate(host, record, outlet.folder, root_key)
    hosting.publish_again(host.gallery)
