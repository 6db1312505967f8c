from gaitwatch.gait.cycles import cycles_of
from gaitwatch.gait.slant import squared_up
from gaitwatch.recognition.index import Index
from gaitwatch.recognition.probe import Probe
from gaitwatch.signatures import STRIPS, shapes
from gaitwatch.synthetic import Walk, Walker, crossing
from support import true_bodies

ANA = Walker.random(1)
SIDE_ON, SLANTING = crossing(ANA, seed=1), Walk(ANA, [(-1.4, 8), (1.4, 5.5)], seed=2)


def test_squaring_up_brings_a_slanting_walk_nearer_to_the_side_on_one():
    side, slanting = (cycles_of(true_bodies(walk))[0] for walk in (SIDE_ON, SLANTING))
    before, after = (
        abs(shapes.aligned(each).mean(0) - shapes.aligned(side).mean(0)).sum()
        for each in (slanting, squared_up(slanting))
    )
    assert after < 0.85 * before


def test_only_a_slant_that_is_not_enrolled_is_squared_up():
    def is_redrawn(walk, view):
        cycle, probe = cycles_of(true_bodies(walk))[0], Probe()
        probe.add(Index(STRIPS, people={"Ana": {("walk", view)}}), cycle)
        return (probe._descriptions[cycle.manner]["body"] != STRIPS.describe(cycle)["body"]).any()

    assert is_redrawn(SLANTING, "side")
    assert not is_redrawn(SLANTING, "oblique_front")
    assert not is_redrawn(SIDE_ON, "side")
