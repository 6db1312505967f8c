"""When a box syncs, and what it says of how that went."""

import random
import threading
from collections.abc import Callable

from gaitwatch.gallery.folder import GalleryError
from gaitwatch.service.health import Health, describe_bug
from gaitwatch.service.status import SyncStatus
from gaitwatch.sync import offers
from gaitwatch.sync.keys import SyncError
from gaitwatch.sync.reader import CancelledError
from gaitwatch.sync.replica import Replica
from gaitwatch.system import clock
from gaitwatch.system.backoff import Backoff

MIN_SYNC_GAP_S = 0.5  # however many nudges come
FIRST_SYNC_RETRY_S = 1
JITTER = 0.25  # of each wait, either way, so that a fleet does not ask all at once
STOP_PATIENCE_S = 2


class Syncer(threading.Thread):
    """Syncs on a timer and when nudged, and offers the host the people enrolled here."""

    def __init__(
        self, replica: Replica, health: Health, send_offer: Callable[[bytes], None]
    ) -> None:
        super().__init__(daemon=True)
        self.replica = replica
        self.opened = threading.Event()
        self._health = health
        self._send_offer = send_offer
        self._predecessor: threading.Thread | None = None
        self._ending = threading.Event()
        self._wake = threading.Event()
        self._tried = threading.Event()
        self._request: bytes | None = None
        self._damaged = True  # until the copy that is there has been checked

    def succeed(self, predecessor: threading.Thread | None) -> None:
        """Leave the disk alone until that thread has ended. Call before `start`."""
        self._predecessor = predecessor

    def hear(self, level: str, payload: bytes) -> threading.Event:
        """Sync now. The event is set once a sync that began after this has ended, well or not."""
        if level == "collect":
            self._request = payload
        tried = self._tried
        self._wake.set()
        return tried

    def mend(self) -> None:
        """Check the copy on this box again, and fetch what is damaged."""
        self._damaged = True
        self._wake.set()

    def stop(self) -> None:
        """Cancel any sync that is under way, and close the replica."""
        self._ending.set()
        self.replica.cancel()
        self._wake.set()
        self.join(STOP_PATIENCE_S)
        self.replica.close()

    def status(self) -> SyncStatus:
        """Its part of the box's status."""
        memory = self.replica.memory
        verified = clock.timestamp(memory.signed_s) if memory.signed_s else None
        site = self.replica.settings.site
        return SyncStatus(
            site=site, verified=verified, confirmed_s=memory.built_s, restored=self.replica.restored
        )

    def run(self) -> None:
        if self._predecessor:
            self._predecessor.join()
            self._predecessor = None
        failures = 0
        while not self._ending.is_set():
            self._wake.clear()
            tried, self._tried = self._tried, threading.Event()  # later nudges await the next sync
            problem = self._attempt()
            tried.set()
            if self._ending.is_set():
                break
            failures = failures + 1 if problem else 0
            if failures != 1:  # one alone may be a publish that was under way
                self._health.set("sync", problem)
            self._answer()
            wait_s = self.replica.settings.interval_s
            if failures:
                wait_s = Backoff(FIRST_SYNC_RETRY_S, wait_s, growth=2).wait_s(failures - 1)
            self._ending.wait(MIN_SYNC_GAP_S)
            self._wake.wait(wait_s * random.uniform(1 - JITTER, 1 + JITTER) - MIN_SYNC_GAP_S)
        self.opened.set()

    def _attempt(self) -> str | None:
        try:
            if self._damaged:
                self._damaged = False
                try:
                    self.replica.open()
                finally:
                    self.opened.set()
            self.replica.sync()
        except CancelledError:
            return None
        except SyncError as error:
            return str(error)
        except (GalleryError, OSError) as error:  # a gallery's own words may name a person
            self._damaged = True
            cause = getattr(error.__cause__ or error, "strerror", None)
            return f"cannot store the gallery: {cause or 'the copy on this box is damaged'}"
        except Exception as error:  # noqa: BLE001  (the next bundle may be one that works)
            return describe_bug(error)
        if self.replica.restored:
            return "the host lists people who were removed; `gaitwatch fleet` names them"
        return None

    def _answer(self) -> None:
        request, self._request = self._request, None
        if not request:
            return
        try:
            for offer in offers.answer(self.replica, request):
                self._send_offer(offer)
        except (GalleryError, OSError):
            self._health.incident("collect: the box's own gallery cannot be read")
        except SyncError as error:
            self._health.incident(f"collect: {error}")
