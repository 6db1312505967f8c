"""People's details as text: in options, and in the list of `gallery import` and `export`."""

import csv
import difflib
import io
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date, datetime, timezone
from pathlib import Path

from gaitwatch.gallery.records import (
    MAX_PEOPLE,
    Manifest,
    PersonRecord,
    checked_name,
    clean_text,
    person_id,
)
from gaitwatch.gallery.sheets import Row, as_text, as_typed, read_sheet
from gaitwatch.types import GaitwatchError

DETAILS = ("display_name", "groups", "sites", "consent", "consent_date", "expires", "gait_notices")
OTHER_SPELLINGS = {"^name$": "display_name", "expir|valid|until|^ends?(_|$)": "expires"}
MAX_CONSENT_LENGTH = 500
MAX_LABELS = 50  # groups or sites of one person
MIN_LIKENESS = 0.7  # of a misspelt column's name to the right one, from 0 to 1


def updated(record: PersonRecord | None, person: str, details: Mapping[str, str]) -> PersonRecord:
    """A copy of the record, or a new one, with these details checked and set."""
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
        new.consent = checked_consent(texts["consent"])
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


def checked_consent(text: str) -> str | None:
    """A record of consent as it is stored, or None if it is blank."""
    return clean_text(text, "consent", MAX_CONSENT_LENGTH) if text.strip() else None


def _yes_or_no(text: str) -> bool:
    if text.lower() not in ("yes", "true", "1", "no", "false", "0", ""):
        raise GaitwatchError(f"gait_notices is yes or no, not {text!r}")
    return text.lower() in ("yes", "true", "1")


def _labels(text: str) -> list[str]:
    labels = sorted({each.strip() for each in re.split("[,;]", text)} - {""})
    if len(labels) > MAX_LABELS:
        raise GaitwatchError(f"a person may have {MAX_LABELS} groups or sites at most")
    return labels


def _date(text: str, field: str) -> date | None:
    if text.lower() in ("", "never"):
        return None
    found = re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[ T]00:00(?::00)?)?", text)
    if found:
        with suppress(ValueError):
            return date(*map(int, found.groups()))
    # 03/04 is March in some countries and April in others.
    raise GaitwatchError(f"{field} {text!r} is not a date with the year first, such as 2030-12-31")


def read(path: Path) -> list[Row]:
    """The rows of a list of people."""
    top, rows = read_sheet(path, ["person"], DETAILS, MAX_PEOPLE)
    if not rows:
        raise GaitwatchError(f"{path}: a list needs from 1 to {MAX_PEOPLE:,} rows")
    for name in sorted(set(top.header) - {"person", *DETAILS}):
        # Ignored, a misspelt expiry would keep someone for ever.
        meant = _detail_meant(name)
        if meant and meant not in top.header:
            raise GaitwatchError(
                f"{path}, line {top.line}: name the column {name} {meant}, or delete it"
            )
    return rows


def _detail_meant(column: str) -> str | None:
    for pattern, field in OTHER_SPELLINGS.items():
        if re.search(pattern, column):
            return field
    close = difflib.get_close_matches(column, DETAILS, 1, MIN_LIKENESS)
    return close[0] if close else None


def cells_of(row: Row) -> dict[str, str]:
    """A row's cells, less the quote that `written` puts before a formula."""
    return {name: as_typed(text) for name, text in row.cells().items()}


def ids_in(rows: list[Row]) -> Iterator[str]:
    """The id in each row that has a valid one."""
    for row in rows:
        with suppress(GaitwatchError):
            yield person_id(cells_of(row)["person"])


def written(manifest: Manifest) -> bytes:
    """Everyone's details, as a CSV file."""
    text = io.StringIO()
    sheet = csv.writer(text)
    sheet.writerow(["person", *DETAILS])
    for person, record in sorted(manifest.people.items()):
        cells = [person, *map(record.text_of, DETAILS)]
        sheet.writerow(map(as_text, cells))
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel misreads accents
