"""How many passes wait for review, cheaply enough for every status."""

import time
from contextlib import suppress
from pathlib import Path

from gaitwatch.review.desk import Desk

RECOUNT_S = 30  # a pass expires with no change to its folder


class ReviewCount:
    """Counting reads every record, so it is done again only when their folder has changed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._counted: tuple[object, int] = None, 0

    def waiting(self, desk: Desk | None) -> int | None:
        """None if review is off."""
        if not desk:
            return None
        changed_ns = None
        with suppress(OSError):  # the first pass makes the folder
            changed_ns = self._folder.stat().st_mtime_ns
        stamp = desk, changed_ns, time.monotonic() // RECOUNT_S
        counted_at, count = self._counted
        if stamp != counted_at:
            count = len(desk.waiting())
            self._counted = stamp, count
        return count
