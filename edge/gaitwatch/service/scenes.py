"""Holds a pass until the other cameras of its scene have finished with the same walk."""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from gaitwatch.recognition.open_pass import EndedPass

PATIENCE_S = 4  # after a pass has ended, for a live camera that still sees someone, or has stalled
LEAST_TOGETHER = 0.4  # of the shorter pass


class Held(NamedTuple):
    ended: EndedPass
    offset_s: float  # from its camera's time to the clock that the cameras share
    since_s: float

    @property
    def span(self) -> tuple[float, float]:
        return self.ended.event.start_s + self.offset_s, self.ended.event.end_s + self.offset_s

    def is_with(self, other: "Held") -> bool:
        (start_s, end_s), (other_start_s, other_end_s) = self.span, other.span
        together_s = min(end_s, other_end_s) - max(start_s, other_start_s)
        return together_s > LEAST_TOGETHER * min(end_s - start_s, other_end_s - other_start_s)


@dataclass
class _Camera:
    scene: str
    settled_s: float = -math.inf  # no pass that it has yet to give began before this
    held: list[Held] = field(default_factory=list)


class Scenes:
    def __init__(self) -> None:
        self._cameras: dict[str, _Camera] = {}
        self._lock = threading.Lock()

    def arrange(self, scenes: dict[str, str]) -> None:
        """From each camera that has a scene. One that is dropped stays until what it holds has gone out."""
        with self._lock:
            known = self._cameras
            self._cameras = {name: each for name, each in known.items() if each.held}
            self._cameras |= {
                name: known.get(name) or _Camera(scene) for name, scene in scenes.items()
            }
            for name, scene in scenes.items():
                self._cameras[name].scene = scene

    def update(
        self, name: str, ended: Sequence[Held], settled_s: float, now_s: float | None
    ) -> list[list[Held]]:
        """The walks that are complete, each with its views. Clips, which have no `now_s`, wait as long as it takes."""
        with self._lock:
            if not (own := self._cameras.get(name)):
                return [[each] for each in ended]
            own.settled_s = settled_s
            own.held += ended
            cameras = [each for each in self._cameras.values() if each.scene == own.scene]
            walks = []
            for camera in cameras:
                for first in camera.held.copy():
                    others = [each for each in cameras if each is not camera]
                    is_overdue = now_s is not None and now_s - first.since_s > PATIENCE_S
                    if (
                        is_overdue
                        or first.ended.walk.had_company
                        or all(c.settled_s >= first.span[1] for c in others)
                    ):
                        camera.held.remove(first)
                        walks.append(
                            [first, *filter(None, (_taken(first, each) for each in others))]
                        )
            return walks


def _taken(first: Held, camera: _Camera) -> Held | None:
    """With two people in either view, nothing says who is who, and nothing is joined."""
    partners = [each for each in camera.held if each.is_with(first)]
    if len(partners) != 1 or any(each.ended.walk.had_company for each in (first, *partners)):
        return None
    camera.held.remove(partners[0])
    return partners[0]
