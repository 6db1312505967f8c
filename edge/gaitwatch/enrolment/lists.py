"""Read a list of clips to enrol."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gaitwatch.gallery.records import person_id
from gaitwatch.gallery.sheets import read_sheet
from gaitwatch.types import GaitwatchError

COLUMNS = ("file", "person", "start_s", "end_s")
NEAR_MISSES = {"start_s": ("start", "begin"), "end_s": ("end", "stop")}


@dataclass(frozen=True)
class Request:
    clip: str
    person: str
    start_s: float = 0
    end_s: float = math.inf

    def __str__(self) -> str:
        whole = self.start_s == 0 and self.end_s == math.inf
        until = f"–{self.end_s:g} s" if self.end_s < math.inf else " s on"
        return self.clip if whole else f"{self.clip} ({self.start_s:g}{until})"


def read_list(path: Path) -> Iterator[Request | GaitwatchError]:
    return (row if isinstance(row, GaitwatchError) else row[0] for row in read_rows(path))


def read_rows(path: Path) -> Iterator[tuple[Request, dict[str, str]] | GaitwatchError]:
    """A row that cannot be understood gives an error in its place, so that the others still get done."""
    top, rows = read_sheet(path, COLUMNS[:2], COLUMNS[2:])
    # Ignoring these would enrol the whole clip, and whoever else is in it.
    for wanted, alike in NEAR_MISSES.items():
        if wanted not in top.header and (
            near := [name for name in top.header if name.startswith(alike)]
        ):
            raise GaitwatchError(
                f"{path}, line {top.line}: if {near[0]} is a time, name it {wanted} and give it in seconds; "
                f"if not, add an empty column {wanted}"
            )
    for row in rows:
        try:
            yield _request(path.parent, dict.fromkeys(COLUMNS, "") | row.cells()), row.cells()
        except GaitwatchError as error:
            yield GaitwatchError(f"{path}, line {row.line}: {error}")


def _request(folder: Path, cells: dict[str, str]) -> Request:
    if not cells["file"]:
        raise GaitwatchError("the file is not given")
    start_s, end_s = _seconds(cells, "start_s", 0), _seconds(cells, "end_s", math.inf)
    if end_s <= start_s:
        raise GaitwatchError(f"end_s ({end_s:g}) is not after start_s ({start_s:g})")
    return Request(str(folder / cells["file"]), person_id(cells["person"]), start_s, end_s)


def _seconds(cells: dict[str, str], column: str, default: float) -> float:
    if not (text := cells[column]):
        return default
    whole, comma, fraction = text.partition(",")
    if comma and len(fraction) == 3 and whole != "0":
        raise GaitwatchError(
            f"{column} {text!r} could be a decimal or thousands; write {whole}.{fraction} or {whole}{fraction}"
        )
    try:
        seconds = float(text.replace(",", "."))
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise GaitwatchError(f"{column} {text!r} is not a number of seconds, such as 6.5")
    return seconds
