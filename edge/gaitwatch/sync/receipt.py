"""What the last publishing that ran to its end covered. By it, any command sees that a killed one left work undone."""

from contextlib import suppress

from pydantic import ValidationError

from gaitwatch.gallery.records import Manifest, digest_of
from gaitwatch.gallery.store import Gallery
from gaitwatch.sync.host import Host, HostRecord
from gaitwatch.sync.keys import Wire
from gaitwatch.system.files import locked, write_atomically


class Receipt(Wire):
    """A missing or damaged one only costs one more publishing."""

    state: str = ""  # see `state_of`
    news: dict[str, str] = {}  # by box: what it was last nudged to fetch

    @classmethod
    def of(cls, host: Host) -> "Receipt":
        with suppress(OSError, ValidationError):
            return cls.model_validate_json(host.receipt_path.read_bytes())
        return cls()

    def save(self, host: Host) -> None:
        with locked(host.receipt_path.parent):
            if self != Receipt.of(host):
                write_atomically(host.receipt_path, self.model_dump_json().encode())


def state_of(gallery: Gallery, manifest: Manifest, record: HostRecord) -> str:
    """A hash of all that the published files are made from. Call while reading the gallery."""
    removed = sorted(gallery.history.removed_keys())
    return digest_of(
        "\n".join([manifest.model_dump_json(), record.model_dump_json(), *removed]).encode()
    )


def is_published(host: Host) -> bool:
    """Whether the gallery, as it is now, has been published and the boxes told."""
    with host.gallery.reading() as manifest:
        return state_of(host.gallery, manifest, host.read()) == Receipt.of(host).state
