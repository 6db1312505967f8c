"""Holds a pass until the other cameras of its scene have finished with the same person."""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from gaitwatch.recognition.open_pass import EndedPass

PATIENCE_S = 4  # after a pass has ended, for a live camera that still sees someone, or has stalled
LEAST_TOGETHER = 0.4  # of the shorter pass


class Held(NamedTuple):
    """One view of a pass, waiting for the others."""

    ended: EndedPass
    offset_s: float  # from its camera's time to the clock that the cameras share
    since_s: float

    @property
    def span(self) -> tuple[float, float]:
        """Its start and end, on the shared clock."""
        return self.ended.event.start_s + self.offset_s, self.ended.event.end_s + self.offset_s

    def is_with(self, other: "Held") -> bool:
        """Whether the two overlap enough in time to be views of one pass."""
        start_s, end_s = self.span
        other_start_s, other_end_s = other.span
        together_s = min(end_s, other_end_s) - max(start_s, other_start_s)
        return together_s > LEAST_TOGETHER * min(end_s - start_s, other_end_s - other_start_s)


@dataclass
class _Camera:
    scene: str
    settled_s: float = -math.inf  # no pass that it has yet to give began before this
    held: list[Held] = field(default_factory=list)


class Scenes:
    """Gathers the views of each multi-view pass."""

    def __init__(self) -> None:
        self._cameras: dict[str, _Camera] = {}
        self._lock = threading.Lock()

    def arrange(self, scenes: dict[str, str]) -> None:
        """Set each camera's scene. One that is dropped stays until what it holds has gone out."""
        with self._lock:
            known = self._cameras
            self._cameras = {name: each for name, each in known.items() if each.held}
            for name, scene in scenes.items():
                self._cameras[name] = known.get(name) or _Camera(scene)
                self._cameras[name].scene = scene

    def update(
        self, name: str, ended: Sequence[Held], settled_s: float, now_s: float | None
    ) -> list[list[Held]]:
        """The views of each pass that is complete. Clips have no `now_s`, and never give up."""
        with self._lock:
            own = self._cameras.get(name)
            if not own:
                return [[each] for each in ended]
            own.settled_s = settled_s
            own.held += ended
            cameras = [each for each in self._cameras.values() if each.scene == own.scene]
            complete = []
            for camera in cameras:
                others = [each for each in cameras if each is not camera]
                for first in camera.held.copy():
                    is_overdue = now_s is not None and now_s - first.since_s > PATIENCE_S
                    is_settled = all(each.settled_s >= first.span[1] for each in others)
                    if is_overdue or is_settled or first.ended.walk.had_company:
                        camera.held.remove(first)
                        partners = (_taken(first, each) for each in others)
                        complete.append([first, *filter(None, partners)])
            return complete


def _taken(first: Held, camera: _Camera) -> Held | None:
    """With two people in either view, nothing says who is who, and nothing is joined."""
    partners = [each for each in camera.held if each.is_with(first)]
    if len(partners) != 1 or any(each.ended.walk.had_company for each in (first, *partners)):
        return None
    camera.held.remove(partners[0])
    return partners[0]
