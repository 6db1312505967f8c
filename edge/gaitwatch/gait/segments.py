"""What the cycles of one pass add up to."""

from dataclasses import dataclass, field

from gaitwatch.types import Cycle, Facing, Gait, View

# A slanting path shortens the step in the image, while the body grows or shrinks.
OBLIQUE_STEP, OBLIQUE_GROWTH = 0.29, 0.035
SCRAP = 0.6  # in summed quality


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
        self.cycles += cycle.steps // 2
        self.steps += cycle.steps
        self.quality += cycle.quality
        across = "leftwards" if cycle.leftwards else "rightwards"
        self.directions.add({"side": across, "front": "towards", "back": "away"}[cycle.facing])
        self._step_length += cycle.quality * cycle.speed * cycle.step_s
        self._growth += cycle.quality * cycle.growth

    @property
    def view(self) -> View:
        step, growth = self._step_length / self.quality, abs(self._growth) / self.quality
        slanting = growth > OBLIQUE_GROWTH and step < OBLIQUE_STEP + 1.5 * growth
        if self.facing == "side" and slanting:
            return "oblique_front" if self._growth > 0 else "oblique_back"
        return self.facing


def add_to(segments: dict[str, Segment], cycle: Cycle) -> None:
    segments.setdefault(cycle.manner, Segment(cycle.facing, cycle.gait)).add(cycle)


def segments_of(cycles: list[Cycle]) -> dict[str, Segment]:
    segments: dict[str, Segment] = {}
    for cycle in cycles:
        add_to(segments, cycle)
    return worth_keeping(segments)


def worth_keeping(segments: dict[str, Segment]) -> dict[str, Segment]:
    """Without the scraps that a stumble or a poor mask leaves beside a good segment."""
    usable = {manner: segment for manner, segment in segments.items() if segment.gait != "other"}
    least = min(SCRAP, max((segment.quality for segment in usable.values()), default=0))
    return {manner: segment for manner, segment in usable.items() if segment.quality >= least}
