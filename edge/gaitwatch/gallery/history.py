"""What a gallery remembers of its changes.

People appear in it by their key alone, so it can outlive them.
"""

import getpass
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import Field, ValidationError

from gaitwatch.gallery.erasures import Erasures
from gaitwatch.gallery.records import KEY_PATTERN, Manifest, PersonRecord, Record, Removal, new_key
from gaitwatch.system.clock import seconds_of, timestamp
from gaitwatch.system.files import (
    PARTIAL_SUFFIX,
    append_privately,
    make_private_subfolder,
    write_atomically,
)


def _user() -> str:
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return str(os.getuid())


class LogEntry(Record):
    """One line of `changes.log`."""

    time: str = Field(default_factory=timestamp)
    user: str = Field(default_factory=_user)
    key: str | None = None
    what: str


class History:
    """The log of changes, and a record of each removal."""

    def __init__(self, folder: Path) -> None:
        self._log = folder / "changes.log"
        # A file each, so that unpacking an old backup over the gallery takes none away.
        self._removed = folder / "removed"

    def removed_keys(self) -> set[str]:
        """The keys that may never be enrolled again."""
        if not self._removed.exists():
            return set()
        names = (path.name for path in self._removed.iterdir() if not path.name.startswith("."))
        return {name for name in names if not name.endswith(PARTIAL_SUFFIX)}

    def removals(self) -> list[Removal]:
        """Every removal on record."""
        keys = sorted(self.removed_keys())
        return [self._removal(key) for key in keys if re.fullmatch(KEY_PATTERN, key)]

    def erasures(self) -> Erasures:
        """Everyone who was removed or has expired."""
        # An expired person's own key is only in the log: see `removals_between`.
        expired = {each.key for each in self.changes() if each.key and each.what == "expired"}
        return Erasures(tuple(self.removals()), frozenset(self.removed_keys() | expired))

    def fates(self, manifest: Manifest, now_s: float) -> dict[str, Removal | None]:
        """For each person in a restored backup who has left since: the removal that erased them.

        It is None for someone who was only merged, and whom the backup rightly brings back.
        """
        marked = self.removed_keys()
        left = {
            name: each
            for name, each in manifest.people.items()
            if each.key in marked or each.has_expired(now_s)
        }
        removals = self.removals() if left else []
        fates: dict[str, Removal | None] = {}
        for person, record in left.items():
            if record.key not in marked:
                if expiry := _removal_since(removals, person, record.expiry_s):
                    fates[person] = expiry
            elif (merge := self._read(record.key)) and merge.is_merge:
                fates[person] = _removal_since(removals, person, seconds_of(merge.time))
            else:
                fates[person] = self._removal(record.key)
        return fates

    def _removal(self, key: str) -> Removal:
        """If the file is damaged, its name is what counts."""
        if removal := self._read(key):
            return removal
        written_s = (self._removed / key).stat().st_mtime
        return Removal(key=key, time=timestamp(written_s))

    def _read(self, key: str) -> Removal | None:
        with suppress(ValidationError):
            removal = Removal.model_validate_json((self._removed / key).read_bytes())
            if removal.key == key:
                return removal
        return None

    def mark_removed(self, removal: Removal) -> None:
        """Put a removal on record, for good."""
        make_private_subfolder(self._removed)
        write_atomically(self._removed / removal.key, removal.model_dump_json().encode())

    def note(self, *changes: LogEntry) -> None:
        """Append to the log."""
        if changes:
            lines = "".join(f"{change.model_dump_json()}\n" for change in changes)
            append_privately(self._log, lines.encode())

    def changes(self) -> Iterator[LogEntry]:
        """The log, from its oldest entry."""
        if not self._log.exists():
            return
        for line in self._log.read_bytes().splitlines():
            with suppress(ValidationError):  # a line cut short by a crash
                yield LogEntry.model_validate_json(line)


def _removal_since(removals: Iterable[Removal], person: str, since_s: float) -> Removal | None:
    theirs = (each for each in removals if each.is_of(person))
    return next((each for each in theirs if seconds_of(each.time) >= since_s), None)


def removals_between(before: Manifest, after: Manifest, now_s: float) -> Iterator[Removal]:
    """A removal for each person whom one change erases or merges."""
    kept = {record.key for record in after.people.values()}
    for person, record in before.people.items():
        if record.key in kept:
            continue
        if _has_heir(person, before, after):
            yield Removal(key=record.key, time=timestamp())
        elif record.has_expired(now_s):
            # The date keeps them out of a backup. Their own key is left unmarked, so that a backup
            # can save them if the clock was wrong.
            yield Removal.of(person, record, new_key())
        else:
            yield Removal.of(person, record, record.key)


def changes_between(before: Manifest, after: Manifest, now_s: float) -> Iterator[LogEntry]:
    """The log's entries for one change."""
    if before.requires_consent != after.requires_consent:
        yield LogEntry(what=f"consent {'is' if after.requires_consent else 'is not'} required")
    for person, record in before.people.items():
        if _is_enrolled(person, record, after):
            continue
        if record.has_expired(now_s):
            what = "expired"
        elif _has_heir(person, before, after):
            what = "merged"
        else:
            what = "removed"
        yield LogEntry(key=record.key, what=what)
    for person, record in after.people.items():
        if not _is_enrolled(person, record, before):
            told = ["added", *_differences(PersonRecord(display_name=person), record)]
        elif record != before.people[person]:
            told = _differences(before.people[person], record)
        else:
            continue
        yield LogEntry(key=record.key, what="; ".join(told))


def _is_enrolled(person: str, record: PersonRecord, manifest: Manifest) -> bool:
    """Under another key, the same id is another enrolment."""
    return person in manifest.people and manifest.people[person].key == record.key


def _has_heir(person: str, before: Manifest, after: Manifest) -> bool:
    """Whether this very change merged them into another."""
    return _times_merged(person, before) < _times_merged(person, after)


def _times_merged(person: str, manifest: Manifest) -> int:
    return sum(each.former_ids.count(person) for each in manifest.people.values())


def _differences(old: PersonRecord, new: PersonRecord) -> list[str]:
    had = {stored.sha256 for stored in old.passes}
    has = {stored.sha256 for stored in new.passes}
    told = []
    if has - had:
        told.append(f"passes +{len(has - had)}")
    if had - has:
        told.append(f"passes -{len(had - has)}")
    # Names and free text may say who it is, so only the fact of a change is kept.
    for field in ("display_name", "consent"):
        if getattr(old, field) != getattr(new, field):
            told.append(f"{field} changed")
    for field in ("groups", "sites", "consent_date", "expires"):
        if getattr(old, field) != getattr(new, field):
            told.append(f"{field} = {new.text_of(field) or 'none'}")
    if old.gait_notices != new.gait_notices:
        told.append(f"gait_notices = {new.gait_notices}".lower())
    if old.suspended != new.suspended:
        told.append("suspended" if new.suspended else "resumed")
    return told
