"""A gallery's notes of the review folders that hold its people, so that a removal reaches them."""

import os
from contextlib import suppress
from pathlib import Path

from gaitwatch.gallery.erasures import Erasures, Kept
from gaitwatch.gallery.records import digest_of
from gaitwatch.gallery.store import Gallery
from gaitwatch.review.desk import erase_all_but
from gaitwatch.system.files import make_private_subfolder, write_atomically

FOLDER = "reviews"


def link(gallery: Gallery, folder: Path) -> None:
    """Writes the note, if it is not there yet. A folder with no manifest may hold nothing else."""
    path = _note_of(gallery, folder.resolve())
    if gallery.manifest_path.exists() and not path.exists():
        with suppress(OSError):  # a read-only gallery has no removals
            make_private_subfolder(path.parent)
            write_atomically(path, os.fsencode(folder.resolve()))


def tidy_reviews(gallery: Gallery) -> None:
    """Erases from each what may be of someone who was removed, or has expired."""
    for path in (gallery.folder / FOLDER).glob("*.path"):
        folder = Path(os.fsdecode(path.read_bytes()))
        if path == _note_of(gallery, folder):  # or else this is a copy of the gallery
            erasures = gallery.history.erasures() | Erasures.of(gallery.lapsed())
            erase_all_but(folder, Kept(gallery.read().people, erasures))


def _note_of(gallery: Gallery, folder: Path) -> Path:
    name = digest_of(os.fsencode(f"{gallery.folder.resolve()}\0{folder}"))[:16]
    return gallery.folder / FOLDER / f"{name}.path"
