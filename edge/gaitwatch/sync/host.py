"""The host's own records: its keys, its boxes, and where it publishes. They live in the gallery's folder."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from gaitwatch.gallery.history import LogEntry
from gaitwatch.gallery.records import Record
from gaitwatch.gallery.store import Gallery
from gaitwatch.sync import keys
from gaitwatch.sync.keys import (
    BoxKey,
    BoxPublic,
    Certificate,
    HostSigned,
    KeyText,
    Signed,
    new_key,
    verifying_key,
)
from gaitwatch.system.files import (
    erase_partials,
    locked,
    make_private_subfolder,
    read_text,
    write_atomically,
)
from gaitwatch.types import GaitwatchError

REMEDY = (
    "restore that one file from a backup, and run `gallery publish`. With no backup, delete it and the published "
    "files, run `gallery publish --out DIR`, and then `gallery provision BOX --replace` for each box"
)


class BoxRecord(Record):
    site: str
    public: BoxPublic
    added_s: float
    revoked_s: float | None = None
    earlier_sites: list[str] = []


class Outlet(Record):
    folder: Path
    gallery: Path  # a copy of the gallery, made to look at, must not publish here unasked
    url: str | None = None
    mqtt: dict[str, Any] = {}


class Signer(Record):
    generation: int
    key: KeyText
    certificate: Signed
    secret: KeyText  # from which the key of each published file is derived


class HostRecord(Record):
    root: str  # public
    signer: Signer
    ledger_key: KeyText = Field(
        default_factory=new_key
    )  # never rotated, so that any backup can read the ledger
    outlet: Outlet | None = None
    boxes: dict[str, BoxRecord] = {}
    revoked: list[str] = []  # ids of boxes' keys
    replaced: list[str] = []  # likewise; those boxes keep their gallery until they get the new key
    # For each site, the key of everyone who was ever published there, and when they were left out again.
    sites: dict[str, dict[str, float | None]] = {}

    def signed(self, document: BaseModel, purpose: str) -> bytes:
        signed = Signed.of(document, purpose, self.signer.key)
        return (
            HostSigned(**signed.model_dump(), certificate=self.signer.certificate)
            .model_dump_json()
            .encode()
        )

    def derived(self, site: str, label: str, digest: str) -> str:
        """The key of the published file that has this digest in the clear."""
        return keys.derived(self.signer.secret, f"{site} {label} {digest}")

    def can_sign(self) -> bool:
        """Whether boxes would accept its signatures."""
        certified = Certificate(
            generation=self.signer.generation, key=verifying_key(self.signer.key)
        )
        with suppress(keys.SyncError):
            body = self.signer.certificate.checked("certificate", self.root)
            return keys.parsed(Certificate, body, "the certificate") == certified
        return False

    def boxes_of(self, site: str) -> dict[str, BoxRecord]:
        return {
            name: box
            for name, box in self.boxes.items()
            if box.site == site and box.revoked_s is None
        }

    def box(self, name: str) -> BoxRecord:
        if name not in self.boxes:
            raise GaitwatchError(f"there is no box named {name!r}; `gaitwatch fleet` lists them")
        return self.boxes[name]

    def add_box(self, name: str, site: str, key: str) -> None:
        """A box that is known already loses its old key."""
        old = self.boxes.get(name)
        self.replaced += [old.public.id] if old and old.public.id not in self.revoked else []
        self.boxes[name] = box = BoxRecord(
            site=site, public=BoxKey.parse(key).public, added_s=time.time()
        )
        if old:
            box.added_s, box.earlier_sites = (
                old.added_s,
                sorted({*old.earlier_sites, old.site} - {site}),
            )
        self.sites.setdefault(site, {})

    def revoke(self, key_ids: list[str]) -> None:
        self.revoked = sorted({*self.revoked, *key_ids})
        for box in self.boxes.values():
            if box.revoked_s is None and box.public.id in key_ids:
                box.revoked_s = time.time()

    def held_by(self, name: str) -> set[str]:
        """The keys of everyone whom that box could fetch, at any time."""
        box = self.box(name)
        sites = (self.sites.get(site, {}) for site in (box.site, *box.earlier_sites))
        return {
            key
            for site in sites
            for key, left_s in site.items()
            if left_s is None or left_s >= box.added_s
        }


class Host:
    def __init__(self, gallery: Gallery) -> None:
        self.gallery = gallery
        self._folder = gallery.folder / "host"
        self.record_path, self.root_path = self._folder / "host.json", self._folder / "root.key"
        self.receipt_path = self._folder / "receipt.json"

    @property
    def exists(self) -> bool:
        return self.record_path.exists()

    @property
    def was_published(self) -> bool:
        """Also true if the record has been lost since."""
        return self.exists or self.root_path.exists() or self.receipt_path.exists()

    def read(self) -> HostRecord:
        if not self.exists:
            if self.was_published:
                raise GaitwatchError(f"{self.record_path}: it is missing; {REMEDY}")
            raise GaitwatchError(
                f"{self.gallery.folder}: this gallery was never published; see `gallery publish`"
            )
        with suppress(ValidationError):
            record = HostRecord.model_validate_json(self.record_path.read_bytes())
            if record.can_sign():
                return record
        raise GaitwatchError(
            f"{self.record_path}: it is damaged, or from a later release; {REMEDY}"
        )

    @contextmanager
    def changing(self) -> Iterator[HostRecord]:
        """Makes the host's keys the first time."""
        with self.gallery.changing():
            make_private_subfolder(self._folder)
        with locked(self._folder):
            erase_partials(self._folder)
            if not self.exists:
                if not self.root_path.exists():
                    write_atomically(self.root_path, new_key().encode())
                root = self._root_key(self.root_path)
                self.save(HostRecord(root=verifying_key(root), signer=_signer(root, 0)))
            yield (record := self.read())
            self.save(record)

    def save(self, record: HostRecord) -> None:
        """Call while changing, before anything that relies on the change is published."""
        content = record.model_dump_json(indent=1).encode()
        if not self.exists or content != self.record_path.read_bytes():
            write_atomically(self.record_path, content)

    def rotate(self, record: HostRecord, root_path: Path | None = None, past: int = 0) -> None:
        path = root_path or self.root_path
        if not path.exists():
            raise GaitwatchError(
                f"{path}: the root key is not there; run `gallery rotate-keys --root-key FILE`"
            )
        if verifying_key(root := self._root_key(path)) != record.root:
            raise GaitwatchError(f"{path}: this is another host's root key")
        record.signer = _signer(root, max(past, record.signer.generation))
        self.note("keys rotated")

    def note(self, what: str) -> None:
        self.gallery.history.note(LogEntry(what=what))

    @staticmethod
    def _root_key(path: Path) -> str:
        if not re.fullmatch("[A-Za-z0-9+/]{43}=", key := read_text(path, "the root key").strip()):
            raise GaitwatchError(f"{path}: this is not a root key")
        return key


def _signer(root: str, past: int) -> Signer:
    # From the clock, so that a host restored from a backup never reuses a generation.
    generation, key = max(past + 1, int(1000 * time.time())), new_key()
    certificate = Signed.of(
        Certificate(generation=generation, key=verifying_key(key)), "certificate", root
    )
    return Signer(generation=generation, key=key, certificate=certificate, secret=new_key())
