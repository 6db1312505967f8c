from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from gaitwatch.gait.cycles import cycles_of
from gaitwatch.gallery.records import CLIP_CAMERA
from gaitwatch.gallery.store import Gallery, NewPass
from gaitwatch.recognition.decision import MatchingSettings
from gaitwatch.recognition.index import Index
from gaitwatch.recognition.locale import Locale
from gaitwatch.recognition.probe import Probe
from gaitwatch.recognition.stature import Mounting
from gaitwatch.synthetic import Walk, Walker
from support import SMALL, STRIPS, true_bodies

THRESHOLDS = MatchingSettings()
HEIGHTS_M = {"Ana": 1.6, "Bo": 1.78}


@cache
def walk(person, z, factor=1.0):
    """Across the picture at that distance, by someone who may be taller or shorter than usual."""
    walker = replace(Walker.random(len(person)), height_m=factor * HEIGHTS_M[person])
    return true_bodies(Walk(walker, [(-3, z), (3, z)], seed=round(10 * z)))


def zoomed(bodies, factor):
    middle = np.divide(SMALL, 2)
    return [
        replace(b, corner=tuple(middle + factor * (b.corner - middle)), scale=factor * b.scale)
        for b in bodies
    ]


def enrolled(folder, camera):
    gallery = Gallery(folder)
    for person in HEIGHTS_M:
        gallery.add(person, [NewPass(walk(person, z), camera, SMALL) for z in (5.5, 6.5, 7.5)])
    return Index.load([gallery], STRIPS)


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return enrolled(tmp_path_factory.mktemp("porch"), "porch")


def verdict(index, bodies, camera="porch", size=SMALL, mounting=None):
    probe = Probe(Locale((camera,), size, mounting or Mounting()))
    for cycle in cycles_of(bodies):
        probe.add(index, cycle)
    found = probe.verdict(index, THRESHOLDS, None)
    probe.check_mounting(index, THRESHOLDS)
    return found


def gain(index, bodies, **options):
    """What stature adds to the best score."""
    alone = verdict(index, bodies, "elsewhere").ranking[0].score
    return verdict(index, bodies, **options).ranking[0].score - alone


@pytest.mark.parametrize("z", [6, 7])
def test_the_right_height_counts_for_someone_at_a_new_distance_and_the_wrong_one_against(index, z):
    assert gain(index, walk("Ana", z)) > 0.05
    assert gain(index, walk("Ana", z, 0.9)) < -0.25


@pytest.mark.parametrize("factor", [1.04, 1.12], ids=["heels or a hat", "a child who has grown"])
def test_another_height_does_not_defeat_the_gait(index, factor):
    assert verdict(index, walk("Ana", 6, factor)).decision.person == "Ana"


def test_it_is_not_used_for_clips_of_no_camera_or_in_a_picture_of_another_shape(index, tmp_path):
    short = walk("Ana", 6, 0.9)
    assert gain(enrolled(tmp_path, CLIP_CAMERA), short, camera=CLIP_CAMERA) == 0
    assert gain(index, short, size=(SMALL[0], SMALL[0])) == 0


def test_a_larger_picture_of_the_same_view_is_the_same_camera(index):
    bodies = walk("Ana", 6)
    doubled = [replace(b, corner=tuple(2 * np.array(b.corner)), scale=2 * b.scale) for b in bodies]
    found = gain(index, doubled, size=(2 * SMALL[0], 2 * SMALL[1]))
    assert found == pytest.approx(gain(index, bodies), abs=1e-3)


def test_a_zoom_ends_its_use_within_a_few_passes_until_the_camera_is_put_back(index, caplog):
    mounting = Mounting()
    moved = [gain(index, zoomed(walk("Bo", 7), 1.25), mounting=mounting) for _ in range(5)]
    assert moved[0] < -0.25
    assert moved[-1] > -0.03
    assert caplog.text.count("moved or zoomed") == 1
    back = [gain(index, walk("Bo", 7), mounting=mounting) for _ in range(8)]
    assert back[-1] > 0.05


def test_strangers_do_not_shake_the_trust(index):
    mounting = Mounting()
    stranger = replace(Walker.random(9), height_m=1.4)
    verdict(index, true_bodies(Walk(stranger, [(-3, 6), (3, 6)])), mounting=mounting)
    assert mounting.trust == Mounting().trust
