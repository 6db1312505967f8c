"""What a box says about itself."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from gaitwatch.events import Fault, Payload, Rounded
from gaitwatch.recognition.decision import Basis
from gaitwatch.service.health import Incident
from gaitwatch.system import clock

THERMAL_ZONES = Path("/sys/class/thermal")
CameraState = Literal["starting", "ok", "paused", Fault]
Presence = Literal["home", "not_home"]  # Home Assistant's words


class CameraStatus(Payload):
    """One camera's state, and its counts since it was started."""

    state: CameraState
    picture: Fault | None  # what seems wrong now, before it has lasted enough to be the state
    source: str
    fps: Rounded
    match_score: float
    threshold: Basis
    model_rate: Rounded
    frames: int
    frames_dropped: int
    model_runs: int
    model_runs_dropped: int
    passes: dict[str, int]  # by outcome

    @property
    def is_as_wanted(self) -> bool:
        """Whether it is watching, or closed because its owner says so."""
        return self.state in ("ok", "paused")


class OutboxStatus(Payload):
    """Events that the broker has not yet confirmed, and those that were lost."""

    waiting: int
    dropped_passes: int
    dropped_alerts: int
    damaged: int = 0  # events that could not be read back from the disk


class ReportsStatus(Payload):
    """What became of another recogniser's reports. One that may yet meet a pass is only `heard`."""

    heard: int
    used: int
    ignored: int
    ignored_because: dict[str, int]
    unmapped_cameras: list[str]  # its names that stand for no camera of this box


class SyncStatus(Payload):
    """How recent the box's copy of the host's gallery is."""

    site: str
    verified: str | None  # when the host signed the latest record that this box has accepted
    confirmed_s: float  # every removal made on the host before this time is done here
    restored: list[str]  # keys of removed people whom the host lists again


class Status(Payload):
    """A box's health, retained on the broker."""

    box: str
    release: str
    time: str = Field(default_factory=clock.timestamp)
    clock_set: bool = Field(default_factory=clock.is_set)
    healthy: bool
    problems: dict[str, str]
    last_error: Incident | None
    uptime_s: int
    temperature_c: Rounded | None
    provider: str
    cameras: dict[str, CameraStatus]
    gallery_version: int | None
    gallery_available: bool
    people: int
    people_enrolled_here: int
    outbox: OutboxStatus | None
    sync: SyncStatus | None
    unmatched_rules: list[str] = []  # alert rules that name a person or group that is not enrolled
    fusion: dict[str, ReportsStatus] = {}
    armed: bool = True  # alerts about people are raised
    review_waiting: int | None = None  # passes that have had no answer; none if review is off

    def gist(self) -> object:
        """The parts whose change is worth a message at once."""
        states = {name: (camera.state, camera.threshold) for name, camera in self.cameras.items()}
        unmapped = {source: reports.unmapped_cameras for source, reports in self.fusion.items()}
        restless = {"time", "uptime_s", "temperature_c", "cameras", "outbox", "fusion"}
        return self.model_dump(exclude=restless), states, unmapped


class LastSeen(Payload):
    """When a person was last named, retained for Home Assistant."""

    time: str
    camera: str


class LastPerson(Payload):
    """Who was last named at a camera, retained for Home Assistant. No one, once they are erased."""

    person: str | None
    display_name: str | None


class Nudge(Payload):
    """Asks a box to sync now. Nothing in it is read."""


def temperature_c() -> float | None:
    """The processor's temperature. A Jetson's other zones are unreadable or fixed."""
    try:
        for zone in sorted(THERMAL_ZONES.glob("thermal_zone*")):
            if any(word in (zone / "type").read_text().lower() for word in ("cpu", "soc", "pkg")):
                return int((zone / "temp").read_text()) / 1000
    except (OSError, ValueError):
        pass
    return None
