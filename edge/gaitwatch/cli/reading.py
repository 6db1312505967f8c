"""The gallery, for commands that only look at it."""

from pathlib import Path

from gaitwatch.cli import common
from gaitwatch.cli.hosting import open_gallery
from gaitwatch.config import load_config
from gaitwatch.gallery.combined import Combined
from gaitwatch.gallery.store import Gallery
from gaitwatch.types import GaitwatchError

NO_COPY = "this box has no copy of the host's gallery now (see `gaitwatch status`)"


def gallery_to_read(folder: Path | None, config: Path | None) -> Gallery:
    """On a box that syncs, it holds everyone whom the box names: the host's people, and its own."""
    if folder or not (settings := load_config(config)).sync:
        return open_gallery(folder, config)
    parts = []
    if (local := settings.local_gallery) and local.is_dir():
        parts.append(open_gallery(local, config))
    copy = Gallery(settings.sync.folder(settings.state), replica=True)
    if copy.manifest_path.exists() and copy.read().version:
        return Combined([*parts, copy])
    if not parts or not parts[0].read().people:
        raise GaitwatchError(NO_COPY)
    common.complain(f"{NO_COPY}, so these are only the people who were enrolled here")
    return parts[0]
