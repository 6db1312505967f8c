"""Floors a pass or two under what is measured, on subsets of what docs/accuracy.md has."""

import pytest

from gaitwatch.pipeline import PipelineSettings
from gaitwatch_lab import look_alikes, placements, vision


def test_masks(data, model):
    names = [
        f"{person}-{action}"
        for person in ("daria", "ido", "lena")
        for action in ("walk", "run", "wave2")
    ]
    assert vision.mask_overlap(data / "weizmann", PipelineSettings(), names)["iou"] >= 0.75


def test_tracks(data, model):
    pets = data / "pets"
    figures = vision.tracking_accuracy(pets / "s2l1.mp4", pets / "boxes.csv", PipelineSettings())
    assert figures["idf1"] >= 0.65


@pytest.mark.parametrize("enrolled", [1, 12])
def test_look_alikes_are_not_named(enrolled):
    figures = look_alikes.open_set(enrolled, others=20)
    assert (figures["named"], figures["wrong_name"]) == (1, 0)
    assert figures["strangers_named"] <= (1 / 20 if enrolled > 1 else 0)


def test_look_alikes_are_not_named_under_a_steep_wide_camera(model):
    """From above, every walker has nearly the same outline."""
    counts = placements.measure(placements.PLACEMENTS["porch-towards"], 1, 5, PipelineSettings())
    assert (counts["ranked_first"], counts["wrong_names"]) == (1, 0)
