"""Write each site's bundle as static files.

The head is swapped last, so a crash leaves the old bundle or the new.
"""

import re
import time
import zlib
from collections.abc import Container, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from gaitwatch.gallery.consent import barred
from gaitwatch.gallery.records import (
    DIGEST_PATTERN,
    Manifest,
    PersonRecord,
    Removal,
    Terms,
    digest_of,
)
from gaitwatch.gallery.store import Gallery
from gaitwatch.sync import keys
from gaitwatch.sync.bundle import (
    EVERYONE,
    BundleFile,
    Dossier,
    Entry,
    Head,
    Keyring,
    Ledger,
    Listing,
    Locked,
    Versioned,
)
from gaitwatch.sync.host import BoxRecord, Host, HostRecord, Scope
from gaitwatch.sync.keys import SyncError
from gaitwatch.sync.receipt import state_of
from gaitwatch.sync.salvage import Salvage
from gaitwatch.system import clock
from gaitwatch.system.files import erase_partials, give_to_folder_owner, write_atomically
from gaitwatch.system.release import RELEASE
from gaitwatch.types import GaitwatchError

PUBLIC_FILE = 0o644
PUBLIC_FOLDER = 0o755
NEVER_SENT = 0.0  # as the time at which someone left a site
REMOVALS = TypeAdapter(list[Removal])


class Published(NamedTuple):
    """What one publishing did for one site."""

    site: str
    version: int
    people: int
    boxes: list[str]
    changed: bool
    damaged: int  # passes that are listed without their file
    state: str  # of the gallery and the host, for the receipt
    settings: str = ""  # changes when they do, which the version does not


def _ledger(record: HostRecord, folder: Path) -> tuple[Ledger, int]:
    """With the generation of the key that signed it."""
    path = folder / "ledger.json"
    if not path.exists():
        return Ledger(release=RELEASE, serial=0, removals=None, revoked=[]), 0
    try:
        body, generation = keys.from_host(path.read_bytes(), "ledger", record.root)
        Versioned.require_known(body, "the ledger", "its writer", "this host")
        return keys.parsed(Ledger, body, "the ledger"), generation
    except SyncError as error:
        raise GaitwatchError(
            f"{path}: {error}; publish to another folder, or empty this one"
        ) from None


def rotate(host: Host, record: HostRecord, folder: Path, root_path: Path | None = None) -> None:
    """Make keys later than any that was published.

    Damaged passes are salvaged first, while their published copies can still be opened.

    """
    with host.gallery.reading() as manifest:
        passes = Salvage(host.gallery, record, folder)
        for digest, person in manifest.digests().items():
            passes.content(digest, person, manifest.people[person].key)
    host.rotate(record, root_path, past=_ledger(record, folder)[1])


def require_apart(gallery: Gallery, folder: Path) -> None:
    """Refuse to publish inside the gallery, or around it."""
    private = gallery.folder.resolve()
    if private.is_relative_to(folder) or folder.is_relative_to(private):
        raise GaitwatchError(
            f"{folder}: publish to a folder apart from the gallery, which holds the keys"
        )


def catch_up(host: Host, record: HostRecord, folder: Path) -> int:
    """Relearn from the ledger what a restored backup has forgotten. Returns the latest serial."""
    ledger, _ = _ledger(record, folder)
    published = []
    if ledger.removals:
        content = keys.unsealed(record.ledger_key, ledger.removals, "ledger")
        published = REMOVALS.validate_json(content)
    known = host.gallery.history.removed_keys()
    if forgotten := [each for each in published if each.key not in known]:
        for removal in forgotten:
            host.gallery.history.mark_removed(removal)
        host.gallery.tidy()
    record.revoke([key_id for key_id in ledger.revoked if key_id not in record.replaced])
    return ledger.serial


def publish(host: Host, record: HostRecord, folder: Path) -> list[Published]:
    """Write the ledger, and then each site's bundle. Call while the host is changing."""
    if not clock.is_plausible():
        raise GaitwatchError("this machine's clock is not set, and the boxes go by it")
    require_apart(host.gallery, folder)
    if _ledger(record, folder)[1] > record.signer.generation:  # restored from before that
        rotate(host, record, folder)
    _make_public(folder)
    erase_partials(folder)
    # From the clock, so that it goes on rising even if the published files are lost.
    serial = max(catch_up(host, record, folder) + 1, int(1000 * time.time()))
    with host.gallery.reading() as manifest:
        built_s = time.time()
        removals = host.gallery.history.removals()
        unnamed = barred([manifest])
        for site, members in record.sites.items():
            ours = {name: each for name, each in manifest.people.items() if _belongs(each, site)}
            present = {each.key for name, each in ours.items() if name not in unnamed}
            for each in ours.values():  # a box may have enrolled them, and must hear of a removal
                members.setdefault(each.key, NEVER_SENT)
            members |= {key: built_s for key, left_s in members.items() if left_s is None}
            members |= dict.fromkeys(present)  # all but these have now left
        host.save(record)
        recipient = keys.receiving_key(record.ledger_key)
        sealed = keys.sealed_for(recipient, REMOVALS.dump_json(removals), "ledger")
        ledger = Ledger(
            release=RELEASE,
            serial=serial,
            removals=sealed,
            revoked=[*record.revoked, *record.replaced],
        )
        try:
            write_atomically(folder / "ledger.json", record.signed(ledger, "ledger"), PUBLIC_FILE)
            passes = Salvage(host.gallery, record, folder)
            state = state_of(host.gallery, manifest, record)
            sites = [_Site(passes, record, folder / site) for site in record.sites]
            return [site.write(manifest, removals, serial, built_s, state) for site in sites]
        except OSError as error:  # or the gallery would get the blame
            raise GaitwatchError(f"{folder}: cannot publish there: {error.strerror}") from None


def _belongs(person: PersonRecord, site: str) -> bool:
    return site == EVERYONE or site in person.sites


def _make_public(folder: Path) -> None:
    if not folder.is_dir():
        folder.mkdir(parents=True)
        folder.chmod(PUBLIC_FOLDER)  # whatever the umask: the web server is another user
        give_to_folder_owner(folder)


class _Site:
    """Writes one site's bundle, once."""

    def __init__(self, passes: Salvage, record: HostRecord, folder: Path) -> None:
        self._passes = passes
        self._record = record
        self._name = folder.name
        self._head_path = folder / "head.json"
        self._blobs = folder / "blobs"
        self._sizes: dict[str, int] = {}  # of the files in use
        self._damaged = 0

    def write(
        self, manifest: Manifest, removals: list[Removal], serial: int, built_s: float, state: str
    ) -> Published:
        _make_public(self._head_path.parent)
        _make_public(self._blobs)
        unnamed = barred([manifest])
        people = {
            each.key: self._entry(person, each)
            for person, each in sorted(manifest.people.items())
            if each.passes and _belongs(each, self._name) and person not in unnamed
        }
        members = self._record.sites[self._name]
        # An id can be guessed from its hash, so a named site gets only its own people's removals.
        ours = [each for each in removals if self._name == EVERYONE or each.key in members]
        listing = Listing(
            people=people,
            removals=ours,
            calibrations=manifest.calibrations,
            terms=self._terms(manifest, unnamed),
        )
        content = listing.model_dump_json().encode()
        boxes = self._record.boxes_of(self._name)
        key_ids = sorted(box.public.id for box in boxes.values())
        readers = " ".join([*key_ids, "-", *self._record.revoked])
        of_gallery = self._derive("fingerprint", content + readers.encode())
        of_settings = self._settings_mark(boxes)
        fingerprint = f"{of_gallery} {of_settings}".rstrip()
        old = self._old_head()
        if (
            old
            and old.fingerprint == fingerprint
            and all(map(self._keep, (old.listing, old.keyring)))
        ):
            is_changed = False
            version = old.version
            files = old.listing, old.keyring
        else:
            is_changed = True
            version = max(manifest.version, old.version + 1 if old else 1)
            if old and old.fingerprint != fingerprint and old.fingerprint.startswith(of_gallery):
                version = old.version  # only settings are new, so no box builds its index again
            files = self._put_listing(self._with_settings(listing, boxes), boxes.values())
        head = Head(
            release=RELEASE,
            site=self._name,
            serial=serial,
            signed_s=time.time(),
            built_s=built_s,
            version=version,
            size=sum(self._sizes.values()),
            fingerprint=fingerprint,
            listing=files[0],
            keyring=files[1],
        )
        write_atomically(self._head_path, self._record.signed(head, "head"), PUBLIC_FILE)
        self._erase_unused()
        return Published(
            self._name,
            version,
            len(people),
            list(boxes),
            is_changed,
            self._damaged,
            state,
            of_settings,
        )

    def _terms(self, manifest: Manifest, unnamed: Container[str]) -> Terms | None:
        """Of someone who never agreed, and so was never sent, not even a hash is published."""
        terms = Terms(requires_consent=manifest.requires_consent, salt=self._derive("salt", b""))
        members = self._record.sites[self._name]
        for person, each in sorted(manifest.people.items()):
            is_known = each.suspended or members.get(each.key) != NEVER_SENT
            if person in unnamed and _belongs(each, self._name) and is_known:
                for name in (person, *each.former_ids):
                    if name == person or name not in manifest.people:
                        terms.barred[terms.hash_of(name)] = each.key
        return terms if terms.requires_consent or terms.barred else None

    def _settings_mark(self, boxes: Iterable[str]) -> str:
        scopes = Scope("site", self._name), *(Scope("box", name) for name in boxes)
        given = [f"{scope} {each}" for scope in scopes for each in self._record.layer(scope)]
        return self._derive("settings", "\n".join(given).encode()) if given else ""

    def _with_settings(self, listing: Listing, boxes: Mapping[str, BoxRecord]) -> bytes:
        """A box's are sealed for it, so that a stolen one does not tell where another is blind."""
        sealed = {
            box.public.id: keys.sealed_for(box.public.receives, layer.encode(), "settings")
            for name, box in boxes.items()
            for layer in self._record.layer(Scope("box", name))
        }
        update = {"settings": self._record.layer(Scope("site", self._name)), "box_settings": sealed}
        return listing.model_copy(update=update).model_dump_json().encode()

    def _put_listing(
        self, content: bytes, boxes: Iterable[BoxRecord]
    ) -> tuple[BundleFile, BundleFile]:
        """The listing under a new key, and the keyring that gives that key to these boxes."""
        key = keys.new_key()
        sealed = {
            box.public.id: keys.sealed_for(box.public.receives, key.encode(), "key")
            for box in boxes
        }
        keyring = Keyring(boxes=sealed, revoked=self._record.revoked)
        listing = self._put(keys.encrypted(zlib.compress(content), key))
        return listing, self._put(keyring.model_dump_json().encode())

    def _erase_unused(self) -> None:
        erase_partials(self._head_path.parent)
        erase_partials(self._blobs)
        for path in self._blobs.iterdir():
            if path.name not in self._sizes and re.fullmatch(DIGEST_PATTERN, path.name):
                path.unlink()

    def _entry(self, person: str, record: PersonRecord) -> Entry:
        files = {}
        for stored in record.passes:
            if content := self._passes.content(stored.sha256, person, record.key):
                files[stored.sha256] = self._lock(content, record)
            else:  # it stays in the record, so that the boxes keep their own copies
                self._damaged += 1
        host_only: dict[str, object] = {"sites": [], "consent": None, "consent_date": None}
        dossier = Dossier(person=person, record=record.model_copy(update=host_only), files=files)
        file = self._lock(dossier.model_dump_json().encode(), record)
        return Entry(**file.model_dump(), mark=dossier.mark)

    def _lock(self, content: bytes, owner: PersonRecord) -> Locked:
        """The key follows the content, so the unchanged is not fetched again.

        And an old key opens nothing new.

        """
        key = self._derive(owner.key, content)
        return Locked(**self._put(keys.encrypted(content, key)).model_dump(), key=key)

    def _derive(self, label: str, content: bytes) -> str:
        return self._record.derived(self._name, label, digest_of(content))

    def _put(self, content: bytes) -> BundleFile:
        blob = BundleFile(sha256=digest_of(content), size=len(content))
        if not self._keep(blob):
            write_atomically(self._blobs / blob.sha256, content, PUBLIC_FILE)
            self._sizes[blob.sha256] = blob.size
        return blob

    def _keep(self, blob: BundleFile) -> bool:
        """Marks it as in use, if it is there and whole."""
        path = self._blobs / blob.sha256
        is_whole = path.exists() and digest_of(path.read_bytes()) == blob.sha256
        if is_whole:
            self._sizes[blob.sha256] = blob.size
        return is_whole

    def _old_head(self) -> Head | None:
        with suppress(FileNotFoundError, SyncError):
            body, _ = keys.from_host(self._head_path.read_bytes(), "head", self._record.root)
            return keys.parsed(Head, body, "the head")
        return None
