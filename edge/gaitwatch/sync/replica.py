"""A box's copy of the host's gallery: fetched, verified, and swapped whole."""

import logging
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from gaitwatch.gallery.erasures import Erasures
from gaitwatch.gallery.folder import GalleryError
from gaitwatch.gallery.records import MAX_PEOPLE, Manifest, PersonRecord, Removal
from gaitwatch.gallery.store import Gallery
from gaitwatch.sync.bundle import (
    Dossier,
    Head,
    Layers,
    Listing,
)
from gaitwatch.sync.keys import BoxKey, SyncError
from gaitwatch.sync.local import erase_collected, erase_removed
from gaitwatch.sync.memory import COPIES, Loss, Memory, recall, was_saved
from gaitwatch.sync.reader import BundleReader
from gaitwatch.sync.settings import SyncSettings
from gaitwatch.system.files import erase_partials

log = logging.getLogger("gaitwatch")


class Replica:
    """Keeps `gallery` as the host has it, and carries removals into the box's `local` one."""

    def __init__(self, settings: SyncSettings, state: Path, local: Path) -> None:
        """Reads the secrets, and touches nothing until `open`."""
        self.settings = settings
        self.key = BoxKey.parse(settings.key.read())
        self.reader = BundleReader(settings, self.key)
        self.gallery = Gallery(settings.folder(state, create=True), self.now, replica=True)
        self.local = Gallery(local, self.now)
        self.memory = Memory(trust=settings.trust)
        self.has_gallery = False
        self.removed: set[str] = set()  # keys that are never named again, even before that is saved
        self.restored: list[str] = []  # keys of removed people whom the host lists again
        self.offered: Layers | None = None  # the host's settings, once a listing has been read
        self._on_erasure: Callable[[Erasures], None] = lambda _: None
        self._state = state
        self._key_id = self.key.public.id
        self._applied: str | None = None  # the digest of the listing that the copy matches
        self._verified_at_s = time.monotonic()
        self._saved: Memory | None = None

    def listen(self, on_erasure: Callable[[Erasures], None]) -> None:
        """Have it told of removed people at once, before the slow part of a sync."""
        self._on_erasure = on_erasure

    def open(self) -> None:
        """Check the copy that is there. A damaged one is dropped: the host has the original."""
        with suppress(OSError):  # on a read-only disk, the copy still serves
            erase_partials(self._state)
        if self.settings.ram_only:
            shutil.rmtree(self._state / "synced", ignore_errors=True)
        if self.memory.serial or self._recall():
            if self.memory.revoked_key == self._key_id:
                self._on_erasure(Erasures(everyone=True))
            self._mend()
        else:
            self._empty()

    def cancel(self) -> None:
        """A sync that is under way ends at its next fetch, and writes nothing more."""
        self.reader.cancel()

    def close(self) -> None:
        """Erase a copy that is kept in RAM."""
        if self.settings.ram_only:
            shutil.rmtree(self.gallery.folder, ignore_errors=True)

    def _recall(self) -> bool:
        """Says whether the box remembers this host."""
        copies = recall(self._state)
        if not copies:
            self._note_loss()
            return False
        if copies[0].trust != self.memory.trust:
            return False
        self.memory = self._saved = copies[0]
        if len(copies) < len(COPIES):
            with suppress(OSError):
                self.memory.save(self._state)
        return True

    def _note_loss(self) -> None:
        version = None
        with suppress(GalleryError):
            version = self.gallery.read().version or None
        if version or was_saved(self._state):
            log.warning("sync: sync.json is lost or damaged, so the gallery is fetched afresh")
            self._remember(loss=Loss(noticed_s=time.time(), version=version))

    def _mend(self) -> None:
        try:
            self.expire()
            # A crash may have cut a removal short.
            self._keep_synced(lambda key: key not in self.memory.removed)
            with self.gallery.reading() as manifest:
                self.gallery.verify(manifest)
        except GalleryError:
            self._empty()
            return
        self.has_gallery = manifest.version > 0
        if not self.has_gallery:
            self._empty()

    def now(self) -> float:
        """Never earlier than the time the host last signed, so an unset clock revives no one."""
        return max(time.time(), self.memory.signed_s + time.monotonic() - self._verified_at_s)

    @property
    def age_s(self) -> float:
        """How long ago the host last vouched for the copy."""
        return self.now() - self.memory.signed_s

    def expire(self) -> None:
        """Erase the expired, from the copy and from the box's own gallery."""
        expired = self.gallery.lapsed()
        if not expired:
            return
        self._on_erasure(Erasures.of(expired))
        with suppress(GalleryError), self.local.changing() as manifest:
            manifest.people = manifest.without(expired).people
        self._applied = None  # should the clock have been wrong, they come back
        self.gallery.tidy()
        log.warning("erased as expired: %d of the synced people", len(expired))

    def sync(self) -> None:
        """Fetch what has changed. After a SyncError the copy is as it was, less anyone removed."""
        head, generation = self.reader.head()
        self.memory.require_current(head, generation)
        if head.signed_s < self.memory.signed_s:  # the host's clock was ahead, and is now right
            self._remember(signed_s=head.signed_s)
            self._verified_at_s = time.monotonic()
        if head.listing.sha256 != self._applied:
            self._apply(head, generation)
        if head.signed_s != self.memory.signed_s:
            self._verified_at_s = time.monotonic()
        self._remember(
            generation=generation, serial=head.serial, signed_s=head.signed_s, built_s=head.built_s
        )
        self.has_gallery = True

    def _apply(self, head: Head, generation: int) -> None:
        """Removals come first, since fetching people is slow and may fail."""
        keyring = self.reader.keyring(head)
        if self._key_id in keyring.revoked:
            self._remember(generation=generation, serial=head.serial, revoked_key=self._key_id)
            self._on_erasure(Erasures(everyone=True))
            self.offered = ()
            self._empty()
            raise SyncError("this box's key is revoked, so its copy of the gallery has been erased")
        listing = self.reader.listing(head, keyring)

        news = [each for each in listing.removals if each.key not in self.memory.removed]
        self.removed = self.memory.removed | {each.key for each in news}
        erased_keys = self.removed | self._keys_of(news, listing)
        self._on_erasure(Erasures(tuple(news), frozenset(erased_keys)))
        is_erased_locally = erase_removed(self.local, news)
        done = self.removed if is_erased_locally else self.memory.removed
        self._remember(generation=generation, serial=head.serial, removed=done, loss=None)
        self.restored = sorted(listing.people.keys() & self.removed)

        self._take_terms(listing)
        self.offered = self.reader.settings(listing)
        is_complete = self._replace(head, listing)
        erase_collected(self.local, self.gallery)
        if not is_erased_locally:
            raise SyncError(
                "a removal cannot be finished, because the box's own gallery cannot be changed"
            )
        self._applied = head.listing.sha256 if is_complete else None

    def _keys_of(self, removals: list[Removal], listing: Listing) -> set[str]:
        """The host records an expiry under the person's id alone."""
        if not removals:
            return set()
        copy = self.gallery.read()
        enrolled = {*listing.people, *(listing.terms.barred.values() if listing.terms else ())}
        held = copy.people | self.gallery.withheld()
        left = {person: each.key for person, each in held.items() if each.key not in enrolled}
        gone = {key for person, key in left.items() if any(each.is_of(person) for each in removals)}
        # The box no longer has the id of someone who expired while they were barred.
        return gone | (set(copy.terms.barred.values() if copy.terms else ()) - enrolled)

    def _take_terms(self, listing: Listing) -> None:
        """Like a removal, a suspension holds even if the rest cannot be fetched."""
        if self.gallery.read().terms != listing.terms:
            with self.gallery.changing() as manifest:
                manifest.terms = listing.terms

    def _replace(self, head: Head, listing: Listing) -> bool:
        """Says whether everyone was taken. By this box's clock, someone may have expired early."""
        self.expire()
        held = self.gallery.read().people
        try:
            if head.size > 1e6 * self.settings.max_megabytes or len(listing.people) > MAX_PEOPLE:
                limits = f"sync.max_megabytes, or {MAX_PEOPLE:,} people"
                raise SyncError(f"the bundle is oversized: over {limits}")
            dossiers = self._fetch_people(listing, held)
            people = {dossier.person: dossier.record for dossier in dossiers}
        except (SyncError, OSError):
            # Whoever can withhold a file must not thereby keep a removed person trusted.
            wanted = listing.people.keys() - self.removed
            if not self.reader.is_cancelled:
                self._keep_synced(wanted.__contains__)
            raise
        with self.gallery.changing() as manifest:
            manifest.version = head.version
            manifest.calibrations = listing.calibrations
            manifest.people = {
                person: each for person, each in people.items() if not each.has_expired(self.now())
            }
        return len(manifest.people) == len(people)

    def _keep_synced(self, wanted: Callable[[str], bool]) -> None:
        if not all(wanted(record.key) for record in self.gallery.read().people.values()):
            with self.gallery.changing() as manifest:
                manifest.people = {
                    person: each for person, each in manifest.people.items() if wanted(each.key)
                }

    def _fetch_people(self, listing: Listing, held: dict[str, PersonRecord]) -> Iterator[Dossier]:
        """Stages each pass that the copy lacks."""
        dossiers = (Dossier(person=person, record=record) for person, record in held.items())
        known = {dossier.mark: dossier for dossier in dossiers}
        for key, entry in listing.people.items():
            if key in self.removed:
                continue
            if entry.mark in known:
                yield known[entry.mark]
                continue
            dossier = self.reader.dossier(entry)
            if not dossier.record.has_expired(self.now()):
                for stored in dossier.record.passes:
                    if not self.gallery.holds(stored.sha256):
                        self.gallery.stage(self.reader.content(dossier, stored.sha256))
            yield dossier

    def _empty(self) -> None:
        self.has_gallery = False
        self._applied = None
        with suppress(GalleryError):
            if self.gallery.read() == Manifest() and self.gallery.manifest_path.exists():
                self.gallery.tidy()
                return
        shutil.rmtree(self.gallery.folder, ignore_errors=True)
        self.gallery.tidy()

    def _remember(self, **changes: object) -> None:
        """It holds for this run even if it cannot be saved."""
        self.memory = self.memory.model_copy(update=changes)
        if self.memory != self._saved:
            self.memory.save(self._state)
            self._saved = self.memory
