import pytest

from gaitwatch.geometry.places import Places, Route
from gaitwatch.synthetic import Scene, Walker, crossing
from gaitwatch.types import Box
from support import SMALL, steps

VIEW = Box(0, 0, 200, 100)
GATE = Places(
    line=[(0.5, 0.4), (0.5, 0.8)],
    inside=(0.9, 0.6),
    zones={"step": [(0, 0.9), (1, 0.9), (1, 1), (0, 1)]},
)
LEFT, TOP = [(0, 0), (0.5, 0), (0.5, 1), (0, 1)], [(0, 0), (1, 0), (1, 0.5), (0, 0.5)]


def route(*feet):
    walked = Route(GATE)
    for x, y in feet:
        walked.visit(Box(x - 10, y - 50, x + 10, y), VIEW)
    return walked


@pytest.mark.parametrize(
    ("feet", "crossed"),
    [
        ([(50, 60), (150, 60)], ("in",)),
        ([(150, 60), (100, 60), (50, 60)], ("out",)),
        ([(50, 60), (150, 60), (50, 60), (150, 60)], ("out", "in")),
        ([(50, 60), (101, 60), (99, 60), (102, 60), (50, 60)], ()),
        ([(50, 90), (150, 90)], ()),
    ],
    ids=["in", "out", "to and fro", "standing on it", "past its end"],
)
def test_crossings(feet, crossed):
    assert route(*feet).crossed == crossed


def test_a_zone_goes_by_the_feet_even_below_the_picture():
    assert route((50, 85)).zones == ()
    assert route((50, 85), (50, 103)).zones == ("step",)


@pytest.mark.parametrize(
    ("places", "zones", "is_observed"),
    [
        ({"zones": {"left": LEFT, "sky": TOP}}, [("left",)], True),
        ({"zones": {"sky": TOP}}, [], True),
        ({"ignore": [TOP]}, [()], True),
        ({"ignore": [[(0, 0.6), (1, 0.6), (1, 1), (0, 1)]]}, [], False),
    ],
    ids=["in a zone", "in none", "before an ignored street", "on it"],
)
def test_only_what_is_watched_is_reported(model, places, zones, is_observed):
    frames = Scene([crossing(Walker.random(1), start_s=1)], SMALL, fps=15).frames()
    results = steps(frames, model, Places(**places), model={"small": "never"})
    events = [event for result in results for event in result.events]
    assert [event.zones for event in events if event.type == "pass"] == zones
    assert bool(events) == bool(zones)
    assert (sum(result.usage.runs for result in results) > 15) == is_observed
