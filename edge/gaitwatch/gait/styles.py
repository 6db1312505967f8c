"""The type of a gait, within walking and within running. docs/measures.md defines each."""

from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ValidationError, model_validator

from gaitwatch.events import Measures
from gaitwatch.gait.measures import lurches, sway_of
from gaitwatch.gait.params import GaitTypeParams
from gaitwatch.gait.trace import Trace
from gaitwatch.system.files import read_text
from gaitwatch.types import Array, GaitType, GaitwatchError

PARAMS = GaitTypeParams()
GRAVITY = 9.81
LEG = 0.53  # of the body's height
CLEARANCE_QUANTILE = 0.9  # of the foot's lift: the top of its swing
# For what the view does not show. Strides are in body heights.
USUAL_HEIGHT_M = 1.72
USUAL_STRIDES = {"walk": 0.8, "run": 1.2, "other": 0.8}


class Traits(NamedTuple):
    """The features that a gait is typed by. A stored `Tree` refers to them by name."""

    flight: float  # 1 if they run
    froude: float
    cadence: float
    stride: float
    clearance: float
    sole: float
    sway: float
    side_on: float


def traits_of(trace: Trace, found: Measures) -> Traits:
    """The traits of a walk. The Froude number is speed squared, over gravity times leg length."""
    stride = found.stride or USUAL_STRIDES[trace.gait]
    speed = stride * found.cadence / (2 * 60)  # a stride is two steps, and cadence is a minute
    return Traits(
        flight=trace.gait == "run",
        froude=speed**2 * (found.height_m or USUAL_HEIGHT_M) / (GRAVITY * LEG),
        cadence=found.cadence,
        stride=stride,
        clearance=_clearance(trace["lift"]),
        sole=float(np.median(trace["sole"])),
        sway=found.sway,
        side_on=trace.facing == "side" and found.stride is not None,
    )


def _type_of_run(traits: Traits) -> GaitType:
    if traits.froude < PARAMS.max_jog_froude:
        return "jog"
    return "sprint" if traits.froude > PARAMS.min_sprint_froude else "run"


def _unusual_type(trace: Trace, traits: Traits) -> GaitType | None:
    """It tells a carer that something is wrong, so each half of the walk must show it."""
    if trace.steps < PARAMS.min_steps:
        return None
    is_side_on = traits.side_on and traits.clearance < PARAMS.max_level_clearance
    is_slow = traits.cadence < PARAMS.max_slow_cadence
    if is_side_on:
        is_slow = traits.froude < PARAMS.max_slow_froude
    if not is_slow:
        return None
    least_sway = min(map(sway_of, np.array_split(lurches(trace), 2))) / PARAMS.half_sway
    if min(traits.sway, least_sway) > PARAMS.min_totter_sway:
        return "totter"
    if not is_side_on:
        return None
    if max(map(np.median, np.array_split(trace["sole"], 2))) < PARAMS.max_tiptoe_sole:
        return "tiptoe"
    clearance = max(map(_clearance, np.array_split(trace["lift"], 2)))
    if traits.stride < PARAMS.max_shuffle_stride and clearance < PARAMS.max_shuffle_clearance:
        return "shuffle"
    return None


def _clearance(lifts: Array) -> float:
    return float(np.quantile(lifts, CLEARANCE_QUANTILE))


def _type_of_walk(traits: Traits, *, has_speed: bool) -> GaitType:
    if has_speed and traits.froude < PARAMS.max_stroll_froude:
        return "stroll"
    if has_speed and traits.froude > PARAMS.min_hurry_froude:
        return "hurry"
    return "walk"


class Tree(BaseModel):
    """The decision tree that `gaitwatch-lab train types` makes of a user's own labels."""

    trait: str
    limit: float
    under: "Tree | GaitType"
    over: "Tree | GaitType"
    format: Literal[1] = 1

    @model_validator(mode="after")
    def _is_known(self) -> "Tree":
        if self.trait not in Traits._fields:
            raise ValueError("no such trait")
        return self

    @classmethod
    def read(cls, path: Path) -> "Tree":
        """Loads the file that the setting `gait_types` names."""
        try:
            return cls.model_validate_json(read_text(path, "gait_types"))
        except ValidationError:
            raise GaitwatchError(
                f"{path}: gait_types is not a file from `gaitwatch-lab train types`"
            ) from None

    def type_of(self, traits: Traits) -> GaitType:
        """The leaf that these traits lead to."""
        onward = self.under if getattr(traits, self.trait) <= self.limit else self.over
        return onward.type_of(traits) if isinstance(onward, Tree) else onward


def type_of(trace: Trace, found: Measures, tree: Tree | None) -> GaitType:
    """The type of a gait: by the user's tree if there is one, or else by definition."""
    if trace.gait == "other":
        return "other"
    traits = traits_of(trace, found)
    if tree:
        return tree.type_of(traits)
    has_speed = found.speed is not None
    if trace.gait == "run":
        return _type_of_run(traits) if has_speed else "run"
    return _unusual_type(trace, traits) or _type_of_walk(traits, has_speed=has_speed)
