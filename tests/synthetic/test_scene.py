from itertools import islice

import cv2
import numpy as np
import pytest

from gaitwatch.synthetic import Scene, Walk, Walker, crossing
from gaitwatch.synthetic.camera import Mount, Pinhole
from gaitwatch.types import GaitwatchError

SMALL = (320, 180)


def standing(x=0.0, z=6.0):
    return Walk(Walker(), [(x, z), (x + 1, z)], pauses={0: 5})


def first(frames):
    return next(frames).image.astype(int)


def test_frames_follow_the_seed_with_new_noise_in_each():
    def two_frames(seed):
        scene = Scene([standing()], SMALL, seed=seed, noise=3)
        return np.array([frame.image for frame in islice(scene.frames(), 2)], int)

    frames = two_frames(1)
    assert np.array_equal(frames, two_frames(1))
    assert not np.array_equal(frames, two_frames(2))
    assert np.std(frames[0] - frames[1]) == pytest.approx(3 * 2**0.5, rel=0.1)


@pytest.mark.parametrize("size", [(640, 360), (160, 120), (1280, 720)])
def test_the_field_of_view_is_the_same_at_any_size(size):
    rows = np.flatnonzero(Scene([standing()], size).masks(0)[0].any(axis=1))
    assert len(rows) * 640 / size[0] == pytest.approx(200, abs=9)
    assert 0 < rows[0] < rows[-1] < size[1] - 1


@pytest.mark.parametrize("gait", ["walk", "run"])
@pytest.mark.parametrize("z", [4.5, 6, 10])
def test_a_crossing_starts_and_ends_out_of_view(gait, z):
    for seed in range(10):
        walk = crossing(Walker.random(seed), seed % 2 == 1, z, gait=gait, seed=seed)
        scene = Scene([walk], SMALL)
        start, early, end = (scene.masks(share * walk.end_s)[0] for share in (0, 0.3, 1))
        assert not (start | end).any()
        assert (np.nonzero(early)[1].mean() > SMALL[0] / 2) == (seed % 2 == 1)


def test_a_walk_is_absent_outside_its_time():
    walk = Walk(Walker(), [(-1, 6), (1, 6)], start_s=1)
    scene = Scene([walk], SMALL)
    assert [scene.masks(time_s)[0].any() for time_s in (0.9, 1, walk.end_s, walk.end_s + 0.1)] == [
        0,
        1,
        1,
        0,
    ]


def test_the_mask_is_what_was_drawn_and_the_shadow_lies_outside_it():
    empty = first(Scene([], noise=0, duration_s=1).frames())
    plain, shadowed = (
        first(Scene([standing()], noise=0, shadows=shadows).frames()) for shadows in (False, True)
    )
    mask = Scene([standing()]).masks(0)[0]
    changed = np.abs(plain - empty).max(axis=2) > 30
    assert (changed & mask).sum() / (changed | mask).sum() > 0.9
    assert ((plain - shadowed).min(axis=2)[~mask] > 10).sum() > 200


def test_nearer_people_and_posts_hide_farther_people():
    near, far = standing(z=5), standing(x=0.1, z=7)
    near_alone, far_alone = (Scene([walk]).masks(0)[0] for walk in (near, far))
    assert (near_alone & far_alone).any()
    assert np.array_equal(Scene([near, far]).masks(0), [near_alone, far_alone & ~near_alone])

    scene = Scene([near, far], noise=0, shadows=False, posts=[(0, 6, 1)])
    assert np.array_equal(scene.masks(0), [near_alone, np.zeros_like(far_alone)])
    assert np.array_equal(first(scene.silhouettes()), np.dstack([255 * near_alone] * 3))
    without_far = Scene([near], noise=0, shadows=False, posts=[(0, 6, 1)])
    assert np.array_equal(first(scene.frames()), first(without_far.frames()))


def test_a_written_clip_reads_back(tmp_path):
    scene = Scene([standing()], SMALL, fps=10, duration_s=1.2)
    assert [frame.time_s for frame in scene.frames()] == [index / 10 for index in range(12)]
    scene.write(tmp_path / "clip.mp4")
    clip = cv2.VideoCapture(str(tmp_path / "clip.mp4"))
    assert (clip.get(cv2.CAP_PROP_FRAME_COUNT), clip.get(cv2.CAP_PROP_FPS)) == (12, 10)
    assert np.abs(clip.read()[1] - first(scene.frames())).mean() < 5


def test_an_unwritable_clip_is_named(tmp_path):
    with pytest.raises(GaitwatchError, match="missing"):
        Scene([standing()], SMALL).write(tmp_path / "missing" / "clip.mp4")


def test_a_tilted_camera_has_what_it_points_at_in_the_middle():
    camera = Pinhole(640, 480, Mount(3, 45))
    middle, nearer = camera.project(np.array([[0, 1, 2], [0.5, 0, 1]]))
    assert middle == pytest.approx([320, 240])
    assert (nearer > middle).all()
