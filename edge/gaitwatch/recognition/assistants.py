"""Child processes that help with a large first index, on the cores that have nothing else to do.

They only fill the gallery's cache, from the end of the list, while the parent works from its start.
So one that fails or never gets a core costs nothing but time.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import cv2

from gaitwatch.gallery.records import PassRecord
from gaitwatch.gallery.store import Gallery
from gaitwatch.recognition.stored import Stored, cache_name, described
from gaitwatch.signatures import STRIPS
from gaitwatch.signatures.method import Method

PASSES_A_PROCESS = 250  # with fewer, one more is not worth its start-up and its memory
MAX_ASSISTANTS = 3
NICENESS = 19  # cameras come first


@contextmanager
def assisted(passes: Sequence[Stored], method: Method) -> Iterator[None]:
    """Describe the passes within the block, in order. No child outlasts it."""
    count = min(_cores() - 1, MAX_ASSISTANTS) if method == STRIPS else 0
    if count and len(passes) >= 2 * PASSES_A_PROCESS:
        passes = [each for each in passes if _is_to_be_cached(each)]
    count = min(count, len(passes) // PASSES_A_PROCESS - 1)
    with ExitStack() as stack:
        for number in range(count):
            with suppress(OSError):
                child = _started(passes[::-1][number::count])
                stack.callback(child.wait)
                stack.callback(child.kill)
        yield


def _cores() -> int:
    return len(os.sched_getaffinity(0))


def _is_to_be_cached(stored: Stored) -> bool:
    gallery = stored.gallery
    return gallery.could_cache(cache_name(stored, STRIPS)) and gallery.holds(stored.record.sha256)


def _started(passes: Sequence[Stored]) -> subprocess.Popen[bytes]:
    # In memory, and not a pipe, which would hold the parent up until the child had read it.
    with os.fdopen(os.memfd_create("passes"), "w+") as listed:
        for gallery, _, record in passes:
            line = str(gallery.folder.absolute()), record.model_dump_json()
            print(json.dumps(line), file=listed)
        listed.seek(0)
        return subprocess.Popen(
            [sys.executable, "-m", __name__, str(os.getpid()), str(NICENESS)],
            stdin=listed,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,  # the parent meets any fault itself, and reports it
            cwd=Path(__file__).parents[2],  # so -m imports this very package
        )


def _assist(parent: int, niceness: int) -> None:
    os.nice(niceness)
    cv2.setNumThreads(1)
    for folder, record in map(json.loads, sys.stdin):
        stored = Stored(Gallery(Path(folder)), "", PassRecord.model_validate_json(record))
        if os.getppid() != parent or not _is_to_be_cached(stored):  # or else the two have met
            return
        described(stored, STRIPS)


if __name__ == "__main__":
    _assist(*map(int, sys.argv[1:]))
