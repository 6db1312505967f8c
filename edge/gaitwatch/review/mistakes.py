"""Matches that the owner has marked as wrong. Only a signature of each is kept, and no picture."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from gaitwatch.gallery.records import pack_arrays, unpack_arrays
from gaitwatch.signatures import STRIPS
from gaitwatch.signatures.method import Arrays, Enrolled, prefixed, under
from gaitwatch.sync.offers import UNPACKING_ERRORS
from gaitwatch.system.files import give_to_folder_owner, write_atomically

DESCRIPTION = "description"


class Mistakes:
    """A file for each, with the person whom it was taken for."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def add(self, pass_id: str, person: str, description: Arrays, now_s: float) -> None:
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        give_to_folder_owner(self._folder)
        arrays = {"person": np.array(person), "kept_s": np.array(now_s)}
        arrays |= prefixed([(DESCRIPTION, description)])
        write_atomically(self._folder / f"{pass_id}.npz", pack_arrays(arrays))

    def remove(self, pass_id: str) -> None:
        (self._folder / f"{pass_id}.npz").unlink(missing_ok=True)

    def stamp(self) -> frozenset[Path]:
        """It changes whenever they do."""
        return frozenset(self._folder.glob("*.npz"))

    def erase(self, is_unwanted: Callable[[str, float], bool]) -> None:
        """By the person, and by when it was marked. Damaged ones go too."""
        paths = self.stamp()
        kept = {
            path
            for path, arrays in self._read()
            if not is_unwanted(str(arrays["person"]), float(arrays["kept_s"]))
        }
        for path in paths - kept:
            path.unlink(missing_ok=True)

    def fitted(self) -> dict[str, Arrays]:
        """For each person, a gallery of one: whoever was taken for them."""
        found = defaultdict(list)
        for _, arrays in self._read():
            found[str(arrays["person"])].append(Enrolled(0, 0, under(DESCRIPTION, arrays)))
        return {person: STRIPS.fit(enrolled) for person, enrolled in found.items()}

    def _read(self) -> Iterator[tuple[Path, Arrays]]:
        for path in sorted(self.stamp()):
            with suppress(OSError, *UNPACKING_ERRORS):
                yield path, unpack_arrays(path.read_bytes())
