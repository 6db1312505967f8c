"""A box's copy of the host's gallery: fetched, verified, and swapped whole."""

import logging
import shutil
import time
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from pydantic import Field, model_validator

from gaitwatch.gallery.erasures import Erasures
from gaitwatch.gallery.folder import GalleryError
from gaitwatch.gallery.records import MAX_PEOPLE, Manifest, PersonRecord, Removal, digest_of
from gaitwatch.gallery.store import Gallery
from gaitwatch.sync import keys
from gaitwatch.sync.bundle import (
    EVERYONE,
    MAX_LISTING_BYTES,
    BundleFile,
    Dossier,
    Head,
    Keyring,
    Listing,
    Locked,
    Name,
    Versioned,
)
from gaitwatch.sync.fetching import Fetcher, Location
from gaitwatch.sync.keys import BoxKey, KeyText, SyncError
from gaitwatch.sync.memory import COPIES, Loss, Memory, recall, was_saved
from gaitwatch.system import clock
from gaitwatch.system.files import erase_partials, runtime_folder
from gaitwatch.system.settings import Secret, Settings, UserPath

log = logging.getLogger("gaitwatch")


class SyncSettings(Settings):
    url: Location
    site: Name = EVERYONE
    host_key: KeyText
    key: Secret
    ca_file: UserPath | None = None
    interval_s: float = Field(default=300, ge=1)
    warn_after_h: float = Field(default=24, gt=0)
    max_age_h: float = Field(default=168, gt=0)
    max_megabytes: float = Field(default=2000, gt=0)
    ram_only: bool = False

    @model_validator(mode="after")
    def _warns_first(self) -> "SyncSettings":
        if self.warn_after_h > self.max_age_h:
            raise ValueError("warn_after_h cannot be above max_age_h")
        return self

    def folder(self, state: Path, *, create: bool = False) -> Path:
        return (runtime_folder(state, create=create) if self.ram_only else state) / "synced"


class CancelledError(Exception):
    """The replica was cancelled while it was fetching."""


class Replica:
    """`on_erasure` is told of removed people at once, before the slow part of a sync."""

    def __init__(self, settings: SyncSettings, state: Path, local: Path) -> None:
        """Reads the secrets, and touches nothing until `open`."""
        self.settings, self.key = settings, BoxKey.parse(settings.key.read())
        self.source = Fetcher(settings.url, settings.site, settings.ca_file)
        self.gallery = Gallery(settings.folder(state, create=True), self.now, replica=True)
        self.local = Gallery(local, self.now)
        self.on_erasure: Callable[[Erasures], None] = lambda _: None
        self.memory = Memory(trust=f"{settings.host_key} {settings.site}")
        self.has_gallery = False
        self.removed: set[str] = set()  # keys that are never named again, even before that is saved
        self.restored: list[str] = []  # keys of removed people whom the host lists again
        self._state, self._key_id = state, self.key.public.id
        self._applied: str | None = None
        self._verified_at_s = time.monotonic()
        self._saved: Memory | None = None
        self._is_cancelled = False

    def open(self) -> None:
        """Looks over the copy that is there. A damaged one is thrown away, since the host has the original."""
        with suppress(OSError):  # on a read-only disk, the copy still serves
            erase_partials(self._state)
        if self.settings.ram_only:
            shutil.rmtree(self._state / "synced", ignore_errors=True)
        if self.memory.serial or self._recall():
            if self.memory.revoked_key == self._key_id:
                self.on_erasure(Erasures(everyone=True))
            self._mend()
        else:
            self._empty()

    def cancel(self) -> None:
        """A sync that is under way ends at its next fetch, and writes nothing more."""
        self._is_cancelled = True

    def close(self) -> None:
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
            self._keep_synced(
                lambda key: key not in self.memory.removed
            )  # a crash may have cut that short
            with self.gallery.reading() as manifest:
                self.gallery.verify(manifest)
        except GalleryError:
            self._empty()
            return
        self.has_gallery = manifest.version > 0
        if not self.has_gallery:
            self._empty()

    def now(self) -> float:
        """Never earlier than the latest time that the host has signed, so an unset clock revives no one."""
        return max(time.time(), self.memory.signed_s + time.monotonic() - self._verified_at_s)

    @property
    def age_s(self) -> float:
        return self.now() - self.memory.signed_s

    def expire(self) -> None:
        if expired := self.gallery.lapsed():
            self.on_erasure(Erasures.of(expired))
            with suppress(GalleryError), self.local.changing() as manifest:
                manifest.people = {
                    person: each
                    for person, each in manifest.people.items()
                    if person not in expired
                }
            self._applied = None  # should the clock have been wrong, they come back
            self.gallery.tidy()
            log.warning("erased as expired: %d of the synced people", len(expired))

    def sync(self) -> None:
        """Raises SyncError and keeps what it has, except those whom a verified listing removes."""
        head, generation = self._verified_head()
        if (
            head.signed_s < self.memory.signed_s
        ):  # the host's clock was ahead, and has been put right
            self._remember(signed_s=head.signed_s)
            self._verified_at_s = time.monotonic()
        if head.listing.sha256 != self._applied:
            listing = self._listing(head, generation)
            news = [each for each in listing.removals if each.key not in self.memory.removed]
            self.removed = removed = self.memory.removed | {each.key for each in news}
            self.on_erasure(
                Erasures(tuple(news), frozenset(removed | self._keys_of(news, listing)))
            )
            erased_locally = self._erase_local(news)
            done = removed if erased_locally else self.memory.removed
            self._remember(generation=generation, serial=head.serial, removed=done, loss=None)
            self.restored = sorted(listing.people.keys() & removed)
            complete = self._replace(head, listing, removed)
            self._drop_local_copies()
            if not erased_locally:
                raise SyncError(
                    "a removal cannot be finished, because the box's own gallery cannot be changed"
                )
            self._applied = head.listing.sha256 if complete else None
        if head.signed_s != self.memory.signed_s:
            self._verified_at_s = time.monotonic()
        self._remember(
            generation=generation, serial=head.serial, signed_s=head.signed_s, built_s=head.built_s
        )
        self.has_gallery = True

    def _keys_of(self, removals: list[Removal], listing: Listing) -> set[str]:
        """The host records an expiry under the person's id alone."""
        held = self.gallery.read().people | self.gallery.withheld() if removals else {}
        left = {person: each.key for person, each in held.items() if each.key not in listing.people}
        return {key for person, key in left.items() if any(each.is_of(person) for each in removals)}

    def _fetch(self, blob: BundleFile | None) -> bytes:
        """A file of the bundle, or else its head."""
        content = self.source.blob(blob) if blob else self.source.head()
        if self._is_cancelled:
            raise CancelledError
        return content

    def _verified_head(self) -> tuple[Head, int]:
        body, generation = keys.from_host(self._fetch(None), "head", self.settings.host_key)
        Versioned.require_known(body, "the bundle", "the host", "this box")
        head = keys.parsed(Head, body, "the head")
        if head.site != self.settings.site:
            raise SyncError(f"the bundle is for the site {head.site}, not for {self.settings.site}")
        if generation < self.memory.generation:
            raise SyncError(
                "the bundle is signed with an older key; on a restored host, run `gallery rotate-keys`"
            )
        if generation == self.memory.generation and head.serial < self.memory.serial:
            raise SyncError("the bundle is older than one that this box has seen")
        if self.memory.loss and not self.memory.loss.allows(head.version, head.signed_s):
            raise SyncError(
                "sync.json was lost, and this bundle may be an older one; run `gallery publish` on the host"
            )
        return head, generation

    def _listing(self, head: Head, generation: int) -> Listing:
        keyring = keys.parsed(Keyring, self._fetch(head.keyring), "the keyring")
        if self._key_id in keyring.revoked:
            self._remember(generation=generation, serial=head.serial, revoked_key=self._key_id)
            self.on_erasure(Erasures(everyone=True))
            self._empty()
            raise SyncError("this box's key is revoked, so its copy of the gallery has been erased")
        if self._key_id not in keyring.boxes:
            raise SyncError(
                "the bundle has no key for this box; give it the files from `gallery provision`"
            )
        key = keys.unsealed(self.key.opens, keyring.boxes[self._key_id], "key").decode()
        unpacker = zlib.decompressobj()
        text = unpacker.decompress(
            keys.decrypted(self._fetch(head.listing), key), MAX_LISTING_BYTES
        )
        if not unpacker.eof:
            raise SyncError("the bundle is oversized: its listing is too long")
        return keys.parsed(Listing, text, "the listing")

    def _replace(self, head: Head, listing: Listing, removed: set[str]) -> bool:
        """Says whether everyone was taken: this box's clock may have expired someone before the host's."""
        self.expire()
        held = self.gallery.read().people
        try:
            if head.size > 1e6 * self.settings.max_megabytes or len(listing.people) > MAX_PEOPLE:
                raise SyncError(
                    f"the bundle is oversized: over sync.max_megabytes, or {MAX_PEOPLE:,} people"
                )
            people = dict(self._fetch_people(listing, held, removed))
        except (SyncError, OSError):
            # Whoever can withhold a file must not thereby keep a removed person trusted.
            wanted = listing.people.keys() - removed
            if not self._is_cancelled:
                self._keep_synced(wanted.__contains__)
            raise
        with self.gallery.changing() as manifest:
            manifest.version, manifest.calibrations = head.version, listing.calibrations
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

    def _fetch_people(
        self, listing: Listing, held: dict[str, PersonRecord], removed: set[str]
    ) -> Iterable[tuple[str, PersonRecord]]:
        known = {
            Dossier(person=person, record=record).mark: (person, record)
            for person, record in held.items()
        }
        for key, entry in listing.people.items():
            if key in removed:
                continue
            if entry.mark in known:
                yield known[entry.mark]
                continue
            dossier = keys.parsed(Dossier, self._unlock(entry), "a person's record")
            for stored in (
                dossier.record.passes if not dossier.record.has_expired(self.now()) else ()
            ):
                if not self.gallery.holds(stored.sha256):
                    file = dossier.files.get(stored.sha256)
                    if not file or digest_of(content := self._unlock(file)) != stored.sha256:
                        raise SyncError("a pass in the bundle is not the one that its record names")
                    self.gallery.stage(content)
            yield dossier.person, dossier.record

    def _unlock(self, file: Locked) -> bytes:
        return keys.decrypted(self._fetch(file), file.key)

    def _erase_local(self, removals: list[Removal]) -> bool:
        """Passes enrolled here since the removal are a new enrolment, and stay."""

        def is_erased(person: str, date: str) -> bool:
            return any(
                each.is_of(person) and clock.seconds_of(date) <= clock.seconds_of(each.time)
                for each in removals
            )

        try:
            if removals and self.local.manifest_path.exists():
                self._keep_local(lambda person, _, date: not is_erased(person, date))
        except GalleryError:
            return False
        return True

    def _drop_local_copies(self) -> None:
        """Once the host has taken a pass, the host's copy is the one to manage."""
        with suppress(GalleryError):
            if self.local.read().people:
                synced = self.gallery.read().digests()
                self._keep_local(lambda _, digest, __: digest not in synced)

    def _keep_local(self, wanted: Callable[[str, str, str], bool]) -> None:
        with self.local.changing() as manifest:
            for person, record in list(manifest.people.items()):
                kept = [
                    stored for stored in record.passes if wanted(person, stored.sha256, stored.date)
                ]
                if record.passes and not kept:
                    del manifest.people[person]
                record.passes = kept

    def _empty(self) -> None:
        self.has_gallery, self._applied = False, None
        with suppress(GalleryError):
            if self.gallery.read() == Manifest() and self.gallery.manifest_path.exists():
                return self.gallery.tidy()
        shutil.rmtree(self.gallery.folder, ignore_errors=True)
        return self.gallery.tidy()

    def _remember(self, **changes: object) -> None:
        """It holds for this run even if it cannot be saved."""
        self.memory = self.memory.model_copy(update=changes)
        if self.memory != self._saved:
            self.memory.save(self._state)
            self._saved = self.memory
