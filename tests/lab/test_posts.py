"""The thighs that the model-based methods find, against a synthetic walker's own."""

import io
from functools import cache

import numpy as np
import pytest

from gaitwatch.signatures.classic import condensation
from gaitwatch_lab import posts
from gaitwatch_lab.modelling import motion
from gaitwatch_lab.training import strides

PEOPLE = range(3)


@cache
def passes(hidden=0, speckle=0):
    walks = [posts.walk_of(person, person) for person in PEOPLE]
    return [(walk, posts.seen(walk, hidden, speckle)) for walk in walks]


def error(name, *spoiling):
    errors = [posts.thigh_errors(name, *each) for each in passes(*spoiling)]
    return posts.rms(np.concatenate(errors))


@pytest.mark.parametrize("name", ["hough", "condensation"])
def test_thighs_are_within_four_degrees(name):
    assert error(name) < 4


def test_gathered_evidence_survives_a_post_and_speckle_better_than_single_frames():
    assert error("pendulum") < error("pendulum", 0.2, 0.2)
    assert error("hough", 0.2, 0.2) < 0.7 * error("pendulum", 0.2, 0.2)


def test_the_benchmark_ranks_people_and_counts_those_it_loses(monkeypatch):
    monkeypatch.setattr(posts, "ENROLLED_TAKES", [0])
    monkeypatch.setattr(posts, "PROBE_TAKES", [2])
    clear, walled = posts.compared(2, [0], [0, 1])
    assert (clear["lost"], clear["hough"]["rank1"]) == (0, 1)
    assert walled == {"speckle": 0, "hidden": 1, "lost": 2}


def test_the_model_of_motion_is_learnt_from_the_strides_given():
    stride = np.zeros((1 + 2 * motion.HARMONICS, len(motion.CHANNELS), 3))
    stride[0, motion.LEGS] = np.sin(0.8), -np.cos(0.8), 0  # both legs held far forwards
    stride[0, motion.TRUNK] = motion.UP
    none = np.zeros((1, *stride.shape))
    saved = strides.learnt(motion.Motion(stride, none, none, none[0]), people=6)
    found = np.load(io.BytesIO(saved))
    walk, run = (found[f"{gait}.mean"].reshape(5, -1) for gait in ("walk", "run"))
    assert walk[strides.THIGHS, 0] == pytest.approx((0.8 + 0.15) / 2, abs=0.05)  # half are drawn
    assert run.ravel() == pytest.approx(condensation.learnt("run").mean, abs=0.08)
