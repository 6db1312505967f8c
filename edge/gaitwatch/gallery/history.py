"""What a gallery remembers of its changes. People appear in it by their key alone, so it can outlive them."""

import getpass
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import Field, ValidationError

from gaitwatch.gallery.erasures import Erasures
from gaitwatch.gallery.records import Manifest, PersonRecord, Record, Removal, new_key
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
    time: str = Field(default_factory=timestamp)
    user: str = Field(default_factory=_user)
    key: str | None = None
    what: str


class History:
    def __init__(self, folder: Path) -> None:
        self._log = folder / "changes.log"
        # A file each, so that unpacking an old backup over the gallery takes none away.
        self._removed = folder / "removed"

    def removed_keys(self) -> set[str]:
        names = (path.name for path in self._removed.iterdir()) if self._removed.exists() else ()
        return {
            name for name in names if not name.endswith(PARTIAL_SUFFIX) and not name.startswith(".")
        }

    def removals(self) -> list[Removal]:
        return [
            self._removal(key)
            for key in sorted(self.removed_keys())
            if re.fullmatch("[0-9a-f]{32}", key)
        ]

    def erasures(self) -> Erasures:
        # An expired person's own key is only in the log: see `removals_between`.
        expired = {
            change.key for change in self.changes() if change.key and change.what == "expired"
        }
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
            elif (merge := self._read(record.key)) and not merge.id_hashes:
                fates[person] = _removal_since(removals, person, seconds_of(merge.time))
            else:
                fates[person] = self._removal(record.key)
        return fates

    def _removal(self, key: str) -> Removal:
        """If the file is damaged, its name is what counts."""
        return self._read(key) or Removal(
            key=key, time=timestamp((self._removed / key).stat().st_mtime)
        )

    def _read(self, key: str) -> Removal | None:
        with suppress(ValidationError):
            removal = Removal.model_validate_json((self._removed / key).read_bytes())
            if removal.key == key:
                return removal
        return None

    def mark_removed(self, removal: Removal) -> None:
        make_private_subfolder(self._removed)
        write_atomically(self._removed / removal.key, removal.model_dump_json().encode())

    def note(self, *changes: LogEntry) -> None:
        if changes:
            append_privately(
                self._log, "".join(f"{change.model_dump_json()}\n" for change in changes).encode()
            )

    def changes(self) -> Iterator[LogEntry]:
        for line in self._log.read_bytes().splitlines() if self._log.exists() else ():
            with suppress(ValidationError):  # a line cut short by a crash
                yield LogEntry.model_validate_json(line)


def _removal_since(removals: Iterable[Removal], person: str, since_s: float) -> Removal | None:
    return next(
        (each for each in removals if each.is_of(person) and seconds_of(each.time) >= since_s), None
    )


def removals_between(before: Manifest, after: Manifest, now_s: float) -> Iterator[Removal]:
    kept = {record.key for record in after.people.values()}
    for person, record in before.people.items():
        if record.key in kept:
            continue
        if _has_heir(person, before, after):
            yield Removal(key=record.key, time=timestamp())
        else:
            # The date itself keeps an expired person out of a backup. Should the clock be wrong, it can then save them.
            yield Removal.of(
                person, record, new_key() if record.has_expired(now_s) else record.key, timestamp()
            )


def changes_between(before: Manifest, after: Manifest, now_s: float) -> Iterable[LogEntry]:
    for person, old in before.people.items():
        if person in after.people and after.people[person].key == old.key:
            continue
        what = (
            "expired"
            if old.has_expired(now_s)
            else "merged"
            if _has_heir(person, before, after)
            else "removed"
        )
        yield LogEntry(key=old.key, what=what)
    for person, new in after.people.items():
        if (old_or_none := before.people.get(person)) != new:
            known = old_or_none if old_or_none and old_or_none.key == new.key else None
            told = _differences(known or PersonRecord(display_name=person), new)
            yield LogEntry(key=new.key, what="; ".join(told if known else ["added", *told]))


def _has_heir(person: str, before: Manifest, after: Manifest) -> bool:
    """Whether this very change merged them into another."""
    counts = (
        sum(each.former_ids.count(person) for each in manifest.people.values())
        for manifest in (before, after)
    )
    return next(counts) < next(counts)


def _differences(old: PersonRecord, new: PersonRecord) -> list[str]:
    had, has = ({stored.sha256 for stored in record.passes} for record in (old, new))
    told = [
        f"passes {sign}{len(some)}" for sign, some in (("+", has - had), ("-", had - has)) if some
    ]
    # Names and free text may say who it is, so only the fact of a change is kept.
    told += [
        f"{name} changed"
        for name in ("display_name", "consent")
        if getattr(old, name) != getattr(new, name)
    ]
    for name in ("groups", "sites", "consent_date", "expires"):
        if (value := getattr(new, name)) != getattr(old, name):
            told.append(
                f"{name} = {(', '.join(value) if isinstance(value, list) else value) or 'none'}"
            )
    return told + [f"gait_notices = {new.gait_notices}".lower()] * (
        old.gait_notices != new.gait_notices
    )
