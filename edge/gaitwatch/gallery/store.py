"""The gallery on disk: one manifest, swapped atomically, over files that never change."""

import json
import logging
import math
import time
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import mode

from gaitwatch.gallery.history import History, LogEntry, changes_between, removals_between
from gaitwatch.gallery.records import (
    FORMAT,
    MAX_PASSES,
    MAX_PEOPLE,
    Manifest,
    PassRecord,
    PersonRecord,
    digest_of,
    new_key,
    pack_arrays,
    pack_bodies,
    person_id,
    unpack_arrays,
    unpack_bodies,
)
from gaitwatch.gallery.trusted_clock import TrustedClock
from gaitwatch.inference.model_cache import MANIFEST
from gaitwatch.inference.segmenter import SEGMENTER_ID
from gaitwatch.system.checksums import checked_json, with_checksum
from gaitwatch.system.clock import seconds_of, timestamp
from gaitwatch.system.files import PARTIAL_SUFFIX, locked, make_private_subfolder, write_atomically
from gaitwatch.types import Array, Body, GaitwatchError

TRUSTED_TIME = "trusted-time"  # in the cache, so that restoring a backup does not put it back


class GalleryError(GaitwatchError):
    """The gallery cannot be used at all, as against one input that it refuses."""

    def __init__(self, message: str, loggable: str | None = None) -> None:
        super().__init__(message)
        self.loggable = loggable or message  # with no one's id, since logs outlive enrolments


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
        """The one that took most of its looks."""
        return {"model": MANIFEST.id, "foreground": SEGMENTER_ID}.get(
            mode(body.origin for body in self.bodies)
        )


class Gallery:
    """A `replica` is a box's copy of the host's gallery: it takes its version from there, and keeps no history."""

    def __init__(
        self, folder: Path, now: Callable[[], float] | None = None, *, replica: bool = False
    ) -> None:
        self.folder = folder
        self.now = now or time.time
        self.manifest_path = folder / "manifest.json"
        self.history = History(folder)
        self._passes, self._cache = folder / "passes", folder / "cache"
        self._replica = replica
        self._checked: tuple[object, float] = (
            None,
            math.inf,
        )  # a stamp, and when someone in it first lapses
        self.trusted_clock = TrustedClock(self.now, self._cache / TRUSTED_TIME, self.manifest_path)

    @contextmanager
    def reading(self) -> Iterator[Manifest]:
        """No writer changes anything until the block ends. No one who is removed or expired is in it."""
        with self._locked(shared=True):
            stored = self._read_manifest()
            yield _without(stored, self._lapsed(stored, self.now()))

    def read(self) -> Manifest:
        with self.reading() as manifest:
            return manifest

    def stamp(self) -> tuple[int, int] | None:
        """Changes whenever the manifest does, and is cheap to look at."""
        try:
            status = self.manifest_path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns

    def require_begun(self, version: int | None) -> None:
        """A drive that did not mount leaves an empty folder, which must not read as "no one is enrolled"."""
        if not version:
            raise GalleryError(
                f"{self.folder}: the gallery is empty; enrol someone, or mount or restore it"
            )

    def may_have_lapsed(self) -> bool:
        """A test that is cheap enough to repeat: the manifest is read only when it has changed."""
        self.trusted_clock.now()  # which must be kept going
        stamp = self.stamp()
        if stamp != self._checked[0]:
            with self._locked(shared=True):
                stored = self._read_manifest()
                is_restored = any(self.history.fates(stored, self.now()).values())
            expiries = (each.expiry_s for each in stored.people.values())
            self._checked = stamp, -math.inf if is_restored else min(expiries, default=math.inf)
        return self.now() >= self._checked[1]

    def lapsed(self) -> dict[str, PersonRecord]:
        """Those whom the next change erases: expired, or removed and then restored from a backup."""
        with self._locked(shared=True):
            stored = self._read_manifest()
            return self._lapsed(stored, self.trusted_clock.now())

    def withheld(self) -> dict[str, PersonRecord]:
        """Those who have expired by a clock that cannot be trusted: hidden, and not erased."""
        with self._locked(shared=True):
            stored = self._read_manifest()
            kept = _without(stored, self._lapsed(stored, self.trusted_clock.now()))
            return self._lapsed(kept, self.now())

    @contextmanager
    def changing(self) -> Iterator[Manifest]:
        """Alter the manifest in the block. Afterwards, every file that it does not name is erased."""
        with self._locked(shared=False):
            before = self._read_manifest()
            self.folder.chmod(0o700)
            if (
                not self.manifest_path.exists()
            ):  # first, so that passes without a manifest always mean damage
                self._write_manifest(before)
            make_private_subfolder(self._passes)
            now_s = self.trusted_clock.now()
            try:
                before = self._settle_restored(before, now_s)
                after = self._read_manifest()
                after = _without(after, self._lapsed(after, now_s))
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

    def verify(self, manifest: Manifest) -> None:
        for digest, person in manifest.digests().items():
            self.content(digest, person)

    def holds(self, digest: str) -> bool:
        return (self._passes / f"{digest}.npz").exists()

    def content(self, digest: str, person: str) -> bytes:
        try:
            content = (self._passes / f"{digest}.npz").read_bytes()
        except FileNotFoundError:
            content = b""
        except OSError as error:
            raise GalleryError(
                f"{self.folder}: cannot use the gallery: {error.strerror}"
            ) from error
        if digest_of(content) != digest:
            remedy = "restore a backup, or remove them and enrol them again"
            raise GalleryError(
                f"{self.folder}: the gallery is damaged: a pass of {person!r} is missing or altered; {remedy}",
                f"a pass is missing or altered, and `gaitwatch gallery list` says whose; {remedy}",
            )
        return content

    def bodies(self, digest: str, person: str) -> list[Body]:
        return unpack_bodies(self.content(digest, person))

    def stage(self, content: bytes) -> None:
        """Store a pass. It outlasts the next change only if that puts it in the manifest."""
        write_atomically(self._passes / f"{digest_of(content)}.npz", content)

    def from_cache(self, name: str) -> dict[str, Array] | None:
        with suppress(OSError):
            saved = (self._cache / f"{name}.npz").read_bytes()
            content, digest = saved[:-64], saved[-64:]
            if digest_of(content).encode() == digest:
                return unpack_arrays(content)
        return None

    def cached(self, name: str, derive: Callable[[], dict[str, Array]]) -> dict[str, Array]:
        """An entry whose name starts with a pass's digest lasts as long as that pass, and one
        that starts with the manifest's fingerprint as long as that."""
        if saved := self.from_cache(name):
            return saved
        arrays = derive()
        with (
            suppress(OSError),
            locked(self.folder, shared=True),
        ):  # a read-only gallery works, only slower
            # What it was derived from may have been erased meanwhile.
            if self.holds(name[:64]) or name[:64] == fingerprint(self._read_manifest()):
                make_private_subfolder(self._cache)
                content = pack_arrays(arrays, compress=False)
                write_atomically(self._cache / f"{name}.npz", content + digest_of(content).encode())
        return arrays

    def add(self, person: str, observations: Sequence[NewPass]) -> int:
        """Returns how many of the passes were new."""
        person = person_id(person)
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        with self.changing() as manifest:
            new = 0
            for seen in observations:
                content = pack_bodies(seen.bodies)
                stored = PassRecord(
                    sha256=digest_of(content),
                    camera=seen.camera,
                    date=timestamp(self.now()),
                    frame_size=seen.frame_size,
                    model=seen.model,
                    source=seen.source,
                    recorded=seen.recorded,
                )
                new += self.attach(manifest, person, stored, content)
            return new

    def attach(self, manifest: Manifest, person: str, stored: PassRecord, content: bytes) -> bool:
        """Call while changing. Says whether the pass was new."""
        if (owner := manifest.digests().get(stored.sha256)) not in (None, person):
            raise GaitwatchError(f"this walk is already enrolled as {owner!r}")
        self.stage(content)
        if not owner:
            manifest.record_of(person).passes.append(stored)
        return not owner

    def remove(self, person: str) -> None:
        with self.changing() as manifest:
            del manifest.people[self.find(manifest, person)]

    def find(self, manifest: Manifest, name: str) -> str:
        if (person := person_id(name)) not in manifest.people:
            raise GaitwatchError(f"{self.folder}: no one is enrolled as {person!r}")
        return person

    @contextmanager
    def _locked(self, *, shared: bool) -> Iterator[None]:
        if not self.folder.is_dir():
            cause = "it is not a folder" if self.folder.exists() else "there is no such folder"
            raise GalleryError(f"{self.folder}: cannot open the gallery: {cause}")
        try:
            with locked(self.folder, shared=shared):
                yield
        except BrokenPipeError:  # whatever read the command's output has gone
            raise
        except OSError as error:
            raise GalleryError(
                f"{self.folder}: cannot use the gallery: {error.strerror}"
            ) from error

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
                changes.append(
                    LogEntry(key=record.key, what="back from a backup made before their merge")
                )
        stored.version += 1
        self._write_manifest(stored)
        self.history.note(*changes)
        return stored

    def _commit(self, before: Manifest, after: Manifest, now_s: float) -> None:
        if len(after.people) > MAX_PEOPLE:
            raise GaitwatchError(f"a gallery holds {MAX_PEOPLE:,} people at most")
        if crowded := [
            person for person, record in after.people.items() if len(record.passes) > MAX_PASSES
        ]:
            raise GaitwatchError(
                f"{crowded[0]!r} would have over {MAX_PASSES} passes; remove some old ones first"
            )
        if self._replica:
            self._write_manifest(after)
            return
        # Marked first, an erasure holds from then on. A merge must not lose its passes, so it is marked last.
        removals = list(removals_between(before, after, now_s))
        for removal in (each for each in removals if each.id_hashes):
            self.history.mark_removed(removal)
        after.version = before.version + 1
        self._write_manifest(after)
        for removal in (each for each in removals if not each.id_hashes):
            self.history.mark_removed(removal)
        changes = list(changes_between(before, after, now_s))
        self.history.note(*changes)
        if expired := sum(change.what == "expired" for change in changes):
            logging.getLogger("gaitwatch").warning(
                "erased as expired: %d of the gallery's people", expired
            )

    def _write_manifest(self, manifest: Manifest) -> None:
        write_atomically(self.manifest_path, with_checksum(manifest.model_dump_json(indent=1)))

    def _erase_all_but(self, manifest: Manifest) -> None:
        kept = {*manifest.digests(), fingerprint(manifest), TRUSTED_TIME}
        # Not glob, which would pass over a folder that it cannot read.
        held = [
            path
            for folder in (self._passes, self._cache)
            if folder.exists()
            for path in folder.iterdir()
        ]
        for path in (*held, *self.folder.glob(f"*{PARTIAL_SUFFIX}")):
            if path.name[:64] not in kept and not path.is_dir():
                path.unlink()

    def _read_manifest(self) -> Manifest:
        if not self.manifest_path.exists():
            if self._passes.exists():
                raise self._damaged("manifest.json is missing")
            names = (path.name for path in self.folder.iterdir())
            if not all(
                name.startswith((".", "lost+found")) or name.endswith(PARTIAL_SUFFIX)
                for name in names
            ):
                raise GalleryError(
                    f"{self.folder}: this folder holds other files, and is not a gallery"
                )
            return Manifest()
        try:
            content = checked_json(self.manifest_path.read_bytes())
            if content["format"] > FORMAT:
                raise GalleryError(
                    f"{self.folder}: the gallery has format {content['format']}; upgrade gaitwatch"
                )
            return Manifest.model_validate(
                content | {"people": content["people"], "format": FORMAT}
            )
        except (ValueError, KeyError, TypeError) as error:
            raise self._damaged("manifest.json cannot be parsed, or fails its checksum") from error

    def _damaged(self, cause: str) -> GalleryError:
        return GalleryError(f"{self.folder}: the gallery is damaged: {cause}; restore a backup")


def _without(manifest: Manifest, gone: Container[str]) -> Manifest:
    people = {person: record for person, record in manifest.people.items() if person not in gone}
    return manifest.model_copy(update={"people": people})


def fingerprint(manifest: Manifest) -> str:
    """Of who has which passes."""
    return digest_of(json.dumps(sorted(manifest.digests().items())).encode())
