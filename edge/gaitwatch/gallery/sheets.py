"""Read CSV files as spreadsheets save them, and write cells that they will not run."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

from gaitwatch.types import GaitwatchError

MAX_BYTES = 16 << 20
MAX_LINES = 1 << 20  # a whole spreadsheet, which may be saved with all its empty rows
MAX_ROW_LENGTH = 1 << 16  # characters
# These leave out what is empty below the rows and beside the columns.
MAX_ROWS = 100_000
MAX_COLUMNS = 200
MAX_CELLS = 1_000_000
HEADER_WITHIN = 20  # lines
FORMULA_START = "'*[-=+@]"  # a spreadsheet would run it, so it is written after one more quote


def as_text(cell: str) -> str:
    """A cell that no spreadsheet takes for a formula."""
    return re.sub(f"^(?={FORMULA_START})", "'", cell)


def as_typed(cell: str) -> str:
    """The reverse of `as_text`."""
    return re.sub(f"^'(?={FORMULA_START})", "", cell)


@dataclass(frozen=True)
class Row:
    """One row of a sheet, with the header's names."""

    line: int
    header: list[str]
    values: list[str]
    width: int  # of the header, with any unnamed columns at its end

    def cells(self) -> dict[str, str]:
        """The trimmed cells, by the name of their column."""
        if len(self.values) > self.width:
            raise GaitwatchError(
                "more cells than the header has; put quotes around a value that holds a comma"
            )
        given = {name: cell.strip() for name, cell in zip(self.header, self.values, strict=False)}
        return dict.fromkeys(self.header, "") | given


def read_sheet(
    path: Path, needed: Sequence[str], optional: Sequence[str], max_rows: int = MAX_ROWS
) -> tuple[Row, list[Row]]:
    """The header, and the rows below it that are not empty."""
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)  # a pipe or a device does not tell its size
    if len(content) > MAX_BYTES:
        raise GaitwatchError(f"{path}: a list may be 16 MiB at most")
    if max(content.count(b"\n"), content.count(b"\r")) > MAX_LINES:
        raise GaitwatchError(
            f"{path}: a list may have {max_rows:,} rows at most, and {MAX_LINES:,} lines"
        )
    lines = _Lines(path, io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", newline=""))
    try:
        top, delimiter = _find_header(path, lines, needed)
        for name in (*needed, *optional):
            if top.header.count(name) > 1:
                raise GaitwatchError(f"{path}, line {top.line}: two columns are named {name}")
        return top, list(_rows(path, top, lines, delimiter, max_rows))
    except UnicodeDecodeError as error:
        raise GaitwatchError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from error
    except csv.Error as error:
        raise GaitwatchError(f"{path}: not a CSV file: {error}") from error


class _Lines:
    """Stops an overlong row before it is split into cells. A quoted cell can span lines."""

    def __init__(self, path: Path, text: TextIO) -> None:
        self.number = 0
        self._path, self._text = path, text
        self._row_line, self._row_length = 1, 0

    def __iter__(self) -> Iterator[str]:
        while line := self._text.readline(MAX_ROW_LENGTH + 1):
            self.number += 1
            self._row_length += len(line)
            if self._row_length > MAX_ROW_LENGTH:
                cause = (
                    f"a row may have {MAX_ROW_LENGTH:,} characters at most; is a quote left open?"
                )
                raise GaitwatchError(f"{self._path}, line {self._row_line}: {cause}")
            yield line

    def end_row(self) -> None:
        self._row_line, self._row_length = self.number + 1, 0


def _rows(path: Path, top: Row, lines: _Lines, delimiter: str, max_rows: int) -> Iterator[Row]:
    rows = cells = 0
    for values in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
        lines.end_row()
        if not "".join(values).strip(" \t`"):
            continue
        filled = _trimmed(values)
        rows += 1
        cells += len(filled)
        if rows > max_rows or cells > MAX_CELLS:
            raise GaitwatchError(
                f"{path}: a list may have {max_rows:,} rows at most, and {MAX_CELLS:,} cells"
            )
        if _names(filled) != top.header:
            yield Row(lines.number, top.header, filled, top.width)


def _trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def _names(cells: list[str]) -> list[str]:
    return ["_".join(cell.lower().replace("-", " ").replace("(s)", " s").split()) for cell in cells]


def _find_header(path: Path, lines: _Lines, needed: Sequence[str]) -> tuple[Row, str]:
    """Spreadsheets put titles above it, and choose their delimiter by country."""
    for line in islice(lines, HEADER_WITHIN):
        lines.end_row()
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            header = _names(_trimmed(cells))
            if not set(needed) <= set(header):
                continue
            if len(header) > MAX_COLUMNS:
                raise GaitwatchError(
                    f"{path}, line {lines.number}: a list may have {MAX_COLUMNS} columns at most"
                )
            return Row(lines.number, header, header, len(cells)), delimiter
    columns = "columns" if len(needed) > 1 else "column"
    raise GaitwatchError(f"{path}: no header row with the {columns} {' and '.join(needed)}")
