import csv
import itertools
import json
import pickle
import shutil
import subprocess
import sys
import tarfile
from functools import reduce

import cv2
import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from sklearn import feature_selection, metrics

from gaitwatch.gait.cycles import cycles_of
from gaitwatch.gallery.store import Gallery
from gaitwatch.pipeline import PipelineSettings
from gaitwatch.recognition.index import Index, Roll
from gaitwatch.signatures import method_named
from gaitwatch.signatures.method import describe_all, under
from gaitwatch.synthetic import Scene, Walker, crossing
from gaitwatch.types import GaitwatchError
from gaitwatch_lab.evaluation import figures, portraits, tracks
from gaitwatch_lab.evaluation.passes import read_source
from gaitwatch_lab.evaluation.protocol import protocol_of
from gaitwatch_lab.evaluation.trials import Trial
from servers import program
from support import drawn_pass, lab

PEOPLE = ["<img src=x>", "$Zoë$", "../up", "d"]


@pytest.fixture(scope="module")
def listed(tmp_path_factory):
    """A list of folders of masks. The last pass is labelled as the wrong person."""
    folder = tmp_path_factory.mktemp("passes")
    rows = [["file", "person", "take", "view", "role"]]
    for (number, person), take in itertools.product(enumerate(PEOPLE), range(4)):
        clip = folder / f"{number}-{take}"
        clip.mkdir()
        walker = Walker.random(0 if (number, take) == (3, 3) else number)
        walk = crossing(walker, take % 2 == 1, seed=9 * number + take)
        for n, frame in enumerate(Scene([walk], (256, 144), fps=10).silhouettes()):
            cv2.imwrite(str(clip / f"{n}.png"), frame.image[..., 0])
        rows.append(
            [clip.name, person, take, ("right", "left")[take % 2], "enrol" if take < 2 else "probe"]
        )
    with (folder / "list.csv").open("w", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return folder / "list.csv"


def compare(listed, out, *more, status=0):
    reading = "--silhouettes", "--fps", 10, "--cache", listed.parent / "cache"
    methods = "--method", "gei", "--method", "stride"
    return lab("compare", listed, "--out", out, *reading, *methods, *more, status=status)


def without_costs(out):
    return {
        name: found | {"cost": 0}
        for name, found in json.loads((out / "report.json").read_text())["methods"].items()
    }


def test_the_report_in_a_browser_and_the_same_figures_from_a_spreadsheets_list(listed, tmp_path):
    assert "87.5" in compare(listed, tmp_path / "a", "--within", "View", "--opengait").stdout
    with sync_playwright() as driver:
        page, asked = driver.chromium.launch(executable_path=program("chromium")).new_page(), []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(address := (tmp_path / "a/report.html").as_uri())
        assert page.locator("#figures tr").nth(1).inner_text().split()[:3] == ["gei", "8", "87.5"]
        assert page.locator(".person figcaption").all_inner_texts() == sorted(PEOPLE)
        assert "d as <img src=x>" in page.locator(".mistake").first.inner_text()
        assert page.locator(".across").first.locator("td").count() == 4
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 40)")
        assert page.locator("#curves").is_visible()
        assert page.locator("#potency").is_visible()
        assert asked == [address]
    sequences = sorted((tmp_path / "a/opengait").glob("*/*/*/*.pkl"))
    frames = pickle.loads(sequences[0].read_bytes())
    assert len(sequences) == 16
    assert (frames.shape[1:], frames.dtype, frames.max()) == ((64, 64), np.uint8, 255)

    cached = {path: path.stat().st_mtime_ns for path in (listed.parent / "cache").iterdir()}
    saved = listed.with_name("saved.csv")
    saved.write_text(
        "My passes;;\r\n" + listed.read_text().replace(",", ";").replace("file;", "File;"),
        "utf-8-sig",
    )
    compare(saved, tmp_path / "b", "--within", "view", "--jobs", 1)
    assert without_costs(tmp_path / "a") == without_costs(tmp_path / "b")
    assert cached == {path: path.stat().st_mtime_ns for path in (listed.parent / "cache").iterdir()}


@pytest.mark.parametrize(
    ("changed", "is_tracked_again"),
    [
        ("package/pipeline.py", True),
        ("package/capture/__init__.py", True),
        ("package/foreground/background.py", True),
        ("package/inference/segmenter.py", True),
        ("package/tracking/params.py", True),
        ("package/gait/cycles.py", True),
        ("package/recognition/open_pass.py", True),
        ("models/small.onnx", True),
        ("package/recognition/decision.py", False),
        ("package/signatures/method.py", False),
    ],
)
def test_the_cache_follows_the_code_that_makes_tracks(
    listed, tmp_path, monkeypatch, changed, is_tracked_again
):
    for name in ("PACKAGE", "MODELS"):
        copy = tmp_path / name.lower()
        shutil.copytree(getattr(tracks, name), copy, ignore=shutil.ignore_patterns("__pycache__"))
        monkeypatch.setattr(tracks, name, copy)
    passes = read_source(listed).passes[:1]

    def cached_files():
        tracks.tracked(passes, passes, PipelineSettings(), tmp_path / "cache", 10, given=True)
        return len(list((tmp_path / "cache").iterdir()))

    assert cached_files() == 1
    path = tmp_path / changed
    path.write_bytes(path.read_bytes() + b"TUNED = 1\n")
    assert cached_files() == (2 if is_tracked_again else 1)


def test_a_copy_of_an_enrolled_clip_cannot_be_probed(listed, tmp_path):
    shutil.copytree(listed.parent / "0-0", tmp_path / "copy")
    (tmp_path / "list.csv").write_text(
        f"file,person,role\n{listed.parent}/0-0,a,enrol\ncopy,a,probe\n"
    )
    refusal = compare(tmp_path / "list.csv", tmp_path / "out", "--jobs", 1, status=2).stderr
    assert "copy is both enrolled, as " in refusal


@pytest.mark.parametrize(
    ("enrol", "probe", "message"),
    [
        ("take<=1", "take>=1", "0-1 is both enrolled and probed"),
        ("tkae<=1", None, "did you mean take"),
        ("view=up", None, "no pass meets"),
        ("view<2", None, "compares numbers"),
        ("take", None, "is not a test"),
        ("take>=0", None, "left to probe"),
    ],
)
def test_a_wrong_protocol_is_refused(listed, enrol, probe, message):
    with pytest.raises(GaitwatchError, match=message):
        protocol_of(read_source(listed), enrol, probe, None)


@pytest.mark.parametrize(
    ("folders", "enrolled", "columns"),
    [
        (["fyc/45_2", "fyc/45_3"], "fyc/45_2", {"view": "oblique", "take": "3"}),
        (
            ["090/nm-04/090", "090/cl-01/090"],
            "090/nm-04/090",
            {"view": "090", "take": "1", "condition": "coat"},
        ),
        (["45/fn01", "45/fq00"], "45/fn01", {"take": "1", "condition": "quick"}),
    ],
)
def test_casia_layouts(tmp_path, folders, enrolled, columns):
    for folder in folders:
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "001.png").touch()
    protocol = protocol_of(read_source(tmp_path), None, None, None)
    assert [each.label for each in protocol.enrolled] == [enrolled]
    assert [each.columns for each in protocol.probes] == [
        columns | {"person": enrolled.split("/")[0]}
    ]


def test_curves_agree_with_scikit_learn():
    random, people = np.random.default_rng(0), [str(n) for n in range(12)]
    truth = np.repeat(range(12), 6)
    scores = (random.normal(size=(72, 12)) + 2 * np.eye(12)[truth]).round(1)  # with ties
    rankings = [{people[n]: row[n] for n in np.argsort(-row, kind="stable")} for row in scores]
    trials = [
        Trial(0, people[n], "", True, each, None, False, False)
        for n, each in zip(truth, rankings, strict=True)
    ]
    false, true, _ = metrics.roc_curve(
        np.eye(12)[truth].ravel(), scores.ravel(), drop_intermediate=False
    )
    assert np.array(figures.Comparisons(trials).roc()) == pytest.approx(np.array([false, true]))
    found = figures.Comparisons(trials).verification()
    accepts, rejects, _ = metrics.det_curve(np.eye(12)[truth].ravel(), scores.ravel())
    assert found["eer"]["value"] == pytest.approx(
        accepts[abs(accepts - rejects).argmin()], abs=0.015
    )
    assert found["verified_at_10"]["value"] == true[false <= 0.1].max()
    assert found["eer"]["low"] < found["eer"]["value"] < found["eer"]["high"]
    expected = metrics.top_k_accuracy_score(truth, scores - 1e-6 * np.arange(12), k=3)
    assert figures.share(trials, lambda each: each.rank <= 3)["value"] == pytest.approx(expected)
    assert portraits.f_statistics(scores, list(truth)) == pytest.approx(
        feature_selection.f_classif(scores, truth)[0], 0.01
    )


def test_an_interval_is_over_people_and_not_passes():
    trials = [Trial(0, str(n // 50), "", True, {}, None, n < 100, False) for n in range(200)]
    found = figures.share(trials, lambda each: each.is_misnamed)
    assert found["high"] - found["low"] > 0.7


@pytest.fixture(scope="module")
def casia(data, tmp_path_factory):
    """Side-on walks of CASIA-A, laid out as a data folder of the outside scorer."""
    folder = tmp_path_factory.mktemp("data") / "casia-a"
    with tarfile.open(data / "casia-a/silhouettes.tar.xz") as archive:
        archive.extractall(folder, [each for each in archive if "/00_" in each.name], filter="data")
    return folder


def test_the_lab_agrees_with_the_outside_scorer(data, model, tmp_path):
    (kth := tmp_path / "kth").mkdir()
    lines = (data / "kth/passes.csv").read_text().splitlines()
    lines[1:] = [
        line
        for line in lines
        if line.startswith(tuple(f"person0{n}-outdoor-walk" for n in (1, 2, 4)))
    ]
    (kth / "passes.csv").write_text("\n".join(lines))
    for name in {line.split(",")[0] for line in lines[1:]}:
        shutil.copy(data / "kth" / name, kth)
    scorer = [sys.executable, data.parent / "score.py", "open", "--data", tmp_path]
    said = subprocess.run(
        [*scorer, "--command", f"{sys.executable} -m gaitwatch"], capture_output=True, check=True
    )
    outside = json.loads(said.stdout)
    lab("evaluate", kth / "passes.csv", "--enrol", "take<=3", "--out", tmp_path, "--jobs", 1)
    found = without_costs(tmp_path)["strips"]
    for theirs, ours in (
        ("named.same", "named"),
        ("wrong_name", "wrong_name"),
        ("called_stranger", "called_stranger"),
    ):
        assert outside[theirs] == [found[ours]["hits"], found[ours]["of"]]
    assert found["named"]["hits"] >= 2


def test_the_markov_model_tells_three_people_apart_from_five_cycles_each(casia, tmp_path):
    passes = read_source(casia).passes
    found = tracks.tracked(passes, passes, PipelineSettings(), tmp_path, 25, given=True).load()
    method, described = method_named("hmm"), {}
    for each, own in found.items():
        if cycles := [
            method.describe(cycle) for cycle in portraits.main_cycles(own) if cycle.steps
        ]:
            described.setdefault(each.person, []).append(cycles)
    random, faultless = np.random.default_rng(0), 0
    for _ in range(200):
        roll, probes = Roll(), {}
        for person in sorted(random.choice(list(described), 3, replace=False).tolist()):
            probe, *others = (
                described[person][n] for n in random.permutation(len(described[person]))
            )
            probes[person] = reduce(method.combine, probe)
            for cycle in list(filter(None, itertools.chain(*itertools.zip_longest(*others))))[:5]:
                roll.add(person, "walk", "side", cycle)
        index = Index(
            method,
            people=roll.people,
            fitted=method.fit(roll.enrolled),
            numbered=tuple(roll.people),
        )
        faultless += all(index.rank(own)[0].person == person for person, own in probes.items())
    print(f"{faultless} of 200 triples")
    assert faultless >= 160


def test_the_network_is_fitted_to_a_site_and_then_used(tmp_path):
    gallery = Gallery(tmp_path / "g")
    for person in range(3):
        gallery.add(str(person), [drawn_pass(person)])
    options = "--gallery", gallery.folder, "--walkers", 2, "--steps", 60
    lab("train", "cnn", tmp_path / "site.onnx", *options)

    def margins(weights):
        method = method_named("cnn", weights)
        index = Index.load([gallery], method)
        described = [
            describe_all(method, cycles_of(drawn_pass(person, 1).bodies)) for person in range(3)
        ]
        (network,) = method.parts
        found = np.array([network._summaries(under(0, each))[0] for each in described])
        assert [index.rank(each)[0].person for each in described] == ["0", "1", "2"]
        return (found @ found.T)[np.triu_indices(3, 1)].mean()

    assert margins(tmp_path / "site.onnx") < margins(None)
