"""Floors a pass or two under what is measured, on subsets of what docs/accuracy.md has."""

import csv
import json

import pytest

from gaitwatch.pipeline import PipelineSettings
from gaitwatch_lab import look_alikes, placements, vision
from support import gaitwatch, passes_in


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


def test_real_people_named_ranked_and_turned_away(data, model, tmp_path):
    """Six are enrolled from two outdoor passes, and three are strangers."""
    enrolled = [f"person{n:02}" for n in (1, 4, 6, 9, 11, 13)]
    strangers = ["person02", "person05", "person12"]
    with (data / "kth/passes.csv").open() as file:
        rows = [
            row
            for row in csv.DictReader(file)
            if row["gait"] == "walk" and row["condition"] == "outdoor"
        ]
    rows = [row for row in rows if row["person"] in enrolled and int(row["take"]) <= 2]
    lines = [
        f"{data}/kth/{row['file']},{row['person']},{row['start_s']},{row['end_s']}" for row in rows
    ]
    (tmp_path / "list.csv").write_text("\n".join(["file,person,start_s,end_s", *lines]))
    gaitwatch("enrol", "--gallery", tmp_path / "g", "--from", tmp_path / "list.csv")

    def probe(people, condition):
        clips = {str(data / f"kth/{person}-{condition}-walk.mp4"): person for person in people}
        options = "--json", "--gallery", tmp_path / "g", "--candidates", 1
        said = gaitwatch("identify", *options, *clips).stdout
        for event in map(json.loads, said.splitlines()):
            assert event["person"] in (None, clips[event["source"]])
        return [(clips[event["source"]], event) for event in passes_in(said) if event["candidates"]]

    def ranked_first(probes):
        return sum(event["candidates"][0]["person"] == person for person, event in probes)

    enrolled_until = {row["person"]: float(row["end_s"]) for row in rows}
    later = [
        (person, event)
        for person, event in probe(enrolled, "outdoor")
        if event["start_s"] > enrolled_until[person]
    ]
    figures = {
        "same": ranked_first(later),
        "named": sum(event["person"] == person for person, event in later),
        "clothes": ranked_first(probe(enrolled, "clothes")),
        "indoor": ranked_first(probe(enrolled, "indoor")),
        "noticed": sum(event["outcome"] == "unknown" for _, event in probe(strangers, "outdoor")),
    }
    floors = {"same": 11, "named": 11, "clothes": 19, "indoor": 22, "noticed": 5}
    assert all(figures[name] >= floor for name, floor in floors.items()), figures


@pytest.mark.parametrize("enrolled", [1, 12])
def test_look_alikes_are_not_named(enrolled):
    figures = look_alikes.open_set(enrolled, others=20)
    assert (figures["named"], figures["wrong_name"], figures["strangers_named"]) == (1, 0, 0)


def test_look_alikes_are_not_named_under_a_steep_wide_camera(model):
    """From above, every walker has nearly the same outline."""
    counts = placements.measure(placements.PLACEMENTS["porch-towards"], 1, 5, PipelineSettings())
    assert (counts["named"], counts["wrong_names"]) == (1, 0)
