"""Other recognisers' results, heard over MQTT and kept while they may belong to a pass."""

import threading
import time
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from paho.mqtt.client import topic_matches_sub

from gaitwatch.gallery.records import PersonRecord
from gaitwatch.recognition.fusion import Report
from gaitwatch.service.health import log
from gaitwatch.service.report_formats import FrigateReport, FusionSettings, parse
from gaitwatch.service.status import ReportsStatus
from gaitwatch.system import clock

MAX_REPORTS = 256
MAX_AGE_S = 10  # on arrival
MAX_AHEAD_S = 2
KEPT_S = 90
LEADS_S = {"face": 0.5, "badge": 10}  # before the pass begins
FRIGATE_SURE = 0.9  # its own threshold; it also publishes guesses that are under it
MAX_UNMAPPED = 16
MAX_CAMERA_LENGTH = 64
TIME_FAULTS = {
    "wrong_time": "its time is too far from this box's; check both clocks",
    "clock_not_set": "this box's clock is not set",
}


@dataclass
class _Tally:
    heard: int = 0
    used: int = 0
    ignored: Counter[str] = field(default_factory=Counter)  # by reason
    unmapped: set[str] = field(default_factory=set)


@dataclass(eq=False)
class _Heard:
    source: str
    subject: str | None  # the recogniser's own id for the one whom it sees
    camera: str
    name: str
    score: float | None
    at_s: float  # on the monotonic clock
    kind: str
    tally: _Tally
    is_used: bool = False


class ExternalEvidence:
    """Hears reports, gives each pass those that belong to it, and counts what became of them."""

    def __init__(self) -> None:
        self._settings: Mapping[str, FusionSettings] = {}
        self._cameras: Collection[str] = ()
        self._tallies: dict[str, _Tally] = {}
        self._heard: list[_Heard] = []
        self._lock = threading.Lock()

    def configure(self, settings: Mapping[str, FusionSettings], cameras: Collection[str]) -> None:
        """Take new settings. A source that stays keeps its counts."""
        with self._lock:
            self._tallies = {source: self._tallies.get(source, _Tally()) for source in settings}
            self._settings = settings
            self._cameras = cameras
            for source, tally in self._tallies.items():
                tally.unmapped -= {*cameras, *settings[source].cameras}

    def status(self) -> dict[str, ReportsStatus]:
        """What became of each source's reports."""
        with self._lock:
            self._expire()
            return {
                source: ReportsStatus(
                    heard=tally.heard,
                    used=tally.used,
                    ignored=tally.ignored.total(),
                    ignored_because=dict(tally.ignored),
                    unmapped_cameras=sorted(tally.unmapped),
                )
                for source, tally in self._tallies.items()
            }

    def hear(self, topic: str, payload: bytes, retained: bool) -> None:
        """Take any message from the broker, and keep it if it is a report of use."""
        with self._lock:
            for source, settings in self._settings.items():
                if topic_matches_sub(settings.topic, topic):
                    tally = self._tallies[source]
                    tally.heard += 1
                    reason = "retained" if retained else self._keep(source, payload)
                    if reason:
                        tally.ignored[reason] += 1

    def _keep(self, source: str, payload: bytes) -> str | None:
        """Gives the reason, if it is of no use."""
        settings = self._settings[source]
        tally = self._tallies[source]
        said = parse(settings, payload)
        if not said:
            return "not_a_report"
        subject = said.id if isinstance(said, FrigateReport) else None
        if subject:
            self._discard(lambda each: (each.source, each.subject) == (source, subject), "replaced")
        camera = settings.cameras.get(said.camera, said.camera)
        if camera not in self._cameras:
            _note_unmapped(source, tally, camera)
            return "camera_not_mapped"
        # A time that agrees with the box's will do, even if neither clock is right.
        age_s = time.time() - said.time.timestamp()
        if not -MAX_AHEAD_S <= age_s <= MAX_AGE_S:
            cause = "wrong_time" if clock.is_set() else "clock_not_set"
            log.warning("fusion %s: a report is ignored, since %s", source, TIME_FAULTS[cause])
            return cause
        name = unicodedata.normalize("NFC", said.person or "").strip()
        if name.lower() in ("", "unknown"):
            return "no_name"
        if settings.format == "frigate" and (said.score or 0) < FRIGATE_SURE:
            return "unsure"
        score = said.score if settings.kind == "face" else None
        at_s = time.monotonic() - max(age_s, 0)
        self._heard.append(_Heard(source, subject, camera, name, score, at_s, settings.kind, tally))
        if len(self._heard) > MAX_REPORTS:
            oldest = self._heard[0]
            self._discard(lambda each: each is oldest, "no_pass")
        return None

    def _discard(self, is_over: Callable[[_Heard], bool], reason: str) -> None:
        for each in list(filter(is_over, self._heard)):
            self._heard.remove(each)
            if not each.is_used:
                each.tally.ignored[reason] += 1

    def _expire(self) -> None:
        self._discard(lambda each: time.monotonic() - each.at_s > KEPT_S, "no_pass")

    def about(
        self,
        camera: str,
        span: tuple[float, float],
        people: Mapping[str, PersonRecord],
        *,
        alone: bool,
        ended: bool,
    ) -> list[Report]:
        """The best report from each source on each person, for a pass over that span of time.

        A face is no use in company, and a badge serves one pass.
        """
        with self._lock:
            self._expire()
            heard = [
                each
                for each in self._heard
                if each.camera == camera
                and span[0] - LEADS_S[each.kind] <= each.at_s <= span[1] + LEADS_S["face"]
                if alone or each.kind == "badge"
            ]
            if ended:
                self._use_up(heard, alone=alone)
        reports = (Report(each.source, _id_of(each.name, people), each.score) for each in heard)
        worst_first = sorted(reports, key=lambda each: each.score or 0)
        return list({(each.source, each.person): each for each in worst_first}.values())

    def _use_up(self, heard: list[_Heard], *, alone: bool) -> None:
        for each in heard:
            if not each.is_used:
                each.is_used = True
                each.tally.used += 1
            if alone:
                self._heard.remove(each)


def _note_unmapped(source: str, tally: _Tally, camera: str) -> None:
    name = camera[:MAX_CAMERA_LENGTH]
    if name not in tally.unmapped and len(tally.unmapped) < MAX_UNMAPPED:
        tally.unmapped.add(name)
        log.warning(
            "fusion %s: reports from camera %r are ignored; map it in `cameras` to use them",
            source,
            name,
        )


def _id_of(name: str, people: Mapping[str, PersonRecord]) -> str | None:
    """The closest kind of likeness decides, and must fit one person only."""
    if name in people:
        return name
    for form in (str.casefold, _spaced):
        alike = [
            person
            for person, each in people.items()
            if form(name) in (form(person), form(each.display_name))
        ]
        if alike:
            return alike[0] if len(alike) == 1 else None
    merged = [
        person for person, each in people.items() if _spaced(name) in map(_spaced, each.former_ids)
    ]
    return merged[0] if len(merged) == 1 else None


def _spaced(name: str) -> str:
    """Frigate may turn a name's spaces into underscores."""
    return name.casefold().replace("_", " ")
