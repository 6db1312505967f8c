"""When a box syncs, and what it says of how that went."""

import random
import threading
from collections.abc import Callable

from gaitwatch.gallery.folder import GalleryError
from gaitwatch.service.health import Health, describe_bug
from gaitwatch.service.status import SyncStatus
from gaitwatch.sync import offers
from gaitwatch.sync.keys import SyncError
from gaitwatch.sync.replica import CancelledError, Replica
from gaitwatch.system import clock

MIN_SYNC_GAP_S = 0.5  # however many nudges come
FIRST_SYNC_RETRY_S = 1


class Syncer(threading.Thread):
    """Syncs on a timer, and when nudged. It also answers the host's request for the people enrolled here."""

    def __init__(
        self, replica: Replica, health: Health, send_offer: Callable[[bytes], None]
    ) -> None:
        super().__init__(daemon=True)
        self.predecessor: threading.Thread | None = (
            None  # which must end before this one touches the disk
        )
        self.replica, self._health, self._send_offer = replica, health, send_offer
        self._ending, self._wake = threading.Event(), threading.Event()
        self.opened, self._tried = threading.Event(), threading.Event()
        self._request: bytes | None = None
        self._damaged = True  # until the copy that is there has been looked over

    def hear(self, level: str, payload: bytes) -> threading.Event:
        """The event is set once a sync that began after this has ended, well or not."""
        if level == "collect":
            self._request = payload
        tried = self._tried
        self._wake.set()
        return tried

    def mend(self) -> None:
        self._damaged = True
        self._wake.set()

    def stop(self) -> None:
        self._ending.set()
        self.replica.cancel()
        self._wake.set()
        self.join(2)
        self.replica.close()

    def status(self) -> SyncStatus:
        memory = self.replica.memory
        verified = clock.timestamp(memory.signed_s) if memory.signed_s else None
        site = self.replica.settings.site
        return SyncStatus(
            site=site, verified=verified, confirmed_s=memory.built_s, restored=self.replica.restored
        )

    def run(self) -> None:
        if self.predecessor:
            self.predecessor.join()
            self.predecessor = None
        failures = 0
        while not self._ending.is_set():
            self._wake.clear()
            tried, self._tried = self._tried, threading.Event()
            problem = self._attempt()
            tried.set()
            if self._ending.is_set():
                break
            failures = failures + 1 if problem else 0
            if failures != 1:  # one alone may be a publish that was under way
                self._health.set("sync", problem)
            self._answer()
            interval_s = self.replica.settings.interval_s
            wait_s = (
                min(interval_s, FIRST_SYNC_RETRY_S * 2 ** min(failures - 1, 20))
                if failures
                else interval_s
            )
            self._ending.wait(MIN_SYNC_GAP_S)
            self._wake.wait(wait_s * random.uniform(0.75, 1.25) - MIN_SYNC_GAP_S)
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
            self._damaged, cause = True, getattr(error.__cause__ or error, "strerror", None)
            return f"cannot store the gallery: {cause or 'the copy on this box is damaged'}"
        except Exception as error:  # noqa: BLE001  (the next bundle may be one that works)
            return describe_bug(error)
        if self.replica.restored:
            return "the host lists people who were removed; `gaitwatch fleet` names them"
        return None

    def _answer(self) -> None:
        request, self._request = self._request, None
        try:
            for offer in offers.answer(self.replica, request) if request else ():
                self._send_offer(offer)
        except (GalleryError, OSError):
            self._health.incident("collect: the box's own gallery cannot be read")
        except SyncError as error:
            self._health.incident(f"collect: {error}")
