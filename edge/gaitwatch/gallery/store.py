"""Reading and changing a gallery: who is in it, who has lapsed, and the order of the writes."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import mode

from gaitwatch.gallery.consent import Bar, barred
from gaitwatch.gallery.folder import TRUSTED_TIME, GalleryFolder
from gaitwatch.gallery.history import History, LogEntry, changes_between, removals_between
from gaitwatch.gallery.records import (
    MAX_PASSES,
    MAX_PEOPLE,
    Manifest,
    PassRecord,
    PersonRecord,
    digest_of,
    new_key,
    pack_bodies,
    person_id,
)
from gaitwatch.gallery.trusted_clock import TrustedClock
from gaitwatch.inference.model_cache import MANIFEST
from gaitwatch.inference.segmenter import SEGMENTER_ID
from gaitwatch.system.clock import seconds_of, timestamp
from gaitwatch.types import Body, GaitwatchError

log = logging.getLogger("gaitwatch")


@dataclass(frozen=True)
class NewPass:
    """One pass, ready to be enrolled."""

    bodies: Sequence[Body]
    camera: str
    frame_size: tuple[int, int]
    source: str | None = None
    recorded: str | None = None

    @property
    def model(self) -> str | None:
        """The id of the model that made most of its observations; none for given masks."""
        origin = mode(body.origin for body in self.bodies)
        return {"model": MANIFEST.id, "foreground": SEGMENTER_ID}.get(origin)


class Gallery(GalleryFolder):
    """The enrolled people. Each change is made whole or not at all, even if the process is killed.

    A `replica` is a box's copy of the host's gallery. It takes its version from there, and keeps
    no history.
    """

    def __init__(
        self, folder: Path, now: Callable[[], float] | None = None, *, replica: bool = False
    ) -> None:
        super().__init__(folder)
        self.now = now or time.time
        self.history = History(folder)
        self.trusted_clock = TrustedClock(self.now, self._cache / TRUSTED_TIME, self.manifest_path)
        self._replica = replica
        # A stamp, and when someone in that manifest first lapses.
        self._checked: tuple[object, float] = None, math.inf

    @contextmanager
    def reading(self) -> Iterator[Manifest]:
        """The manifest, less the removed and the expired. Writers wait until the block ends."""
        with self._locked(shared=True) as stored:
            yield stored.without(self._lapsed(stored, self.now()))

    def read(self) -> Manifest:
        """The same manifest, for a caller that reads no passes."""
        with self.reading() as manifest:
            return manifest

    def barred(self) -> dict[str, Bar]:
        """Those in it who may not be named, and why."""
        return barred([self.read()])

    def require_begun(self, version: int | None) -> None:
        """Refuse an empty folder: an unmounted drive must not read as "no one is enrolled"."""
        if not version:
            raise self._error("the gallery is empty; enrol someone, or mount or restore it")

    def may_have_lapsed(self) -> bool:
        """A test that is cheap enough to repeat: the manifest is read only when it has changed."""
        self.trusted_clock.now()  # which must be kept going
        stamp = self.stamp()
        if stamp != self._checked[0]:
            with self._locked(shared=True) as stored:
                is_restored = any(self.history.fates(stored, self.now()).values())
            expiries = (each.expiry_s for each in stored.people.values())
            first_lapse_s = -math.inf if is_restored else min(expiries, default=math.inf)
            self._checked = stamp, first_lapse_s
        return self.now() >= self._checked[1]

    def lapsed(self) -> dict[str, PersonRecord]:
        """Those whom the next change erases: expired, or removed and then restored by a backup."""
        with self._locked(shared=True) as stored:
            return self._lapsed(stored, self.trusted_clock.now())

    def withheld(self) -> dict[str, PersonRecord]:
        """Those who have expired by a clock that cannot be trusted: hidden, and not erased."""
        with self._locked(shared=True) as stored:
            kept = stored.without(self._lapsed(stored, self.trusted_clock.now()))
            return self._lapsed(kept, self.now())

    @contextmanager
    def changing(self) -> Iterator[Manifest]:
        """Alter the manifest in the block. Then every file that it does not name is erased."""
        with self._locked(shared=False) as before:
            self._lay_out(before)
            now_s = self.trusted_clock.now()
            try:
                before = self._settle_restored(before, now_s)
                after = self._read_manifest()
                after = after.without(self._lapsed(after, now_s))
                yield after
                if after != before:
                    self._commit(before, after, now_s)
            finally:
                self._erase_all_but(self._read_manifest())

    def tidy(self) -> None:
        """Make the gallery if need be, and erase who has lapsed and whatever a crash has left."""
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        with self.changing():
            pass

    def add(self, person: str, passes: Sequence[NewPass], consent: str | None = None) -> int:
        """Enrol these passes, with any consent, and say how many of them were new."""
        person = person_id(person)
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        with self.changing() as manifest:
            added = 0
            for new in passes:
                content = pack_bodies(new.bodies)
                stored = PassRecord(
                    sha256=digest_of(content),
                    camera=new.camera,
                    date=timestamp(self.now()),
                    frame_size=new.frame_size,
                    model=new.model,
                    source=new.source,
                    recorded=new.recorded,
                )
                if self.attach(manifest, person, stored, content):
                    added += 1
            if consent:
                manifest.record_of(person).agree(consent, self.now())
            return added

    def attach(self, manifest: Manifest, person: str, stored: PassRecord, content: bytes) -> bool:
        """Give someone a pass, and say whether it was new. Call while changing."""
        owner = manifest.digests().get(stored.sha256)
        if owner not in (None, person):
            raise GaitwatchError(f"this walk is already enrolled as {owner!r}")
        self.stage(content)
        if not owner:
            manifest.record_of(person).passes.append(stored)
        return not owner

    def remove(self, person: str) -> None:
        """Erase someone, and record that they were erased."""
        with self.changing() as manifest:
            del manifest.people[self.find(manifest, person)]

    def find(self, manifest: Manifest, name: str) -> str:
        """The id of an enrolled person, from the name as it was typed."""
        person = person_id(name)
        if person not in manifest.people:
            raise GaitwatchError(f"{self.folder}: no one is enrolled as {person!r}")
        return person

    def _lapsed(self, stored: Manifest, now_s: float) -> dict[str, PersonRecord]:
        fates = self.history.fates(stored, now_s)
        return {
            person: each
            for person, each in stored.people.items()
            if fates.get(person) or each.has_expired(now_s)
        }

    def _settle_restored(self, stored: Manifest, now_s: float) -> Manifest:
        """Erase again whom a backup has brought back, under the date that they first left."""
        fates = self.history.fates(stored, now_s)
        if not fates:
            return stored
        changes = []
        for person, removal in fates.items():
            record = stored.people[person]
            if removal:
                what = "expired" if record.has_expired(seconds_of(removal.time)) else "removed"
                changes.append(LogEntry(key=record.key, what=what, time=removal.time))
                del stored.people[person]
            else:
                record.key = new_key()  # boxes refuse the one that the merge retired
                what = "back from a backup made before their merge"
                changes.append(LogEntry(key=record.key, what=what))
        stored.version += 1
        self._write_manifest(stored)
        self.history.note(*changes)
        return stored

    def _commit(self, before: Manifest, after: Manifest, now_s: float) -> None:
        _require_within_limits(after)
        if self._replica:
            self._write_manifest(after)
            return
        removals = list(removals_between(before, after, now_s))
        for removal in removals:
            if not removal.is_merge:  # marked first, an erasure holds from then on
                self.history.mark_removed(removal)
        after.version = before.version + 1
        self._write_manifest(after)
        for removal in removals:
            if removal.is_merge:  # marked last, so that a crash loses none of its passes
                self.history.mark_removed(removal)
        changes = list(changes_between(before, after, now_s))
        self.history.note(*changes)
        if expired := [change for change in changes if change.what == "expired"]:
            log.warning("erased as expired: %d of the gallery's people", len(expired))


def _require_within_limits(manifest: Manifest) -> None:
    if len(manifest.people) > MAX_PEOPLE:
        raise GaitwatchError(f"a gallery holds {MAX_PEOPLE:,} people at most")
    for person, record in manifest.people.items():
        if len(record.passes) > MAX_PASSES:
            raise GaitwatchError(
                f"{person!r} would have over {MAX_PASSES} passes; remove some old ones first"
            )
