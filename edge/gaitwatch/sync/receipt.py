"""What the last finished publishing covered, which shows if a killed one left work undone."""

from contextlib import suppress

from pydantic import ValidationError

from gaitwatch.gallery.records import Manifest, digest_of
from gaitwatch.gallery.store import Gallery
from gaitwatch.sync.host import Host, HostRecord
from gaitwatch.sync.keys import Wire
from gaitwatch.system.files import locked, write_atomically


class Receipt(Wire):
    """The content of `receipt.json`. A missing or damaged one only costs one more publishing."""

    state: str = ""  # see `state_of`
    news: dict[str, str] = {}  # by box: what it was last nudged to fetch

    @classmethod
    def of(cls, host: Host) -> "Receipt":
        """The host's receipt, or an empty one."""
        with suppress(OSError, ValidationError):
            return cls.model_validate_json(host.receipt_path.read_bytes())
        return cls()

    def save(self, host: Host) -> None:
        """Write it, if it has changed."""
        with locked(host.receipt_path.parent):
            if self != Receipt.of(host):
                write_atomically(host.receipt_path, self.model_dump_json().encode())


def state_of(gallery: Gallery, manifest: Manifest, record: HostRecord) -> str:
    """A hash of all that the published files are made from. Call while reading the gallery."""
    removed = sorted(gallery.history.removed_keys())
    parts = [manifest.model_dump_json(), record.model_dump_json(), *removed]
    return digest_of("\n".join(parts).encode())


def is_published(host: Host) -> bool:
    """Whether the gallery, as it is now, has been published and the boxes told."""
    with host.gallery.reading() as manifest:
        return state_of(host.gallery, manifest, host.read()) == Receipt.of(host).state
