"""What a box must not forget about its host, even if it keeps the gallery in RAM."""

from contextlib import suppress
from pathlib import Path

from gaitwatch.sync.bundle import Head
from gaitwatch.sync.keys import SyncError, Wire
from gaitwatch.system.checksums import checked_json, with_checksum
from gaitwatch.system.files import write_atomically

COPIES = "sync.json", "sync.spare.json"  # without either, an old bundle could undo a removal


class Loss(Wire):
    """Both copies were lost. Until the next sync, a bundle must show another way that it is new."""

    noticed_s: float
    version: int | None  # of the gallery that the box still held

    def allows(self, head: Head) -> bool:
        """Whether it was signed since the loss, or is no older than the gallery that was held."""
        if head.signed_s > self.noticed_s:
            return True
        return self.version is not None and head.version >= self.version


class Memory(Wire):
    """The newest bundle that a box has seen, and whose keys were removed. It names no one."""

    trust: str  # the host's key and the site
    generation: int = 0
    serial: int = 0
    signed_s: float = 0
    built_s: float = 0
    removed: set[str] = set()
    revoked_key: str | None = None
    loss: Loss | None = None

    def require_current(self, head: Head, generation: int) -> None:
        """Refuse a head that may be a replay of an older one."""
        if generation < self.generation:
            remedy = "on a restored host, run `gallery rotate-keys`"
            raise SyncError(f"the bundle is signed with an older key; {remedy}")
        if generation == self.generation and head.serial < self.serial:
            raise SyncError("the bundle is older than one that this box has seen")
        if self.loss and not self.loss.allows(head):
            remedy = "run `gallery publish` on the host"
            raise SyncError(f"sync.json was lost, and this bundle may be an older one; {remedy}")

    def save(self, state: Path) -> None:
        """Write both copies, one after the other."""
        for name in COPIES:
            write_atomically(state / name, with_checksum(self.model_dump_json()))


def recall(state: Path) -> list[Memory]:
    """The copies that are whole, the newest first."""
    copies = []
    for name in COPIES:
        with suppress(OSError, ValueError):
            document = checked_json((state / name).read_bytes())
            copies.append(Memory.model_validate(document, extra="forbid"))
    return copies


def was_saved(state: Path) -> bool:
    """Whether either copy is there, whole or not."""
    return any((state / name).exists() for name in COPIES)
