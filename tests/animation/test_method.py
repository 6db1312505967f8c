"""The method alone, on true joints that are made noisy and have their sides shuffled."""

from dataclasses import replace

import numpy as np
import pybvh
import pytest

from gaitwatch.animation.sightings import View, from_the_side, from_two_views
from gaitwatch.diagnostics.animating import Found, animate
from gaitwatch.inference.masks import body_from_mask
from gaitwatch.synthetic import Scene, Walk, Walker, crossing
from gaitwatch.synthetic.camera import Mount
from gaitwatch.synthetic.skeleton import as_xyz, joints
from gaitwatch.types import JOINTS, GaitwatchError
from gaitwatch_lab import animating as lab
from gaitwatch_lab.walkers import floor_of
from support import SMALL

NOISE = 0.01  # of the height
LEVEL = Mount(1.6, 7)


def seen(walk, mount=LEVEL):
    random = np.random.default_rng(0)
    scene = Scene([walk], SMALL, 15, mount=mount)
    bodies = []
    for frame in scene.silhouettes():
        body = body_from_mask(frame.time_s, frame.image[..., 0], (0, 0), 1, "given")
        if not body or body.box.left < 2 or body.box.right > SMALL[0] - 2:
            continue
        true = joints(walk, frame.time_s)
        pixels = scene.camera.project(as_xyz({n: true.get(n, true["head"]) for n in JOINTS}))
        pixels += random.normal(0, NOISE * body.box.height, pixels.shape)
        order = random.permuted(np.arange(1, len(JOINTS)).reshape(-1, 2), axis=1).ravel()
        bodies.append(replace(body, joints=np.insert(pixels[[0, *order]], 2, 0.8, axis=1)))
    return View(bodies, SMALL)


@pytest.fixture
def play(tmp_path):
    def played(walks, height_m=None, number=None, loop=False):
        text, summary = animate(Found(list(walks)), number, height_m, loop=loop)
        (tmp_path / "walk.bvh").write_text(text)
        channels = np.loadtxt(text.split("Frame Time")[1].splitlines()[1:])
        assert abs(np.diff(channels[:, 3:], axis=0)).max() < 45  # no angle jumps
        return lab.played(tmp_path / "walk.bvh", summary)

    return played


def rms(errors):
    return np.sqrt(np.mean(errors**2))


@pytest.mark.parametrize("person", range(200, 204))
def test_sides_are_sorted_out_and_planted_feet_stay_put(person, play):
    walk = crossing(Walker.random(person), leftwards=person % 2 == 1, seed=person)
    (sightings,) = from_the_side(seen(walk))
    file = play([sightings], walk.walker.height_m)
    assert rms(lab.errors_in_the_plane(walk, file)) < 2
    toes = file.points[:, lab.TOES]
    assert max(lab.slides_mm(walk, file.times_s, toes)) < 2
    assert toes[..., 1].min() == pytest.approx(0, abs=1e-4)


def test_a_camera_that_looks_down_is_levelled_unless_it_is_too_steep(play):
    assert not list(from_the_side(seen(crossing(Walker(), z=4), Mount(5, 46))))
    walk = crossing(Walker.random(204), seed=1)
    file = play(from_the_side(seen(walk, Mount(3, 19))), walk.walker.height_m)
    assert rms(lab.errors_in_the_plane(walk, file)) < 3


def test_a_runner_leaves_the_floor_and_bends_the_knee_past_a_right_angle(play, tmp_path):
    walk = crossing(Walker(knee_flexion=1.4), z=8, gait="run")
    file = play(from_the_side(seen(walk)), walk.walker.height_m)
    assert rms(lab.errors_in_the_plane(walk, file)) < 3
    assert file.points[:, lab.TOES, 1].min(1).max() > 0.02
    bvh = pybvh.read_bvh_file(tmp_path / "walk.bvh")
    assert np.degrees(bvh.joint_angles[:, bvh.joint_index["LeftLeg"]]).max() > 90


@pytest.mark.parametrize(("limp", "share"), [(0, 0.5), (0.3, 0.56)])
def test_a_loop_of_walks_both_ways_closes_and_keeps_a_limp(play, limp, share):
    walker = Walker(limp=limp)
    walks = [crossing(walker, leftwards, seed=1) for leftwards in (False, True)]
    file = play([each for walk in walks for each in from_the_side(seen(walk))], 1.75, loop=True)
    moved = file.points[-1] - file.points[0]
    assert moved == pytest.approx(np.tile(moved[0] * (0, 0, 1), (len(moved), 1)), abs=1e-4)
    assert moved[0, 2] == pytest.approx(walks[0].stride_m, rel=0.03)
    assert file.times_s[-1] == pytest.approx(walks[0].cycle_s, rel=0.03)
    speeds = np.diff(file.points, axis=0)
    changes = abs(speeds - np.roll(speeds, 1, axis=0)).max((1, 2))
    assert changes[0] <= changes[1:].max()  # no jolt at the seam

    # The feet are furthest apart at each strike, and `share` of the time is from left to right.
    left, right = (list(lab.TRUE_NAMES).index(f"{side}Foot") for side in ("Left", "Right"))
    lead = file.points[:-1, left, 2] - file.points[:-1, right, 2]
    assert lead[0] > 0.95 * lead.max()
    smooth = np.fft.irfft(np.fft.rfft(lead)[:4], 1000)
    assert (smooth.argmin() - smooth.argmax()) % 1000 / 1000 == pytest.approx(share, abs=0.02)


def test_someone_who_turns_round_makes_two_walks(play):
    walk = Walk(Walker.random(205), [(-2.4, 6), (2.2, 6), (-1.6, 6.1)], pauses={1: 1})
    there, back = from_the_side(seen(walk))
    assert play([there, back]).times_s[-1] < back.times_s[0]  # the longer
    file = play([there, back], number=2)
    assert file.times_s[0] > there.times_s[-1]
    assert (np.diff(file.points[:, 0, 2]) > 0).all()
    with pytest.raises(GaitwatchError, match="there is no walk 3: found 2 walks"):
        play([there, back], number=3)
    with pytest.raises(GaitwatchError, match="several people are in view"):
        animate(Found([there, back], had_company=True), None, None, loop=True)


@pytest.mark.parametrize("path", [[(-2, 5), (2, 8)], [(0.2, 10), (0, 5)]])
def test_a_walk_that_is_not_side_on_is_left_out(path):
    assert not list(from_the_side(seen(Walk(Walker(), path))))


def test_two_views_follow_a_bend_and_a_floor_marked_either_way_round_is_not_mirrored(play):
    path = np.array([-2.4 - 0.4j, 0.3j, 2.4 - 0.4j])
    corners = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j])
    views, floors = [], []
    for turn in np.exp(-0.7j), 1:
        places, marked = ([(p.real, p.imag + 6) for p in each * turn] for each in (path, corners))
        walk = Walk(Walker.random(206), places, seed=1)
        views.append(seen(walk))
        pixels = np.array(floor_of(Scene([walk], SMALL, mount=LEVEL), marked))[:, :2]
        floors.append(np.column_stack([pixels, corners.real, corners.imag + 6]))
    for sign in 1, -1:
        marks = [tuple(map(tuple, floor * (1, 1, 1, sign))) for floor in floors]
        assert rms(lab.errors_in_space(walk, play(from_two_views(views, marks)))) < 2.5
