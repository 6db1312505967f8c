"""The gallery on disk: one manifest, swapped atomically, over files that never change."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gaitwatch.gallery.cache_entries import read_entry, write_entry
from gaitwatch.gallery.records import (
    DIGEST_LENGTH,
    FORMAT,
    Manifest,
    digest_of,
    unpack_bodies,
)
from gaitwatch.system.checksums import checked_json, with_checksum
from gaitwatch.system.files import (
    PARTIAL_SUFFIX,
    locked,
    make_private_subfolder,
    write_atomically,
)
from gaitwatch.types import Array, Body, GaitwatchError

TRUSTED_TIME = "trusted-time"  # in the cache, so that restoring a backup does not put it back


class GalleryError(GaitwatchError):
    """The gallery cannot be used at all, as against one input that it refuses."""

    def __init__(self, message: str, loggable: str | None = None) -> None:
        super().__init__(message)
        self.loggable = loggable or message  # with no one's id, since logs outlive enrolments


class GalleryFolder:
    """The manifest, the passes and the cache, as files. `Gallery` adds the rules for changes."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest_path = folder / "manifest.json"
        self._passes = folder / "passes"
        self._cache = folder / "cache"

    def stamp(self) -> tuple[int, int] | None:
        """A value that changes whenever the manifest does, and is cheap to get."""
        try:
            status = self.manifest_path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns

    def holds(self, digest: str) -> bool:
        """Whether there is a file for this pass, whole or not."""
        return self._pass_path(digest).exists()

    def content(self, digest: str, person: str) -> bytes:
        """The file of a pass, checked against its digest. `person` is for the error message."""
        try:
            content = self._pass_path(digest).read_bytes()
        except FileNotFoundError:
            content = b""
        except OSError as error:
            raise self._error(f"cannot use the gallery: {error.strerror}") from error
        if digest_of(content) != digest:
            cause = f"a pass of {person!r} is missing or altered"
            remedy = "restore a backup, or remove them and enrol them again"
            raise GalleryError(
                f"{self.folder}: the gallery is damaged: {cause}; {remedy}",
                f"a pass is missing or altered, and `gaitwatch gallery list` says whose; {remedy}",
            )
        return content

    def bodies(self, digest: str, person: str) -> list[Body]:
        """The observations that a pass is made of."""
        return unpack_bodies(self.content(digest, person))

    def verify(self, manifest: Manifest) -> None:
        """Raise GalleryError unless every pass that it names is whole."""
        for digest, person in manifest.digests().items():
            self.content(digest, person)

    def stage(self, content: bytes) -> None:
        """Store a pass. It outlasts the next change only if that puts it in the manifest."""
        write_atomically(self._pass_path(digest_of(content)), content)

    def from_cache(self, name: str) -> dict[str, Array] | None:
        """A cache entry, if it is there and whole."""
        return read_entry(self._cache / name)

    def could_cache(self, name: str) -> bool:
        """Whether the cache lacks this entry, and can be written."""
        return os.access(self.folder, os.W_OK) and not os.access(self._cache / name, os.F_OK)

    def cached(self, name: str, derive: Callable[[], dict[str, Array]]) -> dict[str, Array]:
        """A cache entry, which is derived and saved if need be.

        Its name starts with a pass's digest or the manifest's fingerprint, and it lasts as long.
        """
        if saved := self.from_cache(name):
            return saved
        arrays = derive()
        basis = name[:DIGEST_LENGTH]
        # A read-only gallery works, only slower.
        with suppress(OSError), locked(self.folder, shared=True):
            # What it was derived from may have been erased meanwhile.
            if self.holds(basis) or basis == self._read_manifest().fingerprint():
                make_private_subfolder(self._cache)
                write_entry(self._cache / name, arrays)
        return arrays

    @contextmanager
    def _locked(self, *, shared: bool) -> Iterator[Manifest]:
        """Gives the manifest as it is stored."""
        if not self.folder.is_dir():
            cause = "it is not a folder" if self.folder.exists() else "there is no such folder"
            raise self._error(f"cannot open the gallery: {cause}")
        try:
            with locked(self.folder, shared=shared):
                yield self._read_manifest()
        except BrokenPipeError:  # whatever read the command's output has gone
            raise
        except OSError as error:
            raise self._error(f"cannot use the gallery: {error.strerror}") from error

    def _lay_out(self, stored: Manifest) -> None:
        """The manifest comes first, so that passes without one always mean damage."""
        self.folder.chmod(0o700)
        if not self.manifest_path.exists():
            self._write_manifest(stored)
        make_private_subfolder(self._passes)

    def _read_manifest(self) -> Manifest:
        if not self.manifest_path.exists():
            if self._passes.exists():
                raise self._damaged("manifest.json is missing")
            if not all(map(_is_litter, self.folder.iterdir())):
                raise self._error("this folder holds other files, and is not a gallery")
            return Manifest()
        try:
            content = checked_json(self.manifest_path.read_bytes())
            if content["format"] > FORMAT:
                raise self._error(f"the gallery has format {content['format']}; upgrade gaitwatch")
            # With no "people" it is damaged, and must not read as empty.
            content |= {"people": content["people"], "format": FORMAT}
            return Manifest.model_validate(content)
        except (ValueError, KeyError, TypeError) as error:
            raise self._damaged("manifest.json cannot be parsed, or fails its checksum") from error

    def _write_manifest(self, manifest: Manifest) -> None:
        write_atomically(self.manifest_path, with_checksum(manifest.model_dump_json(indent=1)))

    def _erase_all_but(self, manifest: Manifest) -> None:
        kept = {*manifest.digests(), manifest.fingerprint(), TRUSTED_TIME}
        folders = filter(Path.exists, (self._passes, self._cache))
        # Not glob, which would pass over a folder that it cannot read.
        held = [path for folder in folders for path in folder.iterdir()]
        for path in (*held, *self.folder.glob(f"*{PARTIAL_SUFFIX}")):
            if path.name[:DIGEST_LENGTH] not in kept and not path.is_dir():
                path.unlink()

    def _pass_path(self, digest: str) -> Path:
        return self._passes / f"{digest}.npz"

    def _error(self, cause: str) -> GalleryError:
        return GalleryError(f"{self.folder}: {cause}")

    def _damaged(self, cause: str) -> GalleryError:
        return self._error(f"the gallery is damaged: {cause}; restore a backup")


def _is_litter(path: Path) -> bool:
    return path.name.startswith((".", "lost+found")) or path.name.endswith(PARTIAL_SUFFIX)
