from dataclasses import replace

import cv2
import numpy as np
import pytest
from pydantic import ValidationError

from gaitwatch.gait.cycles import cycles_of
from gaitwatch.gallery.records import MIN_PASSES_IN_A_SUM, StrangersSum
from gaitwatch.gallery.store import Gallery, NewPass
from gaitwatch.recognition import calibrating
from gaitwatch.recognition.calibration import Trials
from gaitwatch.recognition.decision import MatchingSettings
from gaitwatch.recognition.index import Index
from gaitwatch.recognition.locale import Locale
from gaitwatch.recognition.probe import verdicts
from gaitwatch.recognition.strangers import sums_of
from gaitwatch.signatures import method_named
from gaitwatch.signatures.method import describe_all
from gaitwatch_lab.population import SIZE, walk_of
from support import STRIPS


def at_the_site(person, take):
    """Its masks make everyone fat, and so alike."""
    kernel = np.ones((3, 9), np.uint8)
    return [replace(b, silhouette=cv2.dilate(b.silhouette, kernel)) for b in walk_of(person, take)]


@pytest.fixture(scope="module")
def strangers():
    return [describe_all(STRIPS, cycles_of(at_the_site(n, 0))) for n in range(1, 22)]


def test_nothing_is_kept_of_too_few_or_for_another_method(strangers):
    assert sums_of(STRIPS, strangers[: MIN_PASSES_IN_A_SUM - 1]) == []
    assert sums_of(method_named("gei"), strangers) == []
    with pytest.raises(ValidationError):
        StrangersSum(passes=MIN_PASSES_IN_A_SUM - 1, view=(1.5, 0), levels=[])


def test_a_sites_average_sets_its_people_apart_at_that_camera_alone(strangers, tmp_path):
    gallery = Gallery(tmp_path)
    gallery.add("Ana", [NewPass(at_the_site(0, take), "clip", SIZE) for take in (0, 1)])
    (kept,) = sums_of(STRIPS, strangers)
    assert kept.passes == len(strangers)
    calibration = calibrating.calibration_of(gallery, Trials([0]), 100, [kept])
    calibrating.save(gallery, STRIPS, "porch", calibration)
    index = Index.load([gallery], STRIPS)

    def score(person, camera):
        cycles = cycles_of(at_the_site(person, 2))
        *_, last = verdicts(index, cycles, MatchingSettings(), Locale((camera,), SIZE))
        return last.ranking[0].score

    others = {camera: [score(n, camera) for n in (22, 23, 24)] for camera in ("porch", "hall")}
    assert np.mean(others["porch"]) < np.mean(others["hall"]) - 0.2
    assert score(0, "porch") > 3
