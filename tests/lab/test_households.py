"""Quick subsets of the outside scorer's measures. Floors are a pass or two under the figures."""

import csv
import json
import subprocess
import sys


def scored(measure, data, folder, data_set, is_wanted):
    """Runs the scorer on some of a data set's passes."""
    (own := folder / data_set).mkdir()
    for path in (data / data_set).iterdir():
        if path.name != "passes.csv":
            (own / path.name).symlink_to(path)
    with (data / data_set / "passes.csv").open() as old, (own / "passes.csv").open("w") as new:
        rows = csv.DictReader(old)
        writer = csv.DictWriter(new, rows.fieldnames)
        writer.writeheader()
        writer.writerows(filter(is_wanted, rows))
    command = "--command", f"{sys.executable} -m gaitwatch"
    scorer = [sys.executable, data.parent / "score.py", measure, "--data", folder, *command]
    counts = json.loads(subprocess.run(scorer, capture_output=True, check=True).stdout)
    return {name: hits for name, (hits, _) in counts.items()}


def test_households_in_other_clothes_and_another_place(data, model, tmp_path):
    people = [f"person{n:02}" for n in (1, 2, 4, 5, 6)]
    found = scored("home", data, tmp_path, "kth", lambda row: row["person"] in people)
    assert found["wrong_name"] == found["strangers_named"] == 0
    assert found["called_stranger"] <= 2
    floors = {"named.same": 5, "named.clothes": 9, "named.indoor": 10, "strangers_noticed": 2}
    assert all(found[name] >= floor for name, floor in floors.items()), str(found)


def test_households_at_a_home_security_camera(data, tmp_path):
    kinds = "oblique-normal", "oblique-coat", "oblique-bag", "oblique-slow"
    found = scored("porch", data, tmp_path, "psymo", lambda row: row["condition"] in kinds)
    assert found["wrong_name"] == found["strangers_named"] == 0
    assert found["called_stranger"] <= 1
    floors = {"named.oblique": 17, "named.coat": 5, "strangers_noticed": 35}
    assert all(found[name] >= floor for name, floor in floors.items()), str(found)
