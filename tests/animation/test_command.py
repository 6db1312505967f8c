"""`gaitwatch joints --out FILE.bvh`, from video and the real model to an independent reader."""

import sys
from datetime import date

import numpy as np
import pybvh
import pytest

from gaitwatch.cli.joints import joints
from gaitwatch.gallery.store import Gallery
from gaitwatch.synthetic import Scene, Walk, Walker, crossing
from gaitwatch.synthetic.camera import Pinhole
from gaitwatch.synthetic.skeleton import as_xyz
from gaitwatch.synthetic.skeleton import joints as true_joints
from gaitwatch.types import GaitwatchError
from gaitwatch_lab import animating as lab
from support import SMALL, drawn_pass, gaitwatch

TARGET = 3  # per cent of the height


def rms(errors):
    return np.sqrt(np.mean(errors**2))


def test_one_view_gives_a_walk_whose_feet_do_not_slide_as_the_models_do(clips, tmp_path):
    walk = crossing(Walker.random(2), leftwards=True, seed=4)
    clip, out = clips / "stranger.mp4", tmp_path / "walk.bvh"
    said = gaitwatch("joints", clip, "--height", walk.walker.height_m, "--out", out).stdout
    file = lab.played(out, said)
    assert file.times_s[-1] - file.times_s[0] > 2.5
    assert rms(lab.errors_in_the_plane(walk, file)) < TARGET
    assert max(lab.slides_mm(walk, file.times_s, file.points[:, lab.TOES])) < 2

    bvh = pybvh.read_bvh_file(out)
    nodes = bvh.node_positions()
    bones = np.linalg.norm(
        np.subtract(*nodes[:, np.transpose(bvh.node_edges)].swapaxes(0, 1)), 2, 2
    )
    assert np.ptp(bones, axis=0).max() < 1e-3
    assert nodes[..., 1].min() == pytest.approx(0, abs=0.01)
    assert nodes[..., 1].max() == pytest.approx(100 * walk.walker.height_m, rel=0.04)
    assert (bvh.rest_up, bvh.rest_forward, round(bvh.fps)) == ("+y", "+z", 30)

    # The table has the model's own joints. Saving it loads nothing of the animation.
    program = sys.executable, "-X", "importtime", "-m", "gaitwatch"
    imports = gaitwatch("joints", clip, "--out", tmp_path / "walk.csv", program=program).stderr
    assert "gaitwatch.diagnostics.joints" in imports
    assert "animat" not in imports
    table = np.genfromtxt(tmp_path / "walk.csv", delimiter=",", names=True)
    camera, toes = Pinhole(*SMALL), []
    for row in table:
        guesses = np.array([[row[f"{s}_toe_x"], row[f"{s}_toe_y"]] for s in ("left", "right")])
        true = true_joints(walk, row["time_s"])
        pixels = camera.project(as_xyz({n: true[n] for n in ("left_toe", "right_toe")}))
        toes.append(guesses[np.linalg.norm(pixels[:, None] - guesses, axis=2).argmin(1)])
    metres = np.array(toes) * 6 / camera.focal_px
    assert np.median(lab.slides_mm(walk, table["time_s"], metres)) > 10


def test_two_views_give_a_walk_in_space_and_to_scale(model, tmp_path, capsys):
    clips = [tmp_path / "side.mp4", tmp_path / "corner.mp4"]
    walk, side = lab.film(300, 0, clips[0], (480, 270), 15)
    _, corner = lab.film(300, 45, clips[1], (480, 270), 15)
    config, out = tmp_path / "views.toml", tmp_path / "walk.bvh"
    config.write_text(lab.config_of({"side": side, "corner": corner}))
    views = {"clips": list(map(str, clips)), "cameras": ["side", "corner"], "config": config}
    with pytest.raises(GaitwatchError, match="two views measure the height"):
        joints(out, height=1.8, **views)
    joints(out, **views)
    file = lab.played(out, capsys.readouterr().out)
    assert rms(lab.errors_in_space(walk, file)) < TARGET
    assert max(lab.slides_mm(walk, file.times_s, file.points[:, lab.TOES])) < 2


def test_a_default_gallery_gives_a_loop(gallery, tmp_path, capsys):
    walk, out = crossing(Walker.random(1), seed=1), tmp_path / "ana.bvh"
    joints(out, person="Ana", folder=gallery, height=walk.walker.height_m)
    assert "in 2 walks" in capsys.readouterr().out
    file = lab.as_a_stride(walk, lab.played(out))
    assert lab.errors_in_the_plane(walk, file).mean() < TARGET
    assert max(lab.slides_mm(walk, file.times_s, file.points[:, lab.TOES])) < 2
    assert np.ptp(file.points[-1] - file.points[0], axis=0).max() < 1e-4


@pytest.mark.parametrize(
    ("change", "error"),
    [
        (lambda manifest: setattr(manifest.people["Ana"], "suspended", True), "suspended"),
        (lambda manifest: setattr(manifest, "requires_consent", True), "no consent"),
    ],
)
def test_someone_who_may_not_be_named_is_not_animated(gallery, tmp_path, change, error):
    with Gallery(gallery).changing() as manifest:
        change(manifest)
    with pytest.raises(GaitwatchError, match=f"'Ana' may not be animated: {error}"):
        joints(tmp_path / "ana.bvh", person="Ana", folder=gallery)
    assert not (tmp_path / "ana.bvh").exists()


def test_nor_is_someone_who_has_expired(gallery, tmp_path):
    store = Gallery(gallery)
    manifest = store.read()
    manifest.people["Ana"].expires = date(2020, 1, 1)
    store.manifest_path.write_text(manifest.model_dump_json())
    with pytest.raises(GaitwatchError, match="no one is enrolled as 'Ana'"):
        joints(tmp_path / "ana.bvh", person="Ana", folder=gallery)


def test_masks_have_no_joints_to_animate(tmp_path):
    Gallery(tmp_path / "gallery").add("Bo", [drawn_pass(1)])
    with pytest.raises(GaitwatchError, match="'Bo' has no pass with joints"):
        joints(tmp_path / "bo.bvh", person="Bo", folder=tmp_path / "gallery")


def test_a_slanting_walk_is_refused(model, tmp_path):
    Scene([Walk(Walker(), [(-1.2, 5), (1.2, 7)])], SMALL, 12).write(tmp_path / "slant.mp4")
    with pytest.raises(GaitwatchError, match=r"slant\.mp4: no walk is side-on"):
        joints(tmp_path / "walk.bvh", [str(tmp_path / "slant.mp4")])


@pytest.mark.parametrize(
    ("name", "options", "error"),
    [
        ("old.bvh", {"clips": ["a.mp4"]}, "give the name of a new .bvh file"),
        ("new.fbx", {"clips": ["a.mp4"]}, "a new .csv or .bvh file"),
        ("new.csv", {"clips": ["a.mp4"], "loop": True}, "need --out FILE.bvh"),
        ("new.bvh", {}, "give one clip"),
        ("new.bvh", {"clips": ["a.mp4", "b.mp4"]}, "give one clip"),
        ("new.bvh", {"clips": ["a.mp4"], "person": "Ana"}, "not both"),
        ("new.bvh", {"clips": ["a.mp4"], "folder": "gallery"}, "--gallery needs --person"),
        ("new.bvh", {"clips": ["a.mp4"], "height": 175}, "--height is in metres"),
        ("new.bvh", {"clips": ["a.mp4"], "height": float("nan")}, "--height is in metres"),
    ],
)
def test_bad_options_are_refused_and_nothing_is_overwritten(tmp_path, name, options, error):
    (tmp_path / "old.bvh").write_text("kept")
    with pytest.raises(GaitwatchError, match=error):
        joints(tmp_path / name, **options)
    assert [path.read_text() for path in tmp_path.glob("*.*")] == ["kept"]
