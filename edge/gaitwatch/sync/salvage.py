"""A pass that is damaged in the gallery may still be whole among the published files."""

from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from gaitwatch.gallery.folder import GalleryError
from gaitwatch.gallery.store import Gallery
from gaitwatch.sync import keys
from gaitwatch.sync.host import HostRecord

ZIP_START = b"PK\x03\x04"  # of every pass


class Salvage:
    """Reads passes, mending a damaged one from its published copy. Lock the gallery first."""

    def __init__(self, gallery: Gallery, record: HostRecord, folder: Path) -> None:
        self._gallery = gallery
        self._record = record
        self._folder = folder

    def content(self, digest: str, person: str, person_key: str) -> bytes | None:
        """The file of a pass, or None if there is no whole copy."""
        with suppress(GalleryError):
            return self._gallery.content(digest, person)
        if content := self._published(digest, person_key):
            with suppress(OSError):  # the copy serves even if it cannot be stored
                self._gallery.stage(content)
        return content

    def _published(self, digest: str, person_key: str) -> bytes | None:
        # Only boxes can open the listing. But the host can derive a file's key, and so its start.
        for site in self._record.sites:
            key = self._record.derived(site, person_key, digest)
            start = keys.encrypted(ZIP_START, key)[: len(ZIP_START)]
            for path in self._blobs_by_start[start]:
                with suppress(OSError, keys.SyncError):
                    return keys.decrypted(path.read_bytes(), key)
        return None

    @cached_property
    def _blobs_by_start(self) -> dict[bytes, list[Path]]:
        found = defaultdict(list)
        for path in self._folder.glob("*/blobs/*"):
            with suppress(OSError), path.open("rb") as file:
                found[file.read(len(ZIP_START))].append(path)
        return found
