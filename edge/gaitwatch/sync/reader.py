"""Verify and decrypt the files of a bundle, on a box."""

import zlib

from gaitwatch.gallery.records import digest_of
from gaitwatch.sync import keys
from gaitwatch.sync.bundle import (
    MAX_LISTING_BYTES,
    BundleFile,
    Dossier,
    Entry,
    Head,
    Keyring,
    Layers,
    Listing,
    Locked,
    Versioned,
)
from gaitwatch.sync.fetching import Fetcher
from gaitwatch.sync.keys import BoxKey, SyncError
from gaitwatch.sync.settings import SyncSettings


class CancelledError(Exception):
    """The reader was cancelled while it was fetching."""


class BundleReader:
    """Gives the parts of a site's bundle, each vouched for by the one before. It stores nothing."""

    def __init__(self, settings: SyncSettings, key: BoxKey) -> None:
        self.fetcher = Fetcher(settings.url, settings.site, settings.ca_file)
        self.is_cancelled = False
        self._settings = settings
        self._key = key

    def cancel(self) -> None:
        """From another thread: make this fetch and every later one raise CancelledError."""
        self.is_cancelled = True

    def head(self) -> tuple[Head, int]:
        """The head, and the generation of the key that signed it."""
        body, generation = keys.from_host(self._fetch(None), "head", self._settings.host_key)
        Versioned.require_known(body, "the bundle", "the host", "this box")
        head = keys.parsed(Head, body, "the head")
        site = self._settings.site
        if head.site != site:
            raise SyncError(f"the bundle is for the site {head.site}, not for {site}")
        return head, generation

    def keyring(self, head: Head) -> Keyring:
        """Which boxes may open the listing, and which are revoked."""
        return keys.parsed(Keyring, self._fetch(head.keyring), "the keyring")

    def listing(self, head: Head, keyring: Keyring) -> Listing:
        """Who is in the bundle, and who was removed."""
        sealed = keyring.boxes.get(self._key.public.id)
        if sealed is None:
            remedy = "give it the files from `gallery provision`"
            raise SyncError(f"the bundle has no key for this box; {remedy}")
        key = keys.unsealed(self._key.opens, sealed, "key").decode()
        packed = keys.decrypted(self._fetch(head.listing), key)
        unpacker = zlib.decompressobj()
        text = unpacker.decompress(packed, MAX_LISTING_BYTES)
        if not unpacker.eof:
            raise SyncError("the bundle is oversized: its listing is too long")
        return keys.parsed(Listing, text, "the listing")

    def settings(self, listing: Listing) -> Layers:
        """The site's settings, and then this box's."""
        sealed = listing.box_settings.get(self._key.public.id)
        if sealed is None:
            return listing.settings
        return *listing.settings, keys.unsealed(self._key.opens, sealed, "settings").decode()

    def dossier(self, entry: Entry) -> Dossier:
        """One listed person's record."""
        return keys.parsed(Dossier, self._unlock(entry), "a person's record")

    def content(self, dossier: Dossier, digest: str) -> bytes:
        """The file of one of their passes."""
        if file := dossier.files.get(digest):
            content = self._unlock(file)
            if digest_of(content) == digest:
                return content
        raise SyncError("a pass in the bundle is not the one that its record names")

    def _unlock(self, file: Locked) -> bytes:
        return keys.decrypted(self._fetch(file), file.key)

    def _fetch(self, blob: BundleFile | None) -> bytes:
        """A file of the bundle, or else its head."""
        content = self.fetcher.blob(blob) if blob else self.fetcher.head()
        if self.is_cancelled:
            raise CancelledError
        return content
