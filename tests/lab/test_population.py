from dataclasses import replace
from importlib.resources import files

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

from gaitwatch.gait.cycles import cycles_of
from gaitwatch.signatures.population import BLOCK_SIZES, GRAPH, Population
from gaitwatch.types import GaitwatchError
from gaitwatch_lab.modelling import examples, learning, network, run
from gaitwatch_lab.modelling.builds import OUTWARDS, Build
from gaitwatch_lab.modelling.motion import Motion, basis, mirrored
from gaitwatch_lab.modelling.params import Realism
from gaitwatch_lab.modelling.plan import Plan
from gaitwatch_lab.modelling.sites import MaskErrors, Viewpoint
from gaitwatch_lab.modelling.walkers import Generator
from gaitwatch_lab.training.run import segmenter


def cylinders(girth):
    """A build that needs no body model."""

    def stack(top, bottom, radius, count):
        return np.array(
            [girth * radius * OUTWARDS + (0, y, 0) for y in np.linspace(top, bottom, count)]
        )

    rings = {
        "trunk": stack(0.33, -0.06, 0.07, 11),
        "head": stack(0.15, 0, 0.045, 8),
        "thigh": stack(0, -0.24, 0.04, 4),
        "shin": stack(0, -0.24, 0.028, 5),
        "foot": stack(0, -0.04, 0.05, 3),
        "upper_arm": stack(0, -0.16, 0.025, 3),
        "forearm": stack(0, -0.22, 0.02, 5),
    }
    joints = {"head": (0, 0.33, 0), "thigh": (0, 0, 0.05), "upper_arm": (0, 0.28, 0.1)}
    joints |= {"shin": (0, -0.24, 0), "foot": (0, -0.24, 0), "forearm": (0, -0.16, 0)}
    return Build(rings, {name: np.array(at, float) for name, at in joints.items()}, is_old=False)


@pytest.fixture(scope="module")
def generator(data):
    motion = Motion.read(data / "motion/cmu-walks.tar.xz")
    realism = Realism.model_validate_json(run.REALISM.read_bytes())
    return Generator(motion, [cylinders(0.8), cylinders(1.2)], realism)


def test_the_average_stride_starts_at_the_left_heels_strike_and_is_symmetric(generator):
    mean = generator.motion.mean
    np.testing.assert_allclose(mirrored(mean), mean, atol=1e-9)
    left_thigh, right_thigh = (basis(np.zeros(1))[0] @ mean[:, n] for n in (0, 5))
    assert left_thigh[0] > 0.2
    assert right_thigh[0] < -0.1


def test_the_pipeline_finds_the_steps_that_were_drawn(generator):
    random = np.random.default_rng(0)
    generator = replace(generator, siting=replace(generator.siting, frames=(40, 40)))
    person = generator.person(1)
    side_on = Viewpoint(np.pi / 2, 0.1, 6, 0, 0, 0)
    errors = MaskErrors.random(random, generator.siting)
    (drawn,) = generator.walk(person, generator.outfit(person, 2), side_on, errors, random)
    found = cycles_of(drawn.bodies)[0]
    assert found.manner == "walk-side"
    assert found.step_s == pytest.approx(drawn.step_s, rel=0.06)


def test_training_is_seeded_carries_on_and_gives_a_graph_that_a_box_runs(
    generator, tmp_path, monkeypatch
):
    monkeypatch.setattr(examples, "SITES_A_BLOCK", learning.SITES_A_BATCH)
    monkeypatch.setattr(learning, "STEPS_A_CHECKPOINT", 2)
    drawn = examples.examples(generator, 1, tmp_path)

    def stop_after_two(step):
        if step == 2:
            raise InterruptedError

    whole = learning.trained(drawn, 4, tmp_path / "whole.pt", lambda _: None)
    with pytest.raises(InterruptedError):
        learning.trained(drawn, 4, tmp_path / "stopped.pt", stop_after_two)
    steps = []
    resumed = learning.trained(drawn, 4, tmp_path / "stopped.pt", steps.append)
    assert steps == [3, 4]
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict())

    graph = network.Population(whole, drawn.waves)
    (tmp_path / GRAPH).write_bytes(graph.as_onnx())
    waves = drawn.waves[0, 0, 0].astype(np.float32)
    vector, weights = Population(tmp_path).vector(waves)
    expected = graph(torch.tensor(waves[None]))[0][0].detach().numpy()
    assert len(vector) == BLOCK_SIZES.sum()
    assert np.linalg.norm(vector - expected) < 0.01 * np.linalg.norm(expected)
    assert weights.sum() == pytest.approx(1, abs=1e-4)


def test_the_shipped_list_of_sites_is_read_and_a_bad_one_is_refused(tmp_path):
    assert len(Plan.read(run.REALISM.with_name("sites.toml")).site) > 1
    (bad := tmp_path / "sites.toml").write_text('[[site]]\nname = "porch"\n')
    with pytest.raises(GaitwatchError, match="passes Field required"):
        Plan.read(bad)


def test_the_segmenter_can_be_trained_again(generator, tmp_path):
    weights = segmenter(generator, people=3, steps=5, cache=tmp_path)
    outputs = onnxruntime.InferenceSession(weights).get_outputs()
    assert [each.shape for each in outputs] == [[1, 1, 128, 96], [1, 9, 32, 24], [1]]

    def operators(model):
        return {node.op_type for node in model.graph.node}

    made = onnx.load_from_string(weights)
    assert operators(made) == operators(onnx.load(files("gaitwatch_models") / "small.onnx"))
    assert {each.domain for each in made.opset_import} == {"", "com.microsoft"}
