"""The review folder: for each pass, its event, its observations and perhaps a picture."""

import re
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from gaitwatch.events import Event
from gaitwatch.gallery.records import pack_bodies, unpack_bodies
from gaitwatch.gallery.store import NewPass
from gaitwatch.sync.offers import UNPACKING_ERRORS
from gaitwatch.system.files import PARTIAL_SUFFIX, write_atomically
from gaitwatch.types import Body, GaitwatchError

ID_PATTERN = "[0-9a-f-]{4,36}"  # a pass's id, or its beginning
RECORD, BODIES, PICTURE = ".json", ".npz", ".jpg"
WRITING_S = 10  # a temporary file that is older was left by a crash


class Held(BaseModel, frozen=True):
    """A pass that is kept for review."""

    event: Event
    frame_size: tuple[int, int]
    kept_s: float
    has_picture: bool = False
    is_wrong: bool = False  # it was a match, and the owner says that it is someone else
    taught_as: str | None = None
    lesson: str | None = None

    @property
    def id(self) -> str:
        return self.event.id

    @property
    def awaits_answer(self) -> bool:
        return not self.taught_as and (self.is_wrong or not self.event.person)

    @property
    def people(self) -> set[str]:
        """Those whose pass it may be."""
        nearest = (each.person for each in self.event.candidates[:1])
        return set(filter(None, (self.event.person, self.taught_as, *nearest)))


def review_folder(state: Path) -> Path:
    """Where a box with this state folder keeps them."""
    return state / "review"


class Shelf:
    """The daemon and commands may use one folder at once: each file is written whole."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def add(self, held: Held, bodies: Sequence[Body], picture: bytes | None) -> None:
        """The record comes first, so that no other file is ever without one to expire it."""
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        self.update(held)
        write_atomically(self._path(held.id, BODIES), pack_bodies(bodies))
        if picture:
            write_atomically(self._path(held.id, PICTURE), picture)

    def update(self, held: Held) -> None:
        write_atomically(self._path(held.id, RECORD), held.model_dump_json().encode())

    def get(self, pass_id: str) -> Held | None:
        """By its whole id."""
        if re.fullmatch(ID_PATTERN, pass_id):
            with suppress(OSError, ValidationError):
                return Held.model_validate_json(self._path(pass_id, RECORD).read_bytes())
        return None

    def all(self) -> list[Held]:
        """Newest first."""
        found = filter(None, (self.get(path.stem) for path in self.folder.glob(f"*{RECORD}")))
        return sorted(found, key=lambda held: -held.kept_s)

    def new_pass(self, held: Held, source: str | None = None) -> NewPass:
        """As it would be enrolled."""
        try:
            bodies = unpack_bodies(self._path(held.id, BODIES).read_bytes())
        except (OSError, *UNPACKING_ERRORS):
            raise GaitwatchError(f"the pass {held.id} is gone or damaged") from None
        event = held.event
        recorded = event.time if event.clock_set else None
        return NewPass(bodies, event.camera, held.frame_size, source, recorded)

    def picture(self, held: Held) -> bytes | None:
        with suppress(OSError):
            return self._path(held.id, PICTURE).read_bytes()
        return None

    def drop_picture(self, held: Held) -> None:
        self._path(held.id, PICTURE).unlink(missing_ok=True)
        self.update(held.model_copy(update={"has_picture": False}))

    def erase(self, is_unwanted: Callable[[Held], bool]) -> None:
        """Also whatever has no readable record, as a crash or a damaged card may leave."""
        paths = [path for path in self.folder.glob("*") if path.is_file()]  # before any new record
        kept = {held.id for held in self.all() if not is_unwanted(held)}
        for path in sorted(paths, key=lambda path: path.suffix == RECORD):
            if path.stem not in kept and not _is_being_written(path):
                path.unlink(missing_ok=True)

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _path(self, pass_id: str, suffix: str) -> Path:
        assert re.fullmatch(ID_PATTERN, pass_id)
        return self.folder / f"{pass_id}{suffix}"


def _is_being_written(path: Path) -> bool:
    try:
        is_recent = abs(time.time() - path.stat().st_mtime) < WRITING_S
    except OSError:
        return False
    return is_recent and path.suffix == PARTIAL_SUFFIX
