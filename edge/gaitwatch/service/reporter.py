"""Joins one camera's results with the rest of the box: other cameras, recognisers and the rules."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from gaitwatch.events import Event, Fall
from gaitwatch.pipeline import FrameResult
from gaitwatch.recognition.fusion import Report
from gaitwatch.recognition.index import Index
from gaitwatch.recognition.multiview import fused
from gaitwatch.recognition.open_pass import EndedPass
from gaitwatch.service.analysis import Enquiry
from gaitwatch.service.dispatch import Dispatcher
from gaitwatch.service.health import Health
from gaitwatch.service.load import SharedBudget
from gaitwatch.service.reviewing import Reviewing
from gaitwatch.service.scenes import Held, Scenes
from gaitwatch.service.settings import CameraSettings

MAX_CLOCK_DRIFT = 1e-3  # between a camera and the box


@dataclass
class SharedParts:
    """What the cameras of one box share."""

    index: Callable[[], Index]
    budget: SharedBudget
    health: Health
    events: Dispatcher
    reviewing: Reviewing
    candidates: int = 0
    scenes: Scenes = field(default_factory=Scenes)


class Reporter:
    """Hands the results of one run of frames to the dispatcher, on the box's clock."""

    def __init__(self, camera: str, settings: CameraSettings, shared: SharedParts) -> None:
        self._camera = camera
        self._is_live = settings.is_live
        self._scene = settings.scene
        self._shared = shared
        # From a frame's time to the monotonic clock. Clips keep their own.
        self._offset_s = math.inf if self._is_live else 0

    def align(self, offset_s: float, elapsed_s: float) -> None:
        """Learn the camera's clock. The quickest frame shows it best, and is slowly forgotten."""
        self._offset_s = min(self._offset_s + MAX_CLOCK_DRIFT * elapsed_s, offset_s)

    def external_evidence(self, walk: Enquiry) -> list[Report]:
        """What other recognisers have said that belongs to this pass."""
        span = walk.start_s + self._offset_s, walk.end_s + self._offset_s
        people = self._shared.index().records
        return self._shared.events.external_evidence.about(
            self._camera, span, people, alone=not walk.had_company, ended=walk.has_ended
        )

    def report(self, result: FrameResult, index: Index, settled_s: float, now_s: float) -> None:
        """Send a frame's events on. No pass that is yet to end began before `settled_s`."""
        falls = [each for each in result.events if isinstance(each, Fall)]
        events = [each for each in result.events if isinstance(each, Event)]
        if self._scene:
            events = [each for each in events if each.type == "cycle"]
            events += self._joined(result.ended, index, settled_s, now_s)
        self._shared.events.notices(falls, index.records, now_s)
        self._shared.events.sightings(result.sightings, events, index.records, now_s)

    def _joined(
        self, ended: Sequence[EndedPass], index: Index, settled_s: float, now_s: float
    ) -> Iterator[Event]:
        """The passes that every camera of the scene has finished with."""
        shared = self._shared
        held = [Held(each, self._offset_s, now_s) for each in ended]
        live_s = now_s if self._is_live else None
        for views in shared.scenes.update(self._camera, held, settled_s + self._offset_s, live_s):
            passes = [each.ended for each in views]
            if len(passes) == 1:
                yield passes[0].event
            else:
                yield fused(passes, [each.offset_s for each in views], index, shared.candidates)
