"""The gallery on disk: one manifest, swapped atomically, over files that never change."""

import json
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import mode

from pydantic import ValidationError

from gaitwatch.clock import timestamp
from gaitwatch.files import PARTIAL_SUFFIX, locked, make_private_subfolder, write_atomically
from gaitwatch.gallery.history import History, changes_between, removals_between
from gaitwatch.gallery.records import (
    FORMAT,
    MAX_PASSES,
    MAX_PEOPLE,
    Manifest,
    PassRecord,
    digest_of,
    pack_arrays,
    pack_bodies,
    person_id,
    unpack_arrays,
    unpack_bodies,
)
from gaitwatch.types import Array, Body, GaitwatchError
from gaitwatch.vision.model_cache import MANIFEST
from gaitwatch.vision.small import SMALL_MODEL_ID


class GalleryError(GaitwatchError):
    """The gallery cannot be used at all, as against one input that it refuses."""


@dataclass(frozen=True)
class Observation:
    """One pass, ready to be enrolled."""

    bodies: Sequence[Body]
    camera: str
    frame_size: tuple[int, int]
    source: str | None = None
    recorded: str | None = None

    @property
    def model(self) -> str | None:
        """The one that took most of its looks."""
        return {"model": MANIFEST.id, "foreground": SMALL_MODEL_ID}.get(mode(body.origin for body in self.bodies))


class Gallery:
    """A `replica` is a box's copy of the host's gallery: it takes its version from there, and keeps no history."""

    def __init__(self, folder: Path, now: Callable[[], float] | None = None, *, replica: bool = False) -> None:
        self.folder = folder
        self.now = now or time.time
        self.manifest_path = folder / "manifest.json"
        self.history = History(folder)
        self._passes, self._cache = folder / "passes", folder / "cache"
        self._replica = replica

    @contextmanager
    def reading(self) -> Iterator[Manifest]:
        """No writer changes anything until the block ends. No one who is removed or expired is in it."""
        with self._locked(shared=True):
            yield self._without_lapsed(self._read_manifest())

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

    def lapsed(self) -> set[str]:
        """Those who are still stored, though expired or, in a restored backup, removed."""
        with self._locked(shared=True):
            stored = self._read_manifest()
            return stored.people.keys() - self._without_lapsed(stored).people.keys()

    @contextmanager
    def changing(self) -> Iterator[Manifest]:
        """Alter the manifest in the block. Afterwards, every file that it does not name is erased."""
        with self._locked(shared=False):
            before = self._read_manifest()
            self.folder.chmod(0o700)
            if not self.manifest_path.exists():  # first, so that passes without a manifest always mean damage
                self._write_manifest(before)
            make_private_subfolder(self._passes)
            try:
                yield (after := self._without_lapsed(self._read_manifest()))
                if after != before:
                    self._commit(before, after)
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
            raise GalleryError(f"{self.folder}: cannot use the gallery: {error.strerror}") from error
        if digest_of(content) != digest:
            raise self._damaged(f"a pass of {person!r} is missing or altered", ", or remove them and enrol them again")
        return content

    def bodies(self, digest: str, person: str) -> list[Body]:
        return unpack_bodies(self.content(digest, person))

    def stage(self, content: bytes) -> None:
        """Store a pass. It outlasts the next change only if that puts it in the manifest."""
        write_atomically(self._passes / f"{digest_of(content)}.npz", content)

    def cached(self, name: str, derive: Callable[[], dict[str, Array]]) -> dict[str, Array]:
        """An entry whose name starts with a pass's digest lasts as long as that pass, and one
        that starts with the manifest's fingerprint as long as that."""
        path = self._cache / f"{name}.npz"
        with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error):
            return unpack_arrays(path.read_bytes())
        arrays = derive()
        with suppress(OSError), locked(self.folder, shared=True):  # a read-only gallery works, only slower
            # What it was derived from may have been erased meanwhile.
            if self.holds(name[:64]) or name[:64] == fingerprint(self._read_manifest()):
                make_private_subfolder(self._cache)
                write_atomically(path, pack_arrays(arrays, compress=False))
        return arrays

    def add(self, person: str, observations: Sequence[Observation]) -> int:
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
        except OSError as error:
            raise GalleryError(f"{self.folder}: cannot use the gallery: {error.strerror}") from error

    def _without_lapsed(self, stored: Manifest) -> Manifest:
        removed, now_s = self.history.removed_keys(), self.now()
        people = {
            person: record
            for person, record in stored.people.items()
            if record.key not in removed and not record.has_expired(now_s)
        }
        return stored.model_copy(update={"people": people})

    def _commit(self, before: Manifest, after: Manifest) -> None:
        if len(after.people) > MAX_PEOPLE:
            raise GaitwatchError(f"a gallery holds {MAX_PEOPLE:,} people at most")
        if crowded := [person for person, record in after.people.items() if len(record.passes) > MAX_PASSES]:
            raise GaitwatchError(f"{crowded[0]!r} would have over {MAX_PASSES} passes; remove some old ones first")
        if self._replica:
            self._write_manifest(after)
            return
        # Marked first, an erasure holds from then on. A merge must not lose its passes, so it is marked last.
        marked, removals = self.history.removed_keys(), list(removals_between(before, after, self.now()))
        for removal in (each for each in removals if each.id_hashes and each.key not in marked):
            self.history.mark_removed(removal)
        after.version += 1
        self._write_manifest(after)
        for removal in (each for each in removals if not each.id_hashes):
            self.history.mark_removed(removal)
        self.history.note(*changes_between(before, after, self.now()))

    def _write_manifest(self, manifest: Manifest) -> None:
        write_atomically(self.manifest_path, manifest.model_dump_json(indent=1).encode())

    def _erase_all_but(self, manifest: Manifest) -> None:
        kept = {*manifest.digests(), fingerprint(manifest)}
        # Not glob, which would pass over a folder that it cannot read.
        held = [path for folder in (self._passes, self._cache) if folder.exists() for path in folder.iterdir()]
        for path in (*held, *self.folder.glob(f"*{PARTIAL_SUFFIX}")):
            if path.name[:64] not in kept and not path.is_dir():
                path.unlink()

    def _read_manifest(self) -> Manifest:
        if not self.manifest_path.exists():
            if self._passes.exists():
                raise self._damaged("manifest.json is missing")
            names = (path.name for path in self.folder.iterdir())
            if not all(name.startswith((".", "lost+found")) or name.endswith(PARTIAL_SUFFIX) for name in names):
                raise GalleryError(f"{self.folder}: this folder holds other files, and is not a gallery")
            return Manifest()
        try:
            content = json.loads(self.manifest_path.read_bytes())
            if content["format"] > FORMAT:
                raise GalleryError(f"{self.folder}: the gallery has format {content['format']}; upgrade gaitwatch")
            return Manifest.model_validate({"people": content["people"]} | content)
        except (ValidationError, ValueError, KeyError, TypeError) as error:
            raise self._damaged("manifest.json cannot be parsed") from error

    def _damaged(self, cause: str, other_remedy: str = "") -> GalleryError:
        return GalleryError(f"{self.folder}: the gallery is damaged: {cause}; restore a backup{other_remedy}")


def fingerprint(manifest: Manifest) -> str:
    """Of who has which passes."""
    return digest_of(json.dumps(sorted(manifest.digests().items())).encode())
