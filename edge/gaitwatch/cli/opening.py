"""How a command opens the gallery, and publishes it after a change."""

from pathlib import Path

import typer

from gaitwatch.cli.common import complain
from gaitwatch.config import load_config
from gaitwatch.gallery.combined import Combined
from gaitwatch.gallery.store import Gallery
from gaitwatch.history.links import tidy_histories
from gaitwatch.review.links import tidy_reviews
from gaitwatch.service import hosting
from gaitwatch.sync.host import Host
from gaitwatch.types import GaitwatchError

NO_COPY = "this box has no copy of the host's gallery now (see `gaitwatch status`)"


def find_gallery(folder: Path | None, config: Path | None) -> Gallery:
    """The gallery, for commands that publish in any case, or must not before their change."""
    folder = folder or load_config(config).local_gallery
    if not folder:
        raise GaitwatchError("say where the gallery is, with --gallery DIR")
    return Gallery(folder)


def open_gallery(folder: Path | None, config: Path | None, *, may_be_new: bool = False) -> Gallery:
    """The gallery, once what a killed command or a restored backup left undone is finished."""
    gallery = find_gallery(folder, config)
    if gallery.manifest_path.exists() or not may_be_new:
        hosting.finish_earlier_work(gallery, complain)
    return gallery


def gallery_to_read(folder: Path | None, config: Path | None) -> Gallery:
    """Everyone whom this machine names. On a box that syncs: the host's people, and its own."""
    settings = None if folder else load_config(config)
    if not settings or not settings.sync:
        return open_gallery(folder, config)
    local = settings.local_gallery
    parts = [open_gallery(local, config)] if local and local.is_dir() else []
    copy = Gallery(settings.sync.folder(settings.state), replica=True)
    if copy.manifest_path.exists() and copy.read().version:
        return Combined([*parts, copy])
    if not parts or not parts[0].read().people:
        raise GaitwatchError(NO_COPY)
    complain(f"{NO_COPY}, so these are only the people who were enrolled here")
    return parts[0]


def publish_again(gallery: Gallery) -> None:
    """Call after any change. It reaches what boxes keep, and is published if it ever was."""
    tidy_reviews(gallery)
    is_tidy = tidy_histories(gallery, complain)
    _publish(gallery)
    if not is_tidy:
        raise typer.Exit(1)


def _publish(gallery: Gallery) -> None:
    host = Host(gallery)
    try:
        sites = hosting.publish(host, complain) if hosting.outlet_of(host) else None
    except (GaitwatchError, OSError) as error:
        complain(
            f"the change is saved, but the boxes will not get it until it is published: {error}"
        )
        raise typer.Exit(1) from None
    if sites is not None:
        for site in sites:
            if site.changed:
                print(hosting.describe(site))
        hosting.warn_of_damage(sites, complain)
    elif host.exists:
        complain(
            "this gallery has been moved or copied, so it is not published; "
            "see `gallery publish --out`"
        )
