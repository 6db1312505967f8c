import numpy as np
import pytest
from scipy.stats import binomtest
from typer.testing import CliRunner

from gaitwatch.cli.main import app
from gaitwatch.gait.cycles import cycles_of
from gaitwatch.gallery.records import Calibration
from gaitwatch.gallery.store import Gallery, NewPass
from gaitwatch.recognition import rates
from gaitwatch.recognition.calibration import Trials, held_out, thresholds
from gaitwatch.recognition.decision import MatchingSettings, thresholds_for
from gaitwatch.recognition.index import Index
from gaitwatch.recognition.probe import Probe
from gaitwatch.recognition.stored import recogniser
from gaitwatch.synthetic import Walk, Walker
from gaitwatch.types import GaitwatchError
from sites import Site
from support import SMALL, STRIPS, bytes_in, drawn_pass, gaitwatch, passes_in, true_bodies


@pytest.mark.parametrize(("hits", "trials"), [(0, 1), (0, 228), (3, 40), (40, 40), (900, 20_000)])
def test_intervals_are_scipys(hits, trials):
    assert rates.interval(hits, trials) == pytest.approx(
        binomtest(hits, trials).proportion_ci(), abs=1e-6
    )


@pytest.mark.parametrize("mean", [0.5, 3])
def test_new_strangers_keep_to_the_rate_in_nineteen_sites_of_twenty(mean):
    random = np.random.default_rng(0)
    later = random.normal(mean, 1, 100_000)
    found = [
        thresholds(Trials(random.normal(mean, 1, 800).tolist()), 0.01).match_score
        for _ in range(40)
    ]
    assert sum((later >= score).mean() > 0.01 for score in found) <= 2
    assert np.median(found) < mean + 3


def test_too_few_strangers_can_raise_the_default_and_cannot_lower_it():
    needed = rates.trials_needed(0.01)
    assert thresholds(Trials([0] * (needed - 1)), 0.01).match_score == 3
    assert thresholds(Trials([0] * needed), 0.01).match_score == 2
    assert thresholds(Trials([0, 4], [0.5, 9, -np.inf]), 0.01) == MatchingSettings(
        match_score=4.1, unknown_score=0.5
    )


def calibration(score):
    return Calibration(
        match_score=score,
        unknown_score=1,
        one_in=100,
        strangers=300,
        people=2,
        date="2030-01-01T00:00:00Z",
    )


@pytest.mark.parametrize(
    ("cameras", "changes", "expected"),
    [
        ({"hall": 5}, {}, (3, "default")),
        ({"*": 4, "porch": 5, "home/porch": 6, "shed/porch": 7}, {}, (6, "calibrated")),
        ({"*": 2.5}, {}, (2.5, "calibrated")),
        ({"*": 2.5}, {"people": 5}, (3, "outdated")),
        ({"*": 4}, {"people": 5}, (4, "calibrated")),
        ({"porch": 2.5}, {"version": "strips-0"}, (3, "outdated")),
        ({"porch": 5}, {"settings": {"unknown_score": 0}}, (5, "calibrated")),
        ({"porch": 2.5}, {"settings": {"match_score": 8}}, (8, "settings")),
    ],
)
def test_which_thresholds_apply(cameras, changes, expected):
    stored = {
        changes.get("version", recogniser(STRIPS)): {
            name: calibration(score) for name, score in cameras.items()
        }
    }
    index = Index(
        STRIPS,
        people={str(n): set() for n in range(changes.get("people", 2))},
        calibrations=[stored],
    )
    chosen, basis = thresholds_for(
        MatchingSettings(**changes.get("settings", {})), index, "home", "porch"
    )
    assert (chosen.match_score, basis) == expected


def test_twins_raise_the_bar_and_it_travels_to_a_box(tmp_path):
    box = (site := Site(tmp_path.resolve())).add_box("home")
    for name, number, takes in (("a", 1, (0, 1)), ("twin", 1, (2, 3)), ("b", 2, (0, 1))):
        site.gallery.add(name, [drawn_pass(number, take) for take in takes])

    def run(*words):
        return (
            CliRunner()
            .invoke(
                app, ["calibrate", "--gallery", site.gallery.folder, *words], catch_exceptions=False
            )
            .output
        )

    def on_the_box():
        box.sync()
        return thresholds_for(MatchingSettings(), Index.load([box.gallery], STRIPS), "home", "test")

    with pytest.raises(GaitwatchError, match="two people enrolled at the camera 'porch'"):
        run("--camera", "porch")
    said = run("--camera", "test")
    assert "too few to show 1 in 100, which takes 299" in said
    assert "strangers named: 0 of 6 (0.0 to 45.9 %)" in said
    assert "wrong names a day, if 50 strangers pass: 0 to 23" in said
    assert on_the_box()[0].match_score > 4
    run("--camera", "test", "--reset")
    assert on_the_box() == (MatchingSettings(), "default")


def test_a_slanting_pass_is_scored_as_recognition_scores_it(tmp_path):
    slanting = NewPass(true_bodies(Walk(Walker.random(2), [(-3, 9), (2, 5)])), "porch", SMALL)
    (gallery := Gallery(tmp_path / "g")).add("a", [drawn_pass(1, 0), drawn_pass(1, 1)])
    index, evidence, scores = Index.load([gallery], STRIPS), Probe(), []
    gallery.add("b", [slanting])
    for cycle in cycles_of(gallery.bodies(gallery.read().people["b"].passes[0].sha256, "b")):
        evidence.add(index, cycle)
        scores.append(evidence.verdict(index, MatchingSettings(), None).ranking[0].score)
    assert evidence.segments["walk-side"].view == "oblique_front"
    trials = held_out(gallery, STRIPS, lambda stored: stored.camera == "porch")
    assert trials.strangers == pytest.approx([max(scores)])


def test_recordings_set_a_cameras_threshold_and_leave_only_numbers(gallery, clips):
    def outcome(camera):
        said = gaitwatch(
            "identify", "--json", "--gallery", gallery, "--camera", camera, clips / "ana3.mp4"
        ).stdout
        return passes_in(said)[0]["outcome"]

    passes = bytes_in(gallery / "passes")
    # Ana stands in for a stranger who looks just like her.
    said = gaitwatch(
        "calibrate",
        "--gallery",
        gallery,
        "--camera",
        "porch",
        clips / "stranger.mp4",
        clips / "ana3.mp4",
    ).stdout
    assert "2 recorded" in said
    assert (outcome("porch"), outcome("hall")) == ("unusable", "match")
    assert bytes_in(gallery / "passes") == passes
    assert b"stranger.mp4" not in bytes_in(gallery)
