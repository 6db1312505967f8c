"""What the tracker asks of a model, and the models' settings."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Protocol

from platformdirs import user_cache_path
from pydantic import Field

from gaitwatch.system.settings import Settings, UserPath
from gaitwatch.types import Body, Box, Frame

# The scale of presences, which every estimator keeps to.
PRESENCE_TO_ENTER = 0.6
PRESENCE_TO_STAY = 0.2
HOPELESS = 0.004  # a presence under which there is not even a hint of where someone might be

Provider = Literal["tensorrt", "cuda", "cpu"]


def _usual_cache() -> Path:
    return Path(os.environ.get("GAITWATCH_MODEL") or user_cache_path("gaitwatch"))


class ModelSettings(Settings):
    """The user's `[model]` table."""

    max_rate: float = Field(default=15, gt=0)
    cache: UserPath = Field(default_factory=_usual_cache)
    small: Literal["auto", "never", "decided", "always"] = "auto"  # when the segmenter is used
    download: bool = True
    provider: Provider = "tensorrt"  # the first to try


class Estimator(Protocol):
    """Finds a person's silhouette, and joints if it can, at a given place in a frame."""

    def find(self, frame: Frame, box: Box) -> tuple[Body | None, float]:
        """The figure at about `box`, and how likely it is to be a person."""

    def outlines(self, frame: Frame, boxes: Sequence[Box]) -> list[Body | None]:
        """The figures, taken on trust to be people."""
