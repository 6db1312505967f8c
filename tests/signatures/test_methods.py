"""Every method behind the one interface."""

import re
import subprocess
import sys
from functools import cache

import numpy as np
import pytest

from gaitwatch.gait.cycles import cycles_of
from gaitwatch.gallery.records import pack_arrays, unpack_arrays
from gaitwatch.gallery.store import Gallery
from gaitwatch.recognition.index import Index, Roll
from gaitwatch.signatures import NAMES, STRIPS, method_named
from gaitwatch.signatures.classic.common.samples import MAX_SAMPLES
from gaitwatch.signatures.method import MATCH_SCORE, describe_all
from gaitwatch.types import GaitwatchError
from support import drawn_pass, error_of, gaitwatch, passes_in

COMBINED = ["gei/knn", "gei/svm", "stride/forest", "widths+oscillator/feature", "strips+gei"]
COMBINED += [f"widths+hmm/{rule}" for rule in ("sum", "product", "rank", "likelihood")]


@cache
def cycles(person, take):
    return cycles_of(drawn_pass(person, take).bodies)


def fit(method, people, takes=(0, 1)):
    roll = Roll()
    for person in range(people):
        for take in takes:
            own = cycles(person, take)
            roll.add(str(person), "walk", "side", describe_all(method, own))
    cached = pack_arrays(method.fit(roll.enrolled), compress=False)
    return unpack_arrays(cached)


@pytest.mark.parametrize("name", [*NAMES[1:], *COMBINED])
def test_it_ranks_the_enrolled_and_names_no_stranger(name):
    method = method_named(name)
    fitted = fit(method, 6)
    scores = np.array(
        [
            method.score(fitted, describe_all(method, cycles(n, 2)), np.zeros(6, bool))
            for n in range(9)
        ]
    )
    assert np.isfinite(scores).all()
    assert (scores[:6].argmax(1) == range(6)).sum() >= 5
    assert scores[6:].max() < MATCH_SCORE
    assert np.median(scores.diagonal()) > np.median(scores[6:])
    assert method.score(fitted, method.describe(cycles(0, 2)[0]), np.arange(6) == 0)[0] == -np.inf


@pytest.mark.parametrize("name", [*NAMES[1:], *COMBINED[:4]])
def test_with_too_few_enrolled_to_set_a_threshold_it_is_never_sure(name):
    method = method_named(name)
    fitted = fit(method, 1, takes=[0])
    for person in (0, 1):
        (score,) = method.score(fitted, method.describe(cycles(person, 2)[0]), np.zeros(1, bool))
        assert 1.5 < score < MATCH_SCORE


def test_a_long_pass_keeps_a_bounded_description():
    assert len(describe_all(method_named("gei"), cycles(0, 0) * 9)["0.0.rows"]) == MAX_SAMPLES


def test_one_gallery_serves_any_method_in_identify_and_run(gallery, clips):
    for person in range(10, 15):
        Gallery(gallery).add(f"p{person}", [drawn_pass(person, take) for take in (0, 1)])
    for command, signature in (
        (["identify", "--json"], "gei"),
        (["run", "--source"], " Ellipses + dtw / rank"),
    ):
        words = [*command, clips / "ana3.mp4", "--gallery", gallery, "--candidates", 1]
        (event,) = passes_in(gaitwatch(*words, "--set", f"signature={signature}").stdout)
        assert event["candidates"][0]["person"] == "Ana"
    gaitwatch("calibrate", "--gallery", gallery, "--set", "signature=gei")
    assert [name.startswith("gei") for name in Gallery(gallery).read().calibrations] == [True]


def modules_imported_by(*words):
    command = [sys.executable, "-v", "-m", "gaitwatch", *map(str, words)]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return set(re.findall(r"^import '([\w.]+)'", log, re.MULTILINE))


def test_a_box_with_the_default_signature_imports_nothing_of_classic(gallery, clips):
    modules = modules_imported_by("run", "--source", clips / "ana3.mp4", "--gallery", gallery)
    assert "gaitwatch.signatures.strips" in modules
    assert not [name for name in modules if name.startswith("gaitwatch.signatures.classic")]


@pytest.mark.parametrize(
    ("signature", "version"),
    [
        (" Strips + strips / sum", STRIPS.version),
        ("gei", "gei-1"),
        ("gei/svm", "gei_svm-1"),
        ("widths+gei/feature", "gei_widths_nearest-1"),
        ("strips+gei", f"gei-1+{STRIPS.version}-sum"),
    ],
)
def test_caches_and_calibrations_keep_their_names(signature, version):
    assert method_named(signature).version == version


def test_an_svm_fitted_in_the_lab_is_used_without_scikit_learn(tmp_path, monkeypatch):
    gallery, method = Gallery(tmp_path / "g"), method_named("gei/svm")
    for person in range(3):
        gallery.add(str(person), [drawn_pass(person)])
    Index.load([gallery], method)
    monkeypatch.setitem(sys.modules, "sklearn.svm", None)
    assert Index.load([gallery], method).rank(describe_all(method, cycles(1, 1)))[0].person == "1"
    gallery.remove("2")
    with pytest.raises(GaitwatchError, match="train matcher"):
        Index.load([gallery], method)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["signature=gie"], "did you mean gei?"),
        (["signature=gei/tree"], "after the / comes one of nearest"),
        (["signature=dtw/svm"], "dtw is not a vector"),
        (["signature=cnn", "cnn_weights=pyproject.toml"], "is not a file from"),
    ],
)
def test_a_wrong_signature_is_explained(settings, message):
    assert message in error_of(
        "identify", "a.mp4", *(word for each in settings for word in ("--set", each))
    )
