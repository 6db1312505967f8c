"""People's details as text: in options, and in the list that `gallery import` and `export` share."""

import csv
import difflib
import io
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date, datetime, timezone
from pathlib import Path

from gaitwatch.gallery.records import MAX_PEOPLE, Manifest, PersonRecord, clean_text, person_id
from gaitwatch.gallery.sheets import Row, read_sheet
from gaitwatch.sync.host import checked_name
from gaitwatch.types import GaitwatchError

DETAILS = ("display_name", "groups", "sites", "consent", "consent_date", "expires", "gait_notices")
OTHER_SPELLINGS = {"^name$": "display_name", "expir|valid|until|^ends?(_|$)": "expires"}
MAX_CONSENT_LENGTH, MAX_LABELS = 500, 50
FORMULA_START = "'*[-=+@]"  # a spreadsheet would run it, so it is written after one more quote


def updated(record: PersonRecord | None, person: str, details: Mapping[str, str]) -> PersonRecord:
    old = record or PersonRecord(display_name=person)
    new = old.model_copy()
    texts = {field: details[field].strip() for field in DETAILS if field in details}
    if "display_name" in texts:
        new.display_name = clean_text(texts["display_name"] or person, "name")
    if "groups" in texts:
        new.groups = [clean_text(each, "group") for each in _labels(texts["groups"])]
    if "sites" in texts:
        new.sites = [checked_name(each, "site") for each in _labels(texts["sites"])]
    if "consent" in texts:
        new.consent = (
            clean_text(texts["consent"], "consent", MAX_CONSENT_LENGTH)
            if texts["consent"]
            else None
        )
    if "consent_date" in texts:
        new.consent_date = _date(texts["consent_date"], "consent_date")
    elif new.consent != old.consent:
        new.consent_date = datetime.now(timezone.utc).date() if new.consent else None
    if "expires" in texts:
        new.expires = _date(texts["expires"], "expires")
    if "gait_notices" in texts:
        new.gait_notices = _yes_or_no(texts["gait_notices"])
    if new.has_expired(time.time()):
        raise GaitwatchError(
            f"expires {new.expires} is past; to erase {person!r} now, use `gallery remove`"
        )
    return new


def _yes_or_no(text: str) -> bool:
    if text.lower() not in ("yes", "true", "1", "no", "false", "0", ""):
        raise GaitwatchError(f"gait_notices is yes or no, not {text!r}")
    return text.lower() in ("yes", "true", "1")


def _labels(text: str) -> list[str]:
    if len(labels := sorted({each.strip() for each in re.split("[,;]", text)} - {""})) > MAX_LABELS:
        raise GaitwatchError(f"a person may have {MAX_LABELS} groups or sites at most")
    return labels


def _date(text: str, field: str) -> date | None:
    if text.lower() in ("", "never"):
        return None
    found = re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[ T]00:00(?::00)?)?", text)
    try:
        return date(*map(int, found.groups() if found else (0, 0, 0)))
    except ValueError:  # 03/04 is March in some countries and April in others
        raise GaitwatchError(
            f"{field} {text!r} is not a date with the year first, such as 2030-12-31"
        ) from None


def read(path: Path) -> list[Row]:
    top, rows = read_sheet(path, ["person"], DETAILS, MAX_PEOPLE)
    if not rows:
        raise GaitwatchError(f"{path}: a list needs from 1 to {MAX_PEOPLE:,} rows")
    for name in sorted(set(top.header) - {"person", *DETAILS}):
        # Ignored, a misspelt expiry would keep someone for ever.
        spelt = [field for pattern, field in OTHER_SPELLINGS.items() if re.search(pattern, name)]
        meant = next(iter([*spelt, *difflib.get_close_matches(name, DETAILS, 1, 0.7)]), None)
        if meant and meant not in top.header:
            raise GaitwatchError(
                f"{path}, line {top.line}: name the column {name} {meant}, or delete it"
            )
    return rows


def cells_of(row: Row) -> dict[str, str]:
    return {name: re.sub(f"^'(?={FORMULA_START})", "", text) for name, text in row.cells().items()}


def ids_in(rows: list[Row]) -> Iterator[str]:
    """Of the rows that have a valid one."""
    for row in rows:
        with suppress(GaitwatchError):
            yield person_id(cells_of(row)["person"])


def written(manifest: Manifest) -> bytes:
    sheet = csv.writer(text := io.StringIO())
    sheet.writerow(["person", *DETAILS])
    for person, record in sorted(manifest.people.items()):
        values = (person, *(getattr(record, field) for field in DETAILS))
        cells = (
            ", ".join(value) if isinstance(value, list) else str(value or "") for value in values
        )
        sheet.writerow(re.sub(f"^(?={FORMULA_START})", "'", cell) for cell in cells)
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel misreads accents
