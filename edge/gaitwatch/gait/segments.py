"""What the cycles of one pass add up to."""

from dataclasses import dataclass, field

from gaitwatch.gait.params import SegmentParams
from gaitwatch.types import Cycle, Facing, Gait, View

PARAMS = SegmentParams()


@dataclass
class Segment:
    """The cycles of a pass with one gait and facing. It keeps their totals, not their bodies."""

    facing: Facing
    gait: Gait
    cycles: int = 0
    steps: int = 0
    quality: float = 0
    directions: set[str] = field(default_factory=set)
    _step_length: float = 0
    _growth: float = 0

    def add(self, cycle: Cycle) -> None:
        """Adds a cycle to the totals."""
        self.cycles += cycle.steps // 2
        self.steps += cycle.steps
        self.quality += cycle.quality
        across = "leftwards" if cycle.leftwards else "rightwards"
        self.directions.add({"side": across, "front": "towards", "back": "away"}[cycle.facing])
        self._step_length += cycle.quality * cycle.speed * cycle.step_s
        self._growth += cycle.quality * cycle.growth

    @property
    def view(self) -> View:
        """The facing, with a slanting path told from one straight across."""
        step = self._step_length / self.quality
        growth = abs(self._growth) / self.quality
        is_short = step < PARAMS.max_oblique_step + PARAMS.oblique_step_per_growth * growth
        if self.facing == "side" and is_short and growth > PARAMS.min_oblique_growth:
            return "oblique_front" if self._growth > 0 else "oblique_back"
        return self.facing


def add_to(segments: dict[str, Segment], cycle: Cycle) -> None:
    """Adds a cycle to the segment of its manner."""
    segments.setdefault(cycle.manner, Segment(cycle.facing, cycle.gait)).add(cycle)


def segments_of(cycles: list[Cycle]) -> dict[str, Segment]:
    """The walks and runs by manner, without the scraps that a stumble or a poor mask leaves."""
    segments: dict[str, Segment] = {}
    for cycle in cycles:
        if cycle.gait != "other":
            add_to(segments, cycle)
    best = max((segment.quality for segment in segments.values()), default=0)
    least = min(PARAMS.min_quality, best)
    return {manner: segment for manner, segment in segments.items() if segment.quality >= least}
