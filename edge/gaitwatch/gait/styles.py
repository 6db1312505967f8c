"""The type of a gait, within walking and within running. docs/measures.md defines each."""

from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ValidationError, model_validator

from gaitwatch.events import Measures
from gaitwatch.gait.trace import Trace
from gaitwatch.system.files import read_text
from gaitwatch.types import Gait, GaitType, GaitwatchError

GRAVITY, LEG, USUAL_HEIGHT_M = 9.81, 0.53, 1.72
USUAL_STRIDES = {
    "walk": 0.8,
    "run": 1.2,
    "other": 0.8,
}  # in body heights, where the view does not show it
STROLL_UNDER, HURRY_OVER, JOG_UNDER, SPRINT_OVER = 0.1, 0.32, 0.9, 2.5  # Froude numbers
SLOW = 0.13  # a shuffle, a totter and a tiptoe are all under this
SHUFFLE_STRIDE, SHUFFLE_CLEARANCE = 0.5, 0.035
TOTTER_SWAY = 0.016
TIPTOE_SOLE = 0.105


class Traits(NamedTuple):
    flight: float  # 1 if they run
    froude: float
    cadence: float
    stride: float
    clearance: float
    sole: float
    sway: float
    side_on: float


def traits_of(trace: Trace, found: Measures) -> Traits:
    gait = trace.gait
    stride = found.stride or USUAL_STRIDES[gait]
    froude = (
        (stride * found.cadence / 120) ** 2 * (found.height_m or USUAL_HEIGHT_M) / (GRAVITY * LEG)
    )
    clearance, sole = np.quantile(trace["lift"], 0.9), np.median(trace["sole"])
    side_on = trace.facing == "side" and found.stride is not None
    return Traits(
        gait == "run",
        froude,
        found.cadence,
        stride,
        float(clearance),
        float(sole),
        found.sway,
        side_on,
    )


def by_definition(gait: Gait, traits: Traits, *, has_speed: bool) -> GaitType:
    if gait == "other":
        return gait
    if gait == "run":
        slower, faster = (
            has_speed and traits.froude < JOG_UNDER,
            has_speed and traits.froude > SPRINT_OVER,
        )
        return "jog" if slower else "sprint" if faster else "run"
    if traits.froude < SLOW:
        if traits.sway > TOTTER_SWAY:
            return "totter"
        if traits.side_on and traits.sole < TIPTOE_SOLE:
            return "tiptoe"
        if (
            traits.side_on
            and traits.stride < SHUFFLE_STRIDE
            and traits.clearance < SHUFFLE_CLEARANCE
        ):
            return "shuffle"
    slower, faster = (
        has_speed and traits.froude < STROLL_UNDER,
        has_speed and traits.froude > HURRY_OVER,
    )
    return "stroll" if slower else "hurry" if faster else "walk"


class Tree(BaseModel):
    """What `gaitwatch-lab train types` makes of a user's own labels."""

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
        try:
            return cls.model_validate_json(read_text(path, "gait_types"))
        except ValidationError:
            raise GaitwatchError(
                f"{path}: gait_types is not a file from `gaitwatch-lab train types`"
            ) from None

    def type_of(self, traits: Traits) -> GaitType:
        onward = self.under if getattr(traits, self.trait) <= self.limit else self.over
        return onward.type_of(traits) if isinstance(onward, Tree) else onward


def type_of(trace: Trace, found: Measures, tree: Tree | None) -> GaitType:
    traits = traits_of(trace, found)
    if tree and trace.gait != "other":
        return tree.type_of(traits)
    return by_definition(trace.gait, traits, has_speed=found.speed is not None)
