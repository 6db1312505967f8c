"""The published files, as docs/bundle.md describes them."""

from typing import Annotated

from pydantic import Field

from gaitwatch.gallery.records import (
    NAME_PATTERN,
    Calibrations,
    Digest,
    Key,
    PersonRecord,
    Removal,
    Terms,
    digest_of,
)
from gaitwatch.sync.keys import KeyText, SyncError, Wire, parsed

FORMAT = OLDEST_FORMAT = 1  # what this release writes, and the oldest that it reads
EVERYONE = "all"  # the site that holds the whole gallery
MAX_HEAD_BYTES = 1 << 16
MAX_FILE_BYTES = 16 << 20
MAX_LISTING_BYTES = 32 << 20  # unpacked

Name = Annotated[str, Field(pattern=f"^{NAME_PATTERN}$")]
Layers = tuple[str, ...]  # of settings, each in JSON; a later one wins


class BundleFile(Wire):
    """A published file, which is named by its digest."""

    sha256: Digest
    size: int = Field(ge=0)


class Locked(BundleFile):
    """An encrypted file, with its key."""

    key: KeyText


class Versioned(Wire):
    """The start of every document that is read first. It keeps this form in all formats."""

    format: int = FORMAT
    release: str

    @staticmethod
    def require_known(body: str, what: str, writer: str, reader: str) -> None:
        """Refuse a format that this release cannot read, and say who must upgrade."""
        found = parsed(Versioned, body, what)
        if not OLDEST_FORMAT <= found.format <= FORMAT:
            older = reader if found.format > FORMAT else writer
            raise SyncError(
                f"{what} has format {found.format}, from gaitwatch {found.release}: upgrade {older}"
            )


class Head(Versioned):
    """The freshness record. It is signed again even when nothing has changed."""

    site: Name
    serial: int
    signed_s: float
    built_s: float  # every removal before this is in the listing
    version: int
    size: int  # of all the site's files
    fingerprint: str  # tells the host whether anything has changed
    listing: BundleFile
    keyring: BundleFile


class Keyring(Wire):
    """Which boxes may open the listing, and which are revoked."""

    boxes: dict[str, str]  # by the id of a box's key: the listing's key, sealed for it
    revoked: list[str]


class Entry(Locked):
    """Where one person's dossier is."""

    mark: str  # see Dossier.mark


class Listing(Wire):
    """A site's people, by key, with its removals, calibrations and settings."""

    people: dict[Key, Entry]
    removals: list[Removal]
    calibrations: Calibrations = {}
    terms: Terms | None = Field(default=None, exclude_if=lambda terms: terms is None)
    # Settings are text here, so that none, of whatever release, can keep a removal from being read.
    settings: Layers = Field(default=(), exclude_if=lambda layers: not layers)
    # By the id of a box's key, and sealed for it.
    box_settings: dict[str, str] = Field(default={}, exclude_if=lambda boxes: not boxes)


class Dossier(Wire):
    """One person's record, and where their passes are."""

    person: str
    record: PersonRecord
    files: dict[Digest, Locked] = {}  # by the digest of each pass

    @property
    def mark(self) -> str:
        """Tells a box that it has this already."""
        return digest_of(self.model_dump_json(exclude={"files"}).encode())[:32]


class Ledger(Versioned):
    """What a host restored from a backup must not forget. Only random keys are in the clear."""

    serial: int
    removals: str | None  # sealed for the host
    revoked: list[str]
