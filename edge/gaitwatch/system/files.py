"""Read small files, and write any so that no crash or other process sees half of one."""

import fcntl
import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile

from gaitwatch.types import GaitwatchError

MAX_TEXT_KIB = 256
PARTIAL_SUFFIX = ".partial"
SERVICE_RUNTIME = Path("/run/gaitwatch")


def read_text(path: Path, what: str) -> str:
    """A small file that a person wrote."""
    try:
        with path.open("rb") as file:
            content = file.read(1024 * MAX_TEXT_KIB + 1)
        if len(content) > 1024 * MAX_TEXT_KIB:
            raise GaitwatchError(f"{path}: {what} may be {MAX_TEXT_KIB} KiB at most")
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise GaitwatchError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise GaitwatchError(f"{path}: cannot read {what}: {error.strerror}") from None


@contextmanager
def opened(folder: Path) -> Iterator[int]:
    """A folder's descriptor, for locking or syncing it."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def locked(folder: Path, *, shared: bool = False, wait: bool = True) -> Iterator[None]:
    """Lock the folder itself, which needs no write access and ends when the process dies."""
    with opened(folder) as descriptor:
        operation = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        if not wait:
            operation |= fcntl.LOCK_NB
        fcntl.flock(descriptor, operation)
        yield


def give_to_folder_owner(path: Path) -> None:
    """What root makes in someone's folder must stay theirs to read and to erase."""
    if os.geteuid() == 0:
        folder = path.parent.stat()
        os.chown(path, folder.st_uid, folder.st_gid, follow_symlinks=False)


def make_private_subfolder(path: Path) -> None:
    """Make a folder, if need be, that only its parent's owner can read."""
    path.mkdir(0o700, exist_ok=True)
    give_to_folder_owner(path)


def runtime_folder(state: Path, *, create: bool) -> Path:
    """A private folder in RAM. One state folder always gets the same, so a crash leaves no copy."""
    name = f"gaitwatch-{hashlib.sha256(os.fsencode(state.resolve())).hexdigest()[:16]}"
    # Commands run by hand are not told the service's runtime folder.
    known = SERVICE_RUNTIME if os.access(SERVICE_RUNTIME / name, os.R_OK) else Path("/dev/shm")
    folder = Path(os.environ.get("RUNTIME_DIRECTORY", known), name)
    if create:
        folder.mkdir(0o700, exist_ok=True)
        found = folder.lstat()
        if found.st_uid != os.geteuid() or not stat.S_ISDIR(found.st_mode):
            raise GaitwatchError(f"{folder} belongs to another user; remove it")
    return folder


def erase_partials(folder: Path) -> None:
    """Erase what a killed writer left. Call only while no other can be writing there."""
    for path in folder.glob(f"*{PARTIAL_SUFFIX}"):
        path.unlink()


def append_privately(path: Path, content: bytes) -> None:
    """Append to a file that only its owner can read, and sync it to the disk."""

    def opener(name: str, flags: int) -> int:
        return os.open(name, flags | os.O_NOFOLLOW, 0o600)

    with open(path, "ab", opener=opener) as file:
        give_to_folder_owner(path)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def write_atomically(path: Path, content: bytes, mode: int = 0o600) -> None:
    """Replace a file, so that even after a power cut it is the old one or the new."""
    with NamedTemporaryFile(dir=path.parent, suffix=PARTIAL_SUFFIX, delete=False) as file:
        partial = Path(file.name)
        try:
            file.write(content)
            file.flush()
            os.fchmod(file.fileno(), mode)
            give_to_folder_owner(partial)
            os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    with opened(path.parent) as descriptor:
        os.fsync(descriptor)
