"""`gaitwatch gallery publish`, `serve` and `rotate-keys`."""

import signal
from pathlib import Path
from typing import Annotated

import typer

from gaitwatch.cli import common
from gaitwatch.cli.common import BrokerAddress, ConfigFile, MaybeGalleryFolder, Overrides
from gaitwatch.cli.opening import find_gallery, open_gallery, publish_again
from gaitwatch.config import load_config
from gaitwatch.gallery.records import checked_name
from gaitwatch.service import hosting
from gaitwatch.service.health import log
from gaitwatch.service.notify import Notifier
from gaitwatch.sync import publishing
from gaitwatch.sync.host import Host
from gaitwatch.sync.server import bundle_server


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
    """Write signed, encrypted bundles as static files. From then on, every change does so too."""
    mqtt = load_config(config, common.with_options(overrides, broker=broker)).mqtt
    gallery = find_gallery(folder, config)
    host = Host(gallery)
    site = site and checked_name(site, "site")
    if not out:
        gallery.read()  # a mistyped path is named as such
    target = out.resolve() if out else hosting.required_outlet(host).folder
    old = hosting.set_outlet(host, target, mqtt, site)
    if old and old.folder != target and old.folder.exists():
        common.complain(
            f"delete {old.folder}: removals will no longer reach what was published there"
        )
    sites = hosting.publish(host, common.complain)
    for published in sites:
        print(hosting.describe(published))
    hosting.warn_of_expiry(gallery)
    if hosting.warn_of_damage(sites, common.complain):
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
    host = Host(open_gallery(folder, config))
    server = bundle_server(hosting.required_outlet(host).folder, bind, port).start()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    log.info("serving on %s port %d", bind, port)
    Notifier().send("READY=1")
    try:
        hosting.keep_published(host, every, common.complain)
    except KeyboardInterrupt:
        server.stop()


def rotate_keys(
    folder: MaybeGalleryFolder = None,
    root_key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="If it is kept off this machine.")
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Sign with a new key, and encrypt everything again.

    The boxes follow by themselves, and refuse the old key.
    """
    host = Host(open_gallery(folder, config))
    outlet = hosting.required_outlet(host)
    with host.changing() as record:
        publishing.rotate(host, record, outlet.folder, root_key)
    publish_again(host.gallery)
