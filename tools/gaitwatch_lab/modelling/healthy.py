"""How the traits of healthy walks spread, which is what the unusual gait types lie beyond."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from gaitwatch.gait.measures import is_reliable, measures_of
from gaitwatch.gait.styles import PARAMS, traits_of, type_of
from gaitwatch.gait.trace import longest_trace
from gaitwatch.types import Cycle

PERCENTILES = 0.5, 50, 99.5


def spread_of(walks: Iterable[list[Cycle]]) -> dict[str, object]:
    """Percentiles of each trait, and the types that today's limits give."""
    traces = [each for each in map(longest_trace, walks) if is_reliable(each)]
    measured = [(trace, measures_of(trace, None)) for trace in traces]
    everyone = [traits_of(*each) for each in measured if each[0].steps >= PARAMS.min_steps]
    side_on = [t for t in everyone if t.side_on and t.clearance < PARAMS.max_level_clearance]
    found: dict[str, object] = {"walks": len(everyone), "side_on": len(side_on)}
    for names, walkers in (("sway", "cadence"), everyone), (("froude", "stride", "sole"), side_on):
        for name in names if walkers else ():
            values = [getattr(each, name) for each in walkers]
            found[name] = np.percentile(values, PERCENTILES).round(3).tolist()
    return {**found, "types": Counter(type_of(*each, None) for each in measured)}
