from dataclasses import replace

import numpy as np
import pytest

from gaitwatch.config import load_config
from gaitwatch.gait import space
from gaitwatch.geometry.floor import Ground
from gaitwatch.pipeline import PipelineSettings
from gaitwatch.synthetic import Scene, Walk, Walker, crossing
from gaitwatch.synthetic.camera import Mount
from gaitwatch.synthetic.skeleton import as_xyz, joints
from gaitwatch.types import JOINTS, GaitwatchError
from gaitwatch_lab import measuring
from gaitwatch_lab.walkers import TYPES, floor_of, walk_of_type, watched
from support import SMALL, lab, watch

approx = pytest.approx


def measured(walk, model=None, mount=None, marked=False):
    scene = Scene([walk], (480, 270), mount=mount)
    floor = floor_of(scene) if marked else None
    return watched(scene.frames() if model else scene.silhouettes(), model, floor=floor)[0].event


@pytest.mark.parametrize("kind", TYPES)
def test_each_type_is_told_with_its_cadence_and_stride(model, kind):
    event = measured(walk := walk_of_type(kind, 0), model)
    assert event.gait == kind
    assert event.measures.cadence == approx(120 / walk.cycle_s, rel=0.03)
    assert event.measures.stride == approx(
        walk.stride_m / walk.walker.height_m, rel=0.05 if kind == "tiptoe" else 0.03
    )
    assert (event.measures.sway > 0.02) == (kind == "totter")
    assert event.measures.height_m is None


@pytest.mark.parametrize("limp", [0, 0.15])
def test_symmetry_is_the_shorter_step_over_the_longer(limp):
    walk = crossing(replace(Walker.random(3), limp=limp))
    shorter, longer = sorted(np.diff(walk.heel_strikes_s)[:2])
    assert shorter / longer == approx(1 - limp)
    assert measured(walk).measures.symmetry == approx(1 - limp, abs=0.04)


def test_variability_follows_that_of_the_strides():
    walks = [crossing(replace(Walker(), unsteadiness=size), z=9, seed=1) for size in (0, 0.06)]
    steady, unsteady = (measured(walk).measures.variability for walk in walks)
    strides = np.subtract(walks[1].heel_strikes_s[2:], walks[1].heel_strikes_s[:-2])
    assert steady < 0.008
    assert unsteady == approx(strides.std() / strides.mean(), rel=0.5)


@pytest.mark.parametrize("mount", [Mount(), Mount(3.2, 20, 0.8)], ids=["level", "from above"])
@pytest.mark.parametrize(
    "path", [[(-2, 6), (2, 6)], [(-1.5, 8.5), (1.5, 5.5)]], ids=["side-on", "slanting"]
)
def test_a_marked_floor_gives_metres_from_any_angle(mount, path):
    walk = Walk(Walker.random(5), path)
    found = measured(walk, mount=mount, marked=True).measures
    assert (found.height_m, found.speed_m_s, found.stride_m) == approx(
        (walk.walker.height_m, walk.speed_m_s, walk.stride_m), rel=0.035
    )


def test_without_a_floor_a_slanting_walk_has_no_speed():
    event = measured(Walk(Walker(), [(-1.5, 8.5), (1.5, 5.5)]))
    assert (event.gait, event.measures.speed, event.measures.stride) == ("walk", None, None)


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        (
            "[100, 300, 0, 0], [0.8, 0.9, 3, 0], [0.7, 0.6, 3, 3], [0.3, 0.6, 0, 3]",
            "shares of the picture",
        ),
        (
            "[0.2, 0.9, 0, 0], [0.8, 0.9, 300, 0], [0.7, 0.6, 300, 300], [0.3, 0.6, 0, 300]",
            "are in metres",
        ),
        (
            "[0.2, 0.9, 0, 0], [0.8, 0.9, 3, 0], [0.7, 0.6, 0, 3], [0.3, 0.6, 3, 3]",
            "may be swapped",
        ),
        ("[0.2, 0.9, 0, 0], [0.5, 0.9, 1, 0], [0.8, 0.9, 2, 0], [0.3, 0.6, 0, 3]", "on a line"),
        ("[0.2, 0.9, 0, 0]", "at least 4"),
    ],
)
def test_a_wrong_floor_is_explained(tmp_path, points, cause):
    (tmp_path / "c.toml").write_text(f"[cameras.a]\nsource = 'usb:0'\nfloor = [{points}]")
    with pytest.raises(GaitwatchError, match=f"line 3.*{cause}"):
        load_config(tmp_path / "c.toml")


def test_heights_and_speeds_of_real_people_agree_with_a_published_calibration(data, model):
    found = measuring.against_calibration(data / "pets", model)
    assert found["measured"] >= 15
    assert found["median_height_error"] < 0.04
    assert found["median_speed_error"] < 0.07


def test_two_views_give_the_true_angles_though_one_swaps_the_legs():
    walk, views = Walk(Walker(), [(-1.5, 7), (1.5, 6)]), []

    def true(time_s):
        found = joints(walk, time_s)
        return as_xyz({name: found.get(name, found["head"]) for name in JOINTS})

    for turn, times in ((0, np.arange(0, 2, 1 / 15)), (0.9, np.arange(0.02, 2, 1 / 25))):
        camera, centre = Scene([], SMALL, mount=Mount(2.5, 12)).camera, np.array([0, 0, 6.5])
        about = np.array(
            [[np.cos(turn), 0, np.sin(turn)], [0, 1, 0], [-np.sin(turn), 0, np.cos(turn)]]
        )

        def project(points, about=about, camera=camera, centre=centre):
            return camera.project((points - centre) @ about + centre)

        marks = np.array([(-1, 0, 5.5), (1, 0, 5.5), (1, 0, 7.5), (-1, 0, 7.5)])
        ground = Ground(np.hstack([project(marks) / SMALL, marks[:, ::2]]), SMALL)
        order = (
            [0, *(n + 1 - 2 * (n % 2 == 0) for n in range(1, len(JOINTS)))] if turn else slice(None)
        )
        views.append(
            space.Seen([(time_s, project(true(time_s))[order]) for time_s in times], ground)
        )
    times, points = space.triangulated(*views)
    expected = np.array([true(time_s)[:, [0, 2, 1]] for time_s in times])
    assert len(times) > 25
    assert points == approx(expected, abs=0.04)
    assert space.angles_in_space(points) == approx(space.angles_in_space(expected), abs=4)


def test_types_are_fitted_to_a_users_labels(tmp_path, model):
    """To this user, what the definitions call a hurry is a walk, and a walk is a stroll."""
    rows = ["file,person,gait"]
    for person, (kind, label) in enumerate([("hurry", "Walk"), ("walk", "stroll")] * 2):
        Scene([walk_of_type(kind, person)], SMALL, 15).write(tmp_path / f"{person}.mp4")
        rows.append(f"{person}.mp4,{person},{label}")
    (tmp_path / "list.csv").write_text("\n".join(rows))
    assert (
        "right 100% of the time"
        in lab("train", "types", tmp_path / "list.csv", tmp_path / "types.json").stdout
    )
    settings = PipelineSettings(gait_types=tmp_path / "types.json")
    for kind, label in ("hurry", "walk"), ("walk", "stroll"):
        events, _ = watch(
            Scene([walk_of_type(kind, 4)], SMALL, 15).frames(),
            model,
            gait_types=settings.gait_types,
        )
        assert events[-1].gait == label
