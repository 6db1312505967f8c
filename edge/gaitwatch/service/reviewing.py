"""The daemon's side of review and learning. It has a thread, so no camera waits for the disk."""

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from queue import Empty, Full, Queue

import cv2

from gaitwatch.gallery.erasures import Kept
from gaitwatch.gallery.records import PersonRecord
from gaitwatch.gallery.store import Gallery, NewPass
from gaitwatch.recognition.index import Index
from gaitwatch.recognition.open_pass import EndedPass
from gaitwatch.review.desk import HOUR_S, Desk
from gaitwatch.review.learner import Confirmed, Learner
from gaitwatch.review.links import link
from gaitwatch.review.shelf import Shelf, review_folder
from gaitwatch.service.health import Health, describe_bug
from gaitwatch.service.settings import ServiceSettings
from gaitwatch.signatures.method import Arrays
from gaitwatch.types import Array, GaitwatchError

MAX_WAITING = 8  # passes, while the disk is slow
POLL_S = 0.25
EXPIRE_EVERY_S = 30
SHORTEST_KEEPING = 0.05  # of `review.hours`: the most by which a pass may outstay them
JPEG_QUALITY = 80


def desk_of(settings: ServiceSettings, index: Callable[[], Index]) -> Desk:
    """Of the box with these settings."""
    gallery = Gallery(settings.local_gallery) if settings.local_gallery else None
    return Desk(review_folder(settings.state), settings.review, gallery, index, settings.matching)


class Reviewing:
    """Keeps ended passes for the owner, learns from confirmed ones, and knows the mistakes."""

    def __init__(self, index: Callable[[], Index], health: Health) -> None:
        self.desk: Desk | None = None
        self._index = index
        self._health = health
        self._folder = Path()
        self._gallery: Gallery | None = None
        self._learner: Learner | None = None
        self._waiting: Queue[tuple[EndedPass, Array | None]] = Queue(MAX_WAITING)
        self._lock = threading.Lock()
        self._ending = threading.Event()
        self._thread: threading.Thread | None = None
        self._kept: Kept | None = None
        self._mistakes: tuple[object, dict[str, Arrays]] = None, {}
        self._corrected: tuple[Index | None, Index | None] = None, None

    @property
    def wants_bodies(self) -> bool:
        return bool(self.desk or self._learner)

    @property
    def wants_pictures(self) -> bool:
        return bool(self.desk and self.desk.settings.pictures)

    def configure(self, settings: ServiceSettings, *, has_state: bool) -> None:
        """Turning review off erases all that it kept."""
        with self._lock:
            self._folder = review_folder(settings.state)
            self._gallery = Gallery(settings.local_gallery) if settings.local_gallery else None
            self.desk = desk_of(settings, self._index) if settings.review.hours else None
            self.announce({})
            if not self.desk and has_state:
                Shelf(self._folder).clear()
            if not (settings.learning.is_on and self._gallery):
                self._learner = None
            elif not self._learner or self._learner.settings != settings.learning:
                self._learner = Learner(settings.learning, self._gallery)
            self._read_mistakes()
        if self.wants_bodies and not self._thread:
            self._thread = threading.Thread(target=self._run, daemon=True)
            self._thread.start()

    def stop(self) -> None:
        """Once what waits is kept."""
        self._ending.set()
        if self._thread:
            self._thread.join()

    def corrected(self, index: Index) -> Index:
        """The index, knowing of the matches that were marked as wrong."""
        mistakes = self._mistakes[1]
        if not mistakes:
            return index
        plain, corrected = self._corrected
        if plain is not index or not corrected or corrected.mistakes is not mistakes:
            corrected = replace(index, mistakes=mistakes)
            self._corrected = index, corrected
        return corrected

    def take(self, ended: EndedPass, picture: Array | None, *, is_live: bool) -> None:
        """A camera drops what cannot be kept at once. A clip can wait."""
        if self.wants_bodies and ended.walk.bodies and ended.walk.segments and not ended.walk.fault:
            with suppress(Full):
                self._waiting.put((ended, picture), block=not is_live)

    def announce(self, people: Mapping[str, PersonRecord]) -> None:
        """There is a gallery now, if there was none before."""
        if self.desk and self._gallery:
            link(self._gallery, self._folder)

    def erase_all_but(self, kept: Kept) -> None:
        with self._lock, suppress(OSError):
            self._kept = kept
            for part in self._keepers():
                part.erase_all_but(kept)

    def _run(self) -> None:
        due_s = 0.0
        while not (self._ending.is_set() and self._waiting.empty()):
            try:
                with suppress(Empty):
                    self._use(*self._waiting.get(timeout=POLL_S))
                    self._health.set("review", None)
                with self._lock:
                    if time.monotonic() > due_s:
                        due_s = time.monotonic() + self._expire()
                    self._read_mistakes()
            except OSError as error:
                self._health.set("review", f"cannot keep a pass: {error.strerror}")
            except GaitwatchError:  # its words may name a person
                self._health.set("review", "cannot add a learnt pass to the gallery")
            except Exception as error:  # noqa: BLE001  (one bad pass must not end the expiring)
                self._health.set("review", describe_bug(error))

    def _use(self, ended: EndedPass, picture: Array | None) -> None:
        event, walk = ended.event, ended.walk
        with self._lock:
            if event.person and self._kept and event.person not in self._kept:
                return
            if self.desk:
                self.desk.keep(event, walk.bodies, walk.frame_size, _jpeg(picture))
            if self._learner and ended.reports and not walk.had_company:
                new_pass = NewPass(walk.bodies, event.camera, walk.frame_size, None, event.time)
                confirmed = Confirmed(
                    event.id, new_pass, ended.verdict, ended.reports, ended.thresholds
                )
                self._learner.offer(confirmed, self._index())

    def _keepers(self) -> list[Desk | Learner]:
        return [each for each in (self.desk, self._learner) if each]

    def _expire(self) -> float:
        """Gives the time until it is next due."""
        for part in self._keepers():
            part.expire()
        if self.desk:
            return min(EXPIRE_EVERY_S, SHORTEST_KEEPING * HOUR_S * self.desk.settings.hours)
        return EXPIRE_EVERY_S

    def _read_mistakes(self) -> None:
        stamp = self.desk.mistakes.stamp() if self.desk else None
        if stamp != self._mistakes[0]:
            self._mistakes = stamp, self.desk.mistakes.fitted() if self.desk else {}


def _jpeg(picture: Array | None) -> bytes | None:
    if picture is None:
        return None
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
