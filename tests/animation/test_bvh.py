"""That what is written is what another reader takes it for."""

import numpy as np
import pybvh
import pytest
from scipy.spatial.transform import Rotation

from gaitwatch.animation.bvh import Joint, as_bvh


def test_any_rotations_are_read_back(tmp_path):
    upper, lower = Rotation.random(400, random_state=0).as_matrix().reshape(2, -1, 3, 3)
    places = np.random.default_rng(0).normal(size=(len(upper), 3))
    bone, tip = np.array([0.1, -0.3, 0.2]), np.array([0.3, 0.1, -0.2])
    joints = [
        Joint("Hips", None, np.zeros(3), upper, places),
        Joint("Spine", "Hips", bone, lower, tip=tip),
    ]
    (tmp_path / "any.bvh").write_text(as_bvh(joints, height_m=2))
    ends = pybvh.read_bvh_file(tmp_path / "any.bvh", world_up="+y").node_positions()[:, -1]
    assert ends == pytest.approx(200 * (places + upper @ bone + lower @ tip), abs=0.01)


def test_someone_who_spins_has_no_jump_in_a_channel():
    degrees = np.arange(0, 800, 10)
    turns = Rotation.from_euler("y", degrees[:, None], degrees=True).as_matrix()
    root = Joint("Hips", None, np.zeros(3), turns, np.zeros((len(turns), 3)), np.ones(3))
    channels = np.loadtxt(as_bvh([root], 1).splitlines()[-len(turns) :])
    assert channels[:, -1] == pytest.approx(degrees)
