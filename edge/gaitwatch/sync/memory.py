"""What a box must not forget about its host, even if it keeps the gallery in RAM."""

from contextlib import suppress
from pathlib import Path

from gaitwatch.sync.keys import Wire
from gaitwatch.system.checksums import checked_json, with_checksum
from gaitwatch.system.files import write_atomically

COPIES = "sync.json", "sync.spare.json"  # without either, an old bundle could undo a removal


class Loss(Wire):
    """Both copies were lost. Until the next sync, a bundle must show another way that it is new."""

    noticed_s: float
    version: int | None  # of the gallery that the box still held

    def allows(self, version: int, signed_s: float) -> bool:
        return signed_s > self.noticed_s or (self.version is not None and version >= self.version)


class Memory(Wire):
    """It names no one."""

    trust: str
    generation: int = 0
    serial: int = 0
    signed_s: float = 0
    built_s: float = 0
    removed: set[str] = set()
    revoked_key: str | None = None
    loss: Loss | None = None

    def save(self, state: Path) -> None:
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
    return any((state / name).exists() for name in COPIES)
