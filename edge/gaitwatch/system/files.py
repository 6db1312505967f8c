"""Reading small files, and writing any so that a crash or a second process never sees half of one."""

import fcntl
import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile

from gaitwatch.types import GaitwatchError

PARTIAL_SUFFIX = ".partial"
SERVICE_RUNTIME = Path("/run/gaitwatch")


def read_text(path: Path, what: str, max_kib: int = 256) -> str:
    """A small file that a person wrote."""
    try:
        with path.open("rb") as file:
            content = file.read(1024 * max_kib + 1)
        if len(content) > 1024 * max_kib:
            raise GaitwatchError(f"{path}: {what} may be {max_kib} KiB at most")
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise GaitwatchError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise GaitwatchError(f"{path}: cannot read {what}: {error.strerror}") from None


@contextmanager
def opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def locked(folder: Path, *, shared: bool = False, wait: bool = True) -> Iterator[None]:
    """Lock the folder itself: that needs no write access, and the kernel lets go when a process dies."""
    with opened(folder) as descriptor:
        fcntl.flock(
            descriptor,
            (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB),
        )
        yield


def give_to_folder_owner(path: Path) -> None:
    """What root makes in someone's folder must stay theirs to read and to erase."""
    if os.geteuid() == 0:
        folder = path.parent.stat()
        os.chown(path, folder.st_uid, folder.st_gid, follow_symlinks=False)


def make_private_subfolder(path: Path) -> None:
    path.mkdir(0o700, exist_ok=True)
    give_to_folder_owner(path)


def runtime_folder(state: Path, *, create: bool) -> Path:
    """A private folder in RAM, the same each time for one state folder, so that a crash leaves no second copy."""
    name = f"gaitwatch-{hashlib.sha256(os.fsencode(state.resolve())).hexdigest()[:16]}"
    # Commands run by hand are not told the service's runtime folder.
    known = SERVICE_RUNTIME if os.access(SERVICE_RUNTIME / name, os.R_OK) else Path("/dev/shm")
    folder = Path(os.environ.get("RUNTIME_DIRECTORY", known), name)
    if create:
        folder.mkdir(0o700, exist_ok=True)
        if (found := folder.lstat()).st_uid != os.geteuid() or not stat.S_ISDIR(found.st_mode):
            raise GaitwatchError(f"{folder} belongs to another user; remove it")
    return folder


def erase_partials(folder: Path) -> None:
    """What a killed writer left. Call only while no other can be writing there."""
    for path in folder.glob(f"*{PARTIAL_SUFFIX}"):
        path.unlink()


def append_privately(path: Path, content: bytes) -> None:
    with open(
        path, "ab", opener=lambda name, flags: os.open(name, flags | os.O_NOFOLLOW, 0o600)
    ) as file:
        give_to_folder_owner(path)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def write_atomically(path: Path, content: bytes, mode: int = 0o600) -> None:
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
