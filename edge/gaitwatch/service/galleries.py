"""The galleries on a box's disk: its own, and its copy of the host's."""

import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from gaitwatch.gallery.folder import GalleryError
from gaitwatch.gallery.records import Manifest, PersonRecord, digest_of
from gaitwatch.gallery.store import Gallery
from gaitwatch.sync.replica import Replica

LOST_LOCAL = (
    "the people enrolled at this box are gone from {}; mount or restore it, or else delete {}"
)


class Galleries:
    """Reads a box's galleries as one, and erases those in them who have expired.

    The file `marker` exists while the box's own gallery has people, so that losing them shows.
    """

    def __init__(self, folder: Path | None, replica: Replica | None, marker: Path | None) -> None:
        self.replica = replica
        self.local: Gallery | None = None
        self.all: list[Gallery] = []
        if replica:
            self.local = replica.local
            self.all = [replica.local, replica.gallery]
        elif folder:
            self.local = Gallery(folder)
            self.all = [self.local]
        self.enrolled_here = 0
        self._marker = marker

    @property
    def awaits_host(self) -> bool:
        """Whether the host's gallery is yet to come."""
        return bool(self.replica and not self.replica.has_gallery)

    def prepare(self) -> None:
        """Make a missing folder on a box that syncs. On any other, refuse it."""
        if not self.local or self.local.folder.is_dir():
            return
        if self._marker and self._marker.exists():  # it has been used; its drive may yet be mounted
            return
        if self.replica:
            with suppress(OSError):
                self.local.folder.mkdir(0o700, parents=True)
        else:
            self.local.read()  # it raises: a mistyped path is not an empty gallery

    def origin(self) -> object:
        """Equal for galleries of the same people."""
        trust = self.replica.memory.trust if self.replica else None
        return [gallery.folder for gallery in self.all], trust

    def stamp(self) -> object:
        """Changes whenever what `read` gives may have."""
        return [gallery.stamp() for gallery in self.all], self.awaits_host

    def trusted_now(self) -> float:
        """The earliest time that their trusted clocks give."""
        return min((gallery.trusted_clock.now() for gallery in self.all), default=time.time())

    def read(self) -> list[tuple[Gallery, Manifest]] | None:
        """Each gallery with its manifest, or None until the host's has come."""
        if not self.local:
            return []
        if not self.replica:
            own = self.local.read()
            self.local.require_begun(own.version)
            self._check_own_people(self.local, own)
            return [(self.local, own)]
        held = []
        own = Manifest()
        if self.local.folder.exists():
            own = self.local.read()
            held.append((self.local, own))
        self._check_own_people(self.local, own)
        if self.awaits_host:
            return None
        synced = self.replica.gallery.read()
        self.replica.gallery.require_begun(synced.version)
        return [*held, (self.replica.gallery, synced)]

    def own_people(self) -> Mapping[str, PersonRecord]:
        """Those enrolled at this box, as far as they can be read."""
        if self.local:
            with suppress(GalleryError):
                return self.local.read().people
        return {}

    def is_banned(self, record: PersonRecord) -> bool:
        """Whether the host has removed them."""
        return bool(self.replica and record.key in self.replica.removed)

    def erase_lapsed(self, is_wanted: Callable[[], bool]) -> int:
        """Erase the expired. Gives how many are only withheld, as the clock cannot be trusted."""
        withheld = 0
        for gallery in self.all:
            with suppress(GalleryError):  # on a read-only disk they are still never named
                if not (is_wanted() and gallery.may_have_lapsed()):
                    continue
                if self.replica and gallery is self.replica.gallery:
                    self.replica.expire()
                elif gallery.lapsed():
                    gallery.tidy()
                withheld += len(gallery.withheld())
        return withheld

    def _check_own_people(self, local: Gallery, manifest: Manifest) -> None:
        self.enrolled_here = len(manifest.people)
        if not self._marker:
            return
        if not manifest.version and self._marker.exists():
            raise GalleryError(LOST_LOCAL.format(local.folder, self._marker))
        with suppress(OSError):  # a read-only state folder
            if manifest.people:
                self._marker.touch(0o600)
            else:
                self._marker.unlink(missing_ok=True)


def marker_of(gallery: Path, state: Path) -> Path:
    """The file that says that this gallery has people."""
    return state / f"gallery-{digest_of(os.fsencode(gallery.absolute()))[:8]}.has-people"
