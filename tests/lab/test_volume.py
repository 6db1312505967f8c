"""Carving a walker from several views, and the thighs in the volume."""

import csv
import json
import subprocess
import sys
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from gaitwatch.geometry.floor import Ground
from gaitwatch.inference.given_masks import GivenMasks
from gaitwatch.inference.masks import body_from_mask
from gaitwatch.pipeline import PipelineSettings
from gaitwatch.synthetic import Scene, Walker, crossing
from gaitwatch.types import GaitwatchError
from gaitwatch_lab.cli.main import app
from gaitwatch_lab.volume import trial
from gaitwatch_lab.volume.clips import footage_of, legs_in
from gaitwatch_lab.volume.method import VOXEL_M, View, Volume
from support import SMALL

THREE, FOUR = (0, 120, 240), (0, 90, 180, 270)
BOUND = 4  # degrees, RMS
SHORTER = 0.38  # times the trial's path: one stride


@cache
def ring(heading, bearings=THREE):
    path = [SHORTER * end for end in trial.straight(heading)]
    return [trial.staged(Walker.random(200 + heading), path, each, heading) for each in bearings]


@cache
def footage():
    return [trial.filmed(*view) for view in ring(0)]


def error_of(thighs, times_s, heading):
    scene, _ = ring(heading)[0]
    return trial.rms(thighs - trial.true_thighs(scene.walks[0], times_s))


def test_three_views_of_a_post_carve_a_hexagonal_prism():
    centre, radius_m, height_m = np.array([0.3, -0.2]), 0.25, 1.6
    turns = np.linspace(0, 2 * np.pi, 90)
    circle = centre + radius_m * np.column_stack([np.cos(turns), np.sin(turns)])
    post = np.array([(x, y, z, 1) for x, y in circle for z in (0, height_m)])
    views = []
    for _, floor in ring(0):
        ground = Ground(floor, trial.SIZE)
        seen = post @ ground.projection.T
        corners = np.rint(16 * (seen[:, :2] / seen[:, 2:] - 0.5)).astype(np.int32)
        mask = np.zeros(trial.SIZE[::-1], np.uint8)
        cv2.fillConvexPoly(mask, cv2.convexHull(corners), 255, shift=4)
        views.append(View(body_from_mask(0, mask, (0, 0), 1, "given"), ground))
    volume = Volume(0, views)
    points, depths = volume.voxels()
    waist = (depths > 0) & (abs(points[:, 2] - 0.82) < VOXEL_M / 2)
    assert waist.sum() * VOXEL_M**2 == pytest.approx(2 * np.sqrt(3) * radius_m**2, rel=0.08)
    assert volume.depths(np.array([[[*centre, 0.8]]])) == pytest.approx(radius_m, abs=0.02)
    assert volume.crown == pytest.approx([*centre, height_m], abs=0.07)
    assert volume.agreement() > 0.97


@pytest.mark.parametrize(("heading", "bearings"), [(90, FOUR), (0, (0, 90, 180))])
def test_thighs_are_true_in_a_walk_straight_at_a_camera(heading, bearings):
    """Opposite cameras show the same outline, so these rings leave phantom legs."""
    errors = trial.errors(ring(heading, bearings))
    assert len(errors) > 12
    assert trial.rms(errors) < BOUND


def test_left_is_left_on_a_floor_that_is_marked_roughly_and_with_its_y_the_other_way():
    random, mirrored = np.random.default_rng(0), []
    for each, (_, floor) in zip(footage(), ring(0), strict=True):
        marks = np.array(floor) * (1, 1, 1, -1)
        marks[:, :2] += random.normal(0, 1, (4, 2)) / trial.SIZE
        mirrored.append(each._replace(ground=Ground(marks, trial.SIZE)))
    (legs,) = legs_in(mirrored)
    assert error_of(legs.thighs, legs.times_s, 0) < BOUND


def changed(footage, change):
    return footage._replace(bodies=change(footage.bodies))


def later(bodies):
    return [replace(body, time_s=body.time_s + 0.4) for body in bodies]


def standing(bodies):
    return [replace(bodies[5], time_s=body.time_s) for body in bodies]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda a, b, c: (a, b, c._replace(frame_s=1 / 25)), "25 frames a second and .* 15"),
        (lambda a, b, c: (a, b, changed(c, later)), "must start together"),
        (lambda a, b, c: (a, b._replace(ground=c.ground), c._replace(ground=b.ground)), "--camera"),
        (lambda a, b, c: (a, a, a), "along one line"),
        (lambda a, b, c: (a, changed(b, lambda x: x[:5]), changed(c, lambda x: x[9:])), "at once"),
        (lambda *each: [changed(one, standing) for one in each], "no one walked"),
    ],
    ids=["rates", "late", "swapped", "one place", "in turn", "standing"],
)
def test_views_that_cannot_give_thighs_are_refused(spoil, message):
    with pytest.raises(GaitwatchError, match=message):
        legs_in(spoil(*footage()))


@pytest.mark.parametrize(("people", "message"), [(0, "no one was seen"), (2, "two people")])
def test_a_clip_must_show_one_person(people, message):
    walks = [crossing(Walker.random(n), leftwards=n == 1) for n in range(people)]
    frames = Scene(walks, SMALL, 10, duration_s=2).silhouettes()
    with pytest.raises(GaitwatchError, match=f"hall.mp4: {message}"):
        footage_of("hall.mp4", frames, ring(0)[0][1], PipelineSettings(), GivenMasks())


def test_two_who_walk_so_close_as_to_be_one_track_are_refused():
    views = []
    for bearing, (scene, floor) in zip(THREE, ring(0), strict=True):
        path = [SHORTER * end + 0.25 + 0.4j for end in trial.straight(0)]
        walks = scene.walks + trial.staged(Walker.random(1), path, bearing, 1)[0].walks
        views.append((Scene(walks, scene.size, scene.fps, mount=trial.MOUNT), floor))
    with pytest.raises(GaitwatchError, match="does not fit one pair of legs"):
        trial.errors(views)


@pytest.fixture
def volume(tmp_path, monkeypatch):
    """Runs the command beside a config file, in which the cameras a, b and c are marked."""
    monkeypatch.chdir(tmp_path)
    tables = ['[cameras.bare]\nsource = "usb:9"']
    for n, (name, (_, floor)) in enumerate(zip("abc", ring(120), strict=True)):
        tables.append(f'[cameras.{name}]\nsource = "usb:{n}"\nfloor = {json.dumps(floor)}')
    (tmp_path / "site.toml").write_text("\n".join(tables))

    def run(clips, cameras, *words):
        named = [f"--camera={name}" for name in cameras]
        app(["volume", *clips, *named, "--config=site.toml", *words], standalone_mode=False)

    return run


def test_the_command_saves_angles_and_a_picture_from_videos_of_unequal_length(
    volume, tmp_path, model
):
    for name, (scene, _) in zip("abc", ring(120), strict=True):
        seconds = scene.duration_s - 0.5 * (name == "c")
        Scene(scene.walks, scene.size, scene.fps, duration_s=seconds, mount=trial.MOUNT).write(
            f"{name}.mp4"
        )
    volume(["a.mp4", "b.mp4", "c.mp4"], "abc", "--out=walk.csv")
    rows = list(csv.DictReader((tmp_path / "walk.csv").read_text().splitlines()))
    columns = {name: np.array([float(row[name]) for row in rows]) for name in rows[0]}
    found = np.column_stack([columns["left_thigh_degrees"], columns["right_thigh_degrees"]])
    assert len(rows) > 10
    assert error_of(found, columns["time_s"], 120) < BOUND
    assert columns["heading_degrees"] == pytest.approx(120, abs=8)
    assert columns["x_m"][0] > 0 > columns["y_m"][0]
    volumes = cv2.imread("walk.png")[:, :550].astype(int)
    blueness = volumes[..., 0] - volumes[..., 2]
    assert min((blueness > 100).sum(), (blueness < -100).sum()) > 500  # the thighs
    assert ((blueness == 0) & (abs(volumes[..., 0] - 165) < 65)).sum() > 10_000  # the body


@pytest.mark.parametrize(
    ("clips", "cameras", "out", "message"),
    [
        ("12", "ab", "new.csv", "three clips or more"),
        ("123", "ab", "new.csv", "a --camera for each"),
        ("123", ["a", "b", "bare"], "new.csv", "no floor for a camera named 'bare'"),
        ("123", "aba", "new.csv", "a is given twice"),
        ("121", "abc", "new.csv", "1 is given twice"),
        ("123", "abc", "new.csv", "1: no such file"),
        ("123", "abc", "table.csv", "a new .csv file"),
        ("123", "abc", "picture.csv", "a new .png file"),
        ("123", "abc", None, "give --out"),
    ],
)
def test_the_command_refuses_and_writes_nothing(volume, tmp_path, clips, cameras, out, message):
    for name in ("table.csv", "picture.png"):
        (tmp_path / name).write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(GaitwatchError, match=message):
        volume(clips, cameras, "--silhouettes", *([f"--out={out}"] if out else []))
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_with_no_clips_the_command_runs_the_trial(volume, monkeypatch, capsys):
    monkeypatch.setattr(trial, "HEADINGS", [300])
    monkeypatch.setattr(trial, "HALF_PATH_M", 0.7)
    volume([], [], "--people=1")
    heading, whole = map(json.loads, capsys.readouterr().out.splitlines())
    assert heading["heading"] == whole["worst_heading"] == 300
    assert 0 < whole["worst_heading_rms"] == heading["rms"] < BOUND
    assert 0.8 < whole["measured"] <= 1


def test_the_daemon_loads_none_of_this():
    heavy = "{'gaitwatch_lab', 'scipy', 'matplotlib'}"
    check = f"import sys, gaitwatch.service.daemon; print({heavy} & {{*sys.modules}})"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"
