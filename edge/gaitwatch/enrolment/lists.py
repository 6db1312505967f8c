"""Read a list of clips to enrol."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gaitwatch.gallery.editing import require_not_erased
from gaitwatch.gallery.records import Manifest, person_id
from gaitwatch.gallery.sheets import read_sheet
from gaitwatch.gallery.store import Gallery
from gaitwatch.types import GaitwatchError

COLUMNS = ("file", "person", "start_s", "end_s")
NEAR_MISSES = {"start_s": ("start", "begin"), "end_s": ("end", "stop")}


@dataclass(frozen=True)
class Request:
    """Who to enrol, from which part of which clip."""

    clip: str
    person: str
    start_s: float = 0
    end_s: float = math.inf

    def __str__(self) -> str:
        if self.end_s < math.inf:
            return f"{self.clip} ({self.start_s:g}–{self.end_s:g} s)"
        return f"{self.clip} ({self.start_s:g} s on)" if self.start_s else self.clip


def requests_in(path: Path, gallery: Gallery) -> tuple[list[Request], list[GaitwatchError]]:
    """What a list asks to add to a gallery, and the faults of the rows that cannot be done."""
    rows = list(read_list(path))
    if not rows:
        raise GaitwatchError(f"{path}: the list has no rows")
    is_new = not gallery.folder.exists()
    manifest = Manifest() if is_new else gallery.read()
    removals = [] if is_new else gallery.history.removals()
    requests = []
    faults = []
    for row in rows:
        try:
            if isinstance(row, GaitwatchError):
                raise row
            require_not_erased(row.person, manifest, removals)
            requests.append(row)
        except GaitwatchError as error:
            faults.append(error)
    return requests, faults


def read_list(path: Path) -> Iterator[Request | GaitwatchError]:
    """Each row's request, or its fault."""
    return (row if isinstance(row, GaitwatchError) else row[0] for row in read_rows(path))


def read_rows(path: Path) -> Iterator[tuple[Request, dict[str, str]] | GaitwatchError]:
    """Each row's request and cells. A bad row gives its fault, so that the others get done."""
    top, rows = read_sheet(path, COLUMNS[:2], COLUMNS[2:])
    # Ignoring these would enrol the whole clip, and whoever else is in it.
    for wanted, alike in NEAR_MISSES.items():
        near = [name for name in top.header if name.startswith(alike)]
        if near and wanted not in top.header:
            raise GaitwatchError(
                f"{path}, line {top.line}: if {near[0]} is a time, name it {wanted} and give it in "
                f"seconds; if not, add an empty column {wanted}"
            )
    for row in rows:
        try:
            yield _request(path.parent, dict.fromkeys(COLUMNS, "") | row.cells()), row.cells()
        except GaitwatchError as error:
            yield GaitwatchError(f"{path}, line {row.line}: {error}")


def _request(folder: Path, cells: dict[str, str]) -> Request:
    if not cells["file"]:
        raise GaitwatchError("the file is not given")
    start_s = _seconds(cells, "start_s", 0)
    end_s = _seconds(cells, "end_s", math.inf)
    if end_s <= start_s:
        raise GaitwatchError(f"end_s ({end_s:g}) is not after start_s ({start_s:g})")
    return Request(str(folder / cells["file"]), person_id(cells["person"]), start_s, end_s)


def _seconds(cells: dict[str, str], column: str, default: float) -> float:
    text = cells[column]
    if not text:
        return default
    whole, comma, fraction = text.partition(",")
    if comma and len(fraction) == 3 and whole != "0":
        raise GaitwatchError(
            f"{column} {text!r} could be a decimal or thousands; "
            f"write {whole}.{fraction} or {whole}{fraction}"
        )
    try:
        seconds = float(text.replace(",", "."))
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise GaitwatchError(f"{column} {text!r} is not a number of seconds, such as 6.5")
    return seconds
