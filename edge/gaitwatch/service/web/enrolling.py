"""Live enrolment from the page: one sitting at a time, saved only once the owner confirms it."""

import secrets
import threading
import time
from collections.abc import Callable
from typing import Literal

from pydantic import Field

from gaitwatch.enrolment.summaries import advice, stored_passes
from gaitwatch.enrolment.vetting import Sitting
from gaitwatch.gallery.records import person_id
from gaitwatch.service.consenting import consent_for
from gaitwatch.service.control import RunningBox
from gaitwatch.service.health import describe_bug
from gaitwatch.service.sittings import Appointment, hold
from gaitwatch.service.web.exchange import Asked, Reply, Route, body_as
from gaitwatch.service.web.own_gallery import changing, own_gallery
from gaitwatch.types import GaitwatchError

LIMIT_S = 180
ANSWER_WITHIN_S = 600  # or the passes are dropped: they may be a stranger's
POLL_S = 0.5
HOW_TO_FORCE = "“Even if they look like someone else”"
OVER = "that enrolment is over; start again"


class Start(Asked):
    """Who is to walk past which camera."""

    person: str
    camera: str
    cycles: int = Field(default=8, ge=1, le=100)
    force: bool = False
    consent: str | None = None


class Which(Asked):
    """The sitting that the owner was shown, since another tab may have begun a new one."""

    id: str


class _Session(threading.Thread):
    """Gathers passes, and then holds them until it is dropped."""

    def __init__(
        self,
        box: RunningBox,
        asked: Appointment,
        closed: threading.Event,
        drop: Callable[["_Session"], None],
        consent: str | None,
    ) -> None:
        super().__init__(name="enrolment", daemon=True)
        self.id = secrets.token_hex(8)
        self.asked = asked
        self.consent = consent
        self.sitting = Sitting(box.settings.matching)
        self.stage: Literal["walking", "ready", "failed"] = "walking"
        self.stopped = threading.Event()  # no more walks are wanted
        self.dropped = threading.Event()
        self._box = box
        self._closed = closed
        self._drop = drop
        self._said: list[str] = []
        self._seen: Reply = {"cycles": 0, "times": []}

    def run(self) -> None:
        box = self._box
        try:
            hold(
                self.sitting, self.asked, box.settings.state, box.status(), self._say, self._is_over
            )
        except Exception as error:  # noqa: BLE001  (the page would wait for ever)
            is_worded = isinstance(error, GaitwatchError | OSError)
            self._say(str(error) if is_worded else describe_bug(error))
            self.stage = "failed"
        else:
            self._count()
            self.stage = "ready"
        until_s = time.monotonic() + ANSWER_WITHIN_S
        while time.monotonic() < until_s and not self._closed.is_set():
            if self.dropped.wait(POLL_S):
                break
        self._drop(self)

    def progress(self) -> Reply:
        """What the page shows of it."""
        return self._seen | {
            "id": self.id,
            "stage": self.stage,
            "person": self.asked.person,
            "camera": self.asked.camera,
            "wanted": self.asked.cycles,
            "said": self._said.copy(),
        }

    def _is_over(self) -> bool:
        return any(each.is_set() for each in (self.stopped, self.dropped, self._closed))

    def _say(self, line: str) -> None:
        self._count()
        self._said.append(line)

    def _count(self) -> None:
        """Here, since only this thread may read the sitting while it grows."""
        times = [take.new_pass.recorded for take in self.sitting.takes]
        self._seen = {"cycles": self.sitting.whole_cycles, "times": times}


class Enrolling:
    """The sitting that is under way, if there is one."""

    def __init__(self, box: RunningBox, closed: threading.Event) -> None:
        self._box = box
        self._closed = closed
        self._session: _Session | None = None
        self._lock = threading.RLock()

    def progress(self) -> Reply:
        """How far it has come."""
        session = self._session
        return {"sitting": session.progress() if session else None}

    def start(self, asked: Start) -> Reply:
        """Begin to gather passes."""
        own_gallery(self._box.settings)  # better refused now than after the walks
        if asked.camera not in self._box.workers:
            raise GaitwatchError(f"there is no camera {asked.camera!r}")
        person = person_id(asked.person)
        consent = consent_for(self._box.settings, person, asked.consent)
        appointment = Appointment(
            person, asked.camera, asked.cycles, LIMIT_S, asked.force, HOW_TO_FORCE
        )
        with self._lock:
            if self._session and self._session.stage != "failed":
                raise GaitwatchError("someone is being enrolled already; save or cancel that first")
            if self._session:
                self._drop(self._session)
            self._session = _Session(self._box, appointment, self._closed, self._drop, consent)
            self._session.start()
            return self.progress()

    def stop(self, asked: Which) -> Reply:
        """Make do with the passes so far."""
        self._meant(asked).stopped.set()
        return self.progress()

    def cancel(self, asked: Which) -> Reply:
        """Save nothing."""
        self._drop(self._meant(asked))
        return self.progress()

    def save(self, asked: Which) -> Reply:
        """Enrol the passes. If that fails they are still held, for another try."""
        settings = self._box.settings
        gallery = own_gallery(settings)
        with self._lock:
            session = self._meant(asked)
            if session.stage != "ready":
                raise GaitwatchError("there are no passes to save yet")
            person = session.asked.person
            with changing(settings) as warnings:
                passes = [take.new_pass for take in session.sitting.takes]
                gallery.add(person, passes, session.consent)
            self._drop(session)
        with gallery.reading() as manifest:
            total = advice(stored_passes(gallery, manifest, person))
        return {"said": f"{person} now has {total}.", "warnings": warnings}

    def _meant(self, asked: Which) -> _Session:
        session = self._session
        if not session or session.id != asked.id:
            raise GaitwatchError(OVER)
        return session

    def _drop(self, session: _Session) -> None:
        with self._lock:
            session.dropped.set()
            if self._session is session:
                self._session = None


def routes(box: RunningBox, closed: threading.Event) -> list[Route]:
    """The steps of a sitting."""
    enrolling = Enrolling(box, closed)
    return [
        Route("GET", "/enrolment", enrolling.progress),
        Route("POST", "/enrolment/start", lambda: enrolling.start(body_as(Start))),
        Route("POST", "/enrolment/stop", lambda: enrolling.stop(body_as(Which))),
        Route("POST", "/enrolment/cancel", lambda: enrolling.cancel(body_as(Which))),
        Route("POST", "/enrolment/save", lambda: enrolling.save(body_as(Which))),
    ]
