"""A gallery's notes of the histories that name its people, so that any command can reach them."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from gaitwatch.gallery.erasures import Erasures, Kept
from gaitwatch.gallery.folder import GalleryError
from gaitwatch.gallery.records import PersonRecord
from gaitwatch.gallery.store import Gallery
from gaitwatch.history import forgetting, retention
from gaitwatch.history.database import DamagedError
from gaitwatch.history.salvage import salvage
from gaitwatch.system.files import make_private_subfolder, write_atomically
from gaitwatch.types import GaitwatchError

FOLDER = "histories"


class Link(BaseModel):
    """One history of a gallery's people."""

    history: Path
    gallery: Path  # a copy of the gallery must not erase from the original's history
    synced: Path | None = None  # the host's people, whom it names too

    def save(self) -> None:
        """Writes the note, if it is not there yet."""
        gallery = Gallery(self.gallery)
        content = self.model_dump_json().encode()
        name = hashlib.sha256(os.fsencode(self.history)).hexdigest()[:16]
        path = self.gallery / FOLDER / f"{name}.json"
        # A folder with no manifest may hold nothing else.
        if gallery.manifest_path.exists() and not (path.exists() and path.read_bytes() == content):
            make_private_subfolder(path.parent)
            write_atomically(path, content)


def links_of(gallery: Gallery) -> Iterator[Link]:
    """Those whose history exists."""
    for path in sorted((gallery.folder / FOLDER).glob("*.json")):
        with suppress(ValidationError):
            link = Link.model_validate_json(path.read_bytes())
            if link.gallery == gallery.folder.resolve() and link.history.exists():
                yield link


def histories_of(galleries: Sequence[Gallery]) -> list[Path]:
    """The files that may name these galleries' people."""
    return sorted({link.history for gallery in galleries for link in links_of(gallery)})


def tidy_histories(gallery: Gallery, warn: Callable[[str], None]) -> bool:
    """Carries removals, merges, new names and expiry into each. Says whether it could."""
    try:
        for link in list(links_of(gallery)):
            tidy(link.history, _kept(gallery, link), gallery.trusted_clock.now(), warn)
    except (GaitwatchError, OSError) as error:
        warn(f"the history may still name someone who was erased: {error}")
        return False
    return True


def tidy(path: Path, kept: Kept | None, now_s: float, warn: Callable[[str], None]) -> None:
    """Erases from one history all that it may no longer hold, even if it is damaged."""

    def attempt() -> None:
        retention.expire(path, now_s)
        if kept:
            forgetting.follow(path, kept)

    try:
        attempt()
    except DamagedError:
        salvage(path)
        warn("the history was damaged, and events in it may be lost")
        attempt()


def _kept(gallery: Gallery, link: Link) -> Kept:
    people: dict[str, PersonRecord] = dict(gallery.read().people)
    erasures = gallery.history.erasures() | Erasures.of(gallery.lapsed())
    if link.synced:
        with suppress(GalleryError):
            copy = Gallery(link.synced, replica=True)
            people |= copy.read().people
            erasures |= Erasures.of(copy.lapsed())
    return Kept(people, erasures, is_everyone=not link.synced)
