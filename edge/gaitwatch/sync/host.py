"""The host's keys, its boxes and where it publishes, which are kept in the gallery's folder."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

import tomli
from pydantic import BaseModel, Field, ValidationError

from gaitwatch.gallery.history import LogEntry
from gaitwatch.gallery.records import Record
from gaitwatch.gallery.store import Gallery
from gaitwatch.sync import keys
from gaitwatch.sync.bundle import Layers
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
from gaitwatch.system.settings import suggestion
from gaitwatch.types import GaitwatchError

REMEDY = (
    "restore that one file from a backup, and run `gallery publish`. With no backup, delete it and "
    "the published files, run `gallery publish --out DIR`, and then "
    "`gallery provision BOX --replace` for each box"
)


class Scope(NamedTuple):
    """Whom some settings are for."""

    kind: Literal["site", "box"]
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


class BoxRecord(Record):
    """One provisioned box."""

    site: str
    public: BoxPublic
    added_s: float
    revoked_s: float | None = None
    earlier_sites: list[str] = []


class Outlet(Record):
    """Where the host publishes, and how boxes hear of it."""

    folder: Path
    gallery: Path  # a copy of the gallery, made to look at, must not publish here unasked
    url: str | None = None
    mqtt: dict[str, Any] = {}


class Signer(Record):
    """The keys that a rotation replaces."""

    generation: int
    key: KeyText
    certificate: Signed
    secret: KeyText  # from which the key of each published file is derived


class HostRecord(Record):
    """The content of `host.json`."""

    root: str  # public
    signer: Signer
    # Never rotated, so that any backup can read the ledger.
    ledger_key: KeyText = Field(default_factory=new_key)
    outlet: Outlet | None = None
    boxes: dict[str, BoxRecord] = {}
    revoked: list[str] = []  # ids of boxes' keys
    replaced: list[str] = []  # likewise; those boxes keep their gallery until they get the new key
    # For each site, the key of everyone ever published there, and when they were left out again.
    sites: dict[str, dict[str, float | None]] = {}
    # By scope: the TOML, as the operator wrote it.
    settings: dict[str, str] = Field(default={}, exclude_if=lambda settings: not settings)

    def signed(self, document: BaseModel, purpose: str) -> bytes:
        """A document with its signature, and the certificate for that."""
        signed = Signed.of(document, purpose, self.signer.key)
        certified = HostSigned(**signed.model_dump(), certificate=self.signer.certificate)
        return certified.model_dump_json().encode()

    def derived(self, site: str, label: str, digest: str) -> str:
        """The key of the published file that has this digest in the clear."""
        return keys.derived(self.signer.secret, f"{site} {label} {digest}")

    def can_sign(self) -> bool:
        """Whether boxes would accept its signatures."""
        certified = Certificate.of(self.signer.generation, self.signer.key)
        with suppress(keys.SyncError):
            body = self.signer.certificate.checked("certificate", self.root)
            return keys.parsed(Certificate, body, "the certificate") == certified
        return False

    def boxes_of(self, site: str) -> dict[str, BoxRecord]:
        """A site's boxes, less the revoked."""
        return {
            name: box
            for name, box in self.boxes.items()
            if box.site == site and box.revoked_s is None
        }

    def box(self, name: str) -> BoxRecord:
        """The box with this name, which must exist."""
        if name not in self.boxes:
            raise GaitwatchError(f"there is no box named {name!r}; `gaitwatch fleet` lists them")
        return self.boxes[name]

    def settings_of(self, scope: Scope) -> str:
        """What is set for a site or a box, which must exist."""
        if scope.kind == "box":
            self.box(scope.name)
        elif scope.name not in self.sites:
            hint = suggestion(scope.name, self.sites) or "; provision a box in it first"
            raise GaitwatchError(f"there is no site named {scope.name!r}{hint}")
        return self.settings.get(str(scope), "")

    def set_settings(self, scope: Scope, text: str) -> None:
        """Replace what is set for it. An empty text clears that."""
        if self.settings_of(scope):
            del self.settings[str(scope)]
        if text:
            self.settings[str(scope)] = text

    def layer(self, scope: Scope) -> Layers:
        """Its settings as they travel, with no comments; or nothing."""
        text = self.settings.get(str(scope))
        try:
            return (json.dumps(tomli.loads(text), default=str),) if text else ()
        except tomli.TOMLDecodeError:  # boxes refuse this and say so, and removals still go out
            return ("damaged",)

    def add_box(self, name: str, site: str, key: str) -> None:
        """Add a box. One that is known already loses its old key."""
        old = self.boxes.get(name)
        box = BoxRecord(site=site, public=BoxKey.parse(key).public, added_s=time.time())
        if old:
            if old.public.id not in self.revoked:
                self.replaced.append(old.public.id)
            box.added_s = old.added_s
            box.earlier_sites = sorted({*old.earlier_sites, old.site} - {site})
        self.boxes[name] = box
        self.sites.setdefault(site, {})

    def revoke(self, key_ids: list[str]) -> None:
        """Shut out the boxes that have these keys."""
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
    """Reads and changes the `HostRecord` of a gallery."""

    def __init__(self, gallery: Gallery) -> None:
        self.gallery = gallery
        self._folder = gallery.folder / "host"
        self.record_path = self._folder / "host.json"
        self.root_path = self._folder / "root.key"
        self.receipt_path = self._folder / "receipt.json"

    @property
    def exists(self) -> bool:
        """Whether the record is there."""
        return self.record_path.exists()

    @property
    def was_published(self) -> bool:
        """Whether there is a record, or was one that has been lost."""
        return self.exists or self.root_path.exists() or self.receipt_path.exists()

    def read(self) -> HostRecord:
        """The record, checked to be one that can sign."""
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
        """Alter the record in the block. The first time, this makes the host's keys."""
        with self.gallery.changing():
            make_private_subfolder(self._folder)
        with locked(self._folder):
            erase_partials(self._folder)
            if not self.exists:
                if not self.root_path.exists():
                    write_atomically(self.root_path, new_key().encode())
                root = _root_key(self.root_path)
                self.save(HostRecord(root=verifying_key(root), signer=_signer(root, 0)))
            record = self.read()
            yield record
            self.save(record)

    def save(self, record: HostRecord) -> None:
        """Write the record. Call while changing, before publishing what relies on it."""
        content = record.model_dump_json(indent=1).encode()
        if not self.exists or content != self.record_path.read_bytes():
            write_atomically(self.record_path, content)

    def rotate(self, record: HostRecord, root_path: Path | None = None, past: int = 0) -> None:
        """Give the record a new signer, of a generation later than `past`."""
        path = root_path or self.root_path
        if not path.exists():
            raise GaitwatchError(
                f"{path}: the root key is not there; run `gallery rotate-keys --root-key FILE`"
            )
        root = _root_key(path)
        if verifying_key(root) != record.root:
            raise GaitwatchError(f"{path}: this is another host's root key")
        record.signer = _signer(root, max(past, record.signer.generation))
        self.note("keys rotated")

    def note(self, what: str) -> None:
        """Add a line to the gallery's log."""
        self.gallery.history.note(LogEntry(what=what))


def _root_key(path: Path) -> str:
    key = read_text(path, "the root key").strip()
    if not re.fullmatch(keys.KEY_TEXT_PATTERN, key):
        raise GaitwatchError(f"{path}: this is not a root key")
    return key


def _signer(root: str, past: int) -> Signer:
    # From the clock, so that a host restored from a backup never reuses a generation.
    generation = max(past + 1, int(1000 * time.time()))
    key = new_key()
    certificate = Signed.of(Certificate.of(generation, key), "certificate", root)
    return Signer(generation=generation, key=key, certificate=certificate, secret=new_key())
