"""The outbox's file: how it is written, and how what is left of a damaged one is read."""

import json
import os
import re
import sqlite3
import zlib
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import Field, TypeAdapter

from gaitwatch.events import Message
from gaitwatch.system import clock
from gaitwatch.system.files import PARTIAL_SUFFIX, give_to_folder_owner, opened
from gaitwatch.system.settings import TopicLevel

FORMAT = 1
LATER_FORMATS = range(2, 32, 2)  # even, since one flipped bit makes an odd number of 1
TABLES = (
    "CREATE TABLE events (number INTEGER PRIMARY KEY, payload TEXT NOT NULL)",
    "CREATE TABLE dropped (kind TEXT PRIMARY KEY, count INTEGER NOT NULL)",
)
COUNTS = "pass", "alert", "damaged"
SEALED = re.compile(rb'(.*,"seal":"(\d{1,18})):([0-9a-f]{8})"}', re.DOTALL)
PRINTABLE_ROW = re.compile(rb'\{"type":[^\x00-\x1f]*\}')

_MESSAGE: TypeAdapter[Message] = TypeAdapter(Annotated[Message, Field(discriminator="type")])
_TOPIC_LEVEL: TypeAdapter[str] = TypeAdapter(TopicLevel)


class StoredEvent(NamedTuple):
    """An event that has been read whole."""

    sealed_as: int  # its number; 0 if it has no seal
    time: str
    text: str


class OutboxFile:
    """Events by number, and counts of those that were lost. One thread may use it at a time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.counts = dict.fromkeys(COUNTS, 0)
        self.is_damaged = False
        self._held: dict[int, str | None] = {}  # none for a row that has no seal yet
        self._off_limits: str | None = None  # why it must be left as it is

    @property
    def needs_writing(self) -> bool:
        """Whether what was read is not yet stored as it should be."""
        return self.is_damaged or bool(self._off_limits) or None in self._held.values()

    def read(self) -> dict[int, str]:
        """Every event that is whole, in order. The others are counted."""
        try:
            self.path.open("rb").close()
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except OSError as error:
            self._off_limits = error.strerror
            return {}
        stored: dict[int, bytes] = {}
        counts: dict[bytes, object] = {}
        try:
            is_sound = self._select(stored, counts)
        except (sqlite3.Error, ValueError, MemoryError):  # its own message may not be UTF-8
            is_sound = False
        if self._off_limits:
            return {}
        self.counts = {name: _count(counts.get(name.encode())) for name in COUNTS}
        rows = {number: row for number, content in stored.items() if (row := _row(content))}
        in_place = [row for number, row in rows.items() if row.sealed_as in (0, number)]
        if is_sound and len(in_place) == len(stored):
            self._held = {
                number: row.text if row.sealed_as else None for number, row in rows.items()
            }
            return {number: row.text for number, row in rows.items()}
        return self._salvage(set(rows.values()), _count(counts.get(b"waiting")) or len(stored))

    def write(self, events: Mapping[int, str], counts: Mapping[str, int]) -> None:
        """Make the file hold just these, durably. Raises OSError or sqlite3.Error."""
        if self._off_limits:
            raise OSError(self._off_limits)
        if self.is_damaged or not self._amend(events, counts):
            self._replace(events, counts)
        self._held = dict(events)
        self.is_damaged = False

    def _select(self, stored: dict[int, bytes], counts: dict[bytes, object]) -> bool:
        """Fills both as far as SQLite can, and says whether the file's structure is sound."""
        with closing(_connect(self.path)) as database:
            database.text_factory = bytes
            # Or it reads nothing of a file that is cut short.
            database.execute("PRAGMA writable_schema = ON")
            (found,) = database.execute("PRAGMA user_version").fetchone()
            if found in LATER_FORMATS:
                self._off_limits = f"it has format {found}; upgrade gaitwatch"
                return True
            with suppress(sqlite3.Error):
                counts.update(database.execute("SELECT kind, count FROM dropped"))
            stored.update(database.execute("SELECT rowid, CAST(payload AS BLOB) FROM events"))
            tables = {sql for (sql,) in database.execute("SELECT sql FROM sqlite_master")}
            is_ours = found == FORMAT and tables >= {table.encode() for table in TABLES}
            return is_ours and database.execute("PRAGMA integrity_check").fetchall() == [(b"ok",)]

    def _salvage(self, rows: set[StoredEvent], expected: int) -> dict[int, str]:
        """A row lies in the file as plain text, so it is found without SQLite's header or tree."""
        content = b""
        with suppress(OSError):
            content = self.path.read_bytes()
        found = PRINTABLE_ROW.findall(content)
        rows |= set(filter(None, map(_row_at_start, found)))
        self.counts["damaged"] += max(0, (expected or len(set(found))) - len(rows))
        self.is_damaged = True
        return {number: row.text for number, row in enumerate(sorted(rows), 1)}

    def _amend(self, events: Mapping[int, str], counts: Mapping[str, int]) -> bool:
        """Says whether it could. If not, the file is missing, or was damaged after it was read."""
        changed = {
            number: text for number, text in events.items() if self._held.get(number) != text
        }
        try:
            with closing(_connect(self.path)) as database, database:
                _be_thorough(database)
                gone = [(number,) for number in self._held.keys() - events.keys()]
                database.executemany("DELETE FROM events WHERE number = ?", gone)
                _insert(database, changed, {**counts, "waiting": len(events)})
        except (sqlite3.Error, ValueError, MemoryError) as error:
            if str(error) in ("database is locked", "database or disk is full"):
                raise
            return False
        return True

    def _replace(self, events: Mapping[int, str], counts: Mapping[str, int]) -> None:
        """A damaged file is not kept, since no erasure could reach the names in it."""
        partial = Path(f"{self.path}{PARTIAL_SUFFIX}")
        partial.unlink(missing_ok=True)
        try:
            partial.touch(0o600)
            give_to_folder_owner(partial)
            with closing(_connect(partial)) as database, database:
                _be_thorough(database, journal="OFF")
                database.executescript(
                    f"BEGIN; {'; '.join(TABLES)}; PRAGMA user_version = {FORMAT}"
                )
                _insert(database, events, {**counts, "waiting": len(events)})
            for suffix in ("-journal", "-wal", "-shm"):  # SQLite would apply them to the new file
                Path(f"{self.path}{suffix}").unlink(missing_ok=True)
            partial.replace(self.path)
        finally:
            partial.unlink(missing_ok=True)
        with opened(self.path.parent) as folder:
            os.fsync(folder)


def _connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True)


def _be_thorough(database: sqlite3.Connection, journal: str = "DELETE") -> None:
    """Deleted rows are overwritten, and no log keeps old pages: an erased name must be gone."""
    database.executescript(
        f"PRAGMA secure_delete = ON; PRAGMA journal_mode = {journal}; PRAGMA synchronous = FULL"
    )


def _insert(
    database: sqlite3.Connection, events: Mapping[int, str], counts: Mapping[str, int]
) -> None:
    rows = ((number, _sealed(number, text)) for number, text in events.items())
    database.executemany("INSERT OR REPLACE INTO events VALUES (?, ?)", rows)
    database.executemany("INSERT OR REPLACE INTO dropped VALUES (?, ?)", counts.items())


def _sealed(number: int, text: str) -> str:
    """With its number and a checksum as a last field, since SQLite misses a changed name."""
    covered = f'{text[:-1]},"seal":"{number}'
    return f'{covered}:{zlib.crc32(covered.encode()):08x}"}}'


def _count(stored: object) -> int:
    return stored if isinstance(stored, int) and 0 <= stored < 1 << 48 else 0


def _row_at_start(content: bytes) -> StoredEvent | None:
    """The bytes after a row are the next one's length, which may look like text."""
    text = content.decode(errors="surrogateescape")
    try:
        _, end = json.JSONDecoder().raw_decode(text)
    except ValueError:
        return None
    return _row(text[:end].encode(errors="surrogateescape"))


def _row(content: bytes | None) -> StoredEvent | None:
    if not content:
        return None
    sealed = SEALED.fullmatch(content)
    if not sealed:
        return _unsealed_row(content)
    if zlib.crc32(sealed[1]) != int(sealed[3], 16):
        return None
    text = sealed[1].rpartition(b',"seal":')[0].decode() + "}"
    return StoredEvent(int(sealed[2]), json.loads(text)["time"], text)


def _unsealed_row(content: bytes) -> StoredEvent | None:
    """As the first release wrote them. Only its form can tell whether it is whole."""
    try:
        event = _MESSAGE.validate_json(content)
        _TOPIC_LEVEL.validate_python(event.camera)
        clock.seconds_of(event.time)
        fields = json.loads(content).keys()
    except ValueError:
        return None
    if not {"person", "clock_set"} <= fields <= type(event).model_fields.keys():
        return None
    return StoredEvent(0, event.time, content.decode())
