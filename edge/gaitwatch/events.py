"""What gaitwatch says, in the one form that stdout and MQTT share."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from gaitwatch.system import clock
from gaitwatch.types import GaitType

Outcome = Literal["match", "unknown", "unusable"]
Reason = Literal[
    "uncertain",
    "too_small",
    "cut_off",
    "occluded",
    "legs_hidden",
    "no_cycle",
    "too_fast",
    "too_slow",
    "overloaded",
    "not_walking",
    "view_not_enrolled",
    "gait_not_enrolled",
    "marked_wrong",
    "gallery_unavailable",
    "erased",
]
Doubt = Literal["stature", "upper_body", "legs", "few_steps", "haze", "view"]
Direction = Literal["in", "out"]
Trigger = Literal["match", "stranger", "anyone", "fault", "fall", "change", "not_seen"]
FleetTrigger = Literal["offline", "unhealthy", "unconfirmed_removal"]
Fault = Literal["lost", "stalled", "dark", "covered", "moved"]
Rounded = Annotated[float, AfterValidator(lambda number: round(number, 2))]
Fine = Annotated[float, AfterValidator(lambda number: round(number, 3))]
Trend = Literal["cadence", "stride", "symmetry", "sway"]


class Payload(BaseModel):
    """The base of every message: frozen, and with all its fields in the schema."""

    model_config = ConfigDict(frozen=True, json_schema_serialization_defaults_required=True)


class Candidate(Payload):
    """An enrolled person, and how well the pass fits them."""

    person: str
    score: Rounded


class Measures(Payload):
    """How someone walks. Lengths are in body heights, unless the name says metres."""

    cadence: Rounded  # steps a minute
    speed: Fine | None
    stride: Fine | None
    symmetry: Fine | None
    variability: Fine | None
    sway: Fine
    height_m: Rounded | None
    speed_m_s: Rounded | None
    stride_m: Rounded | None
    hip_range: Rounded | None = None  # degrees, from two views
    knee_range: Rounded | None = None


class Source(Payload):
    """One of the things that a fused decision rests on."""

    source: str
    person: str | None  # whom it takes the walker for, if they are enrolled
    score: Rounded | None  # on its own scale
    share: Rounded  # of the event's score
    pass_id: str | None = None  # for a camera


class Claim(Payload):
    """Whether the walker is who a badge, or `--claim`, says."""

    person: str | None
    verdict: Literal["confirmed", "refuted", "uncertain"]
    score: Rounded | None


class Event(Payload):
    """One person's time in view: so far (`cycle`), or whole (`pass`)."""

    type: Literal["cycle", "pass"]
    id: str
    camera: str
    source: str
    time: str = Field(default_factory=clock.timestamp)
    start_s: Rounded
    end_s: Rounded
    cycles: int
    gait: GaitType | None
    measures: Measures | None = None
    zones: tuple[str, ...] = ()
    direction: Direction | None = None
    crossed: tuple[Direction, ...] = ()
    outcome: Outcome
    person: str | None
    score: Rounded | None
    match_score: Rounded | None = None  # that a name needed
    reason: Reason | None
    against: tuple[Doubt, ...] = ()  # what counted against the nearest person
    candidates: tuple[Candidate, ...]
    sources: tuple[Source, ...] = ()
    disagreement: bool = False
    claim: Claim | None = None
    gallery_version: int | None
    overturned: bool = False
    late: bool = False
    clock_set: bool = Field(default_factory=clock.is_set)


class Fall(Payload):
    """Someone has dropped quickly, and stayed down."""

    type: Literal["fall"] = "fall"
    id: str
    camera: str
    source: str
    time: str = Field(default_factory=clock.timestamp)
    start_s: Rounded
    pass_id: str
    person: str | None
    zones: tuple[str, ...] = ()
    late: bool = False
    clock_set: bool = Field(default_factory=clock.is_set)

    def begun_at(self, start_s: float) -> "Fall":
        """The same, as an event of now."""
        return Fall(**self.model_dump(exclude={"start_s", "time", "clock_set"}), start_s=start_s)


class Change(Payload):
    """Someone who has opted in walks otherwise today than on earlier days."""

    type: Literal["change"] = "change"
    id: str
    camera: str
    time: str = Field(default_factory=clock.timestamp)
    pass_id: str
    person: str | None
    measure: Trend
    usual: Fine
    today: Fine
    days: int  # that `usual` rests on
    zones: tuple[str, ...] = ()
    late: bool = False
    clock_set: bool = Field(default_factory=clock.is_set)


class Alert(Payload):
    """A rule has fired."""

    type: Literal["alert"] = "alert"
    id: str
    rule: str
    when: Trigger
    camera: str
    time: str = Field(default_factory=clock.timestamp)
    pass_id: str | None = None
    person: str | None = None
    display_name: str | None = None
    zones: tuple[str, ...] = ()
    direction: Direction | None = None
    gait: GaitType | None = None
    fault: Fault | None = None
    since: str | None = None  # with `by`, the time in which someone was not seen
    by: str | None = None
    late: bool = False
    clock_set: bool = Field(default_factory=clock.is_set)


class FleetAlert(Payload):
    """A host's rule has fired, or its cause is gone. It goes only to people, never to a broker."""

    type: Literal["fleet_alert"] = "fleet_alert"
    rule: str
    when: FleetTrigger
    time: str = Field(default_factory=clock.timestamp)
    boxes: tuple[str, ...]  # none if the host cannot check them
    problems: tuple[str, ...] = ()  # their subjects
    is_over: bool = False
    late: bool = False
    clock_set: bool = Field(default_factory=clock.is_set)


Message = Event | Fall | Change | Alert
