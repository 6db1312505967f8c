import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from gaitwatch.inference.estimator import ModelSettings
from gaitwatch.inference.loading import open_estimator
from gaitwatch.synthetic import Scene, Walker, crossing
from gaitwatch.system import clock
from support import SMALL, gaitwatch

pytest_plugins = ["servers"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(autouse=True)
def _own_state(tmp_path, monkeypatch):
    monkeypatch.setenv("GAITWATCH_STATE", str(tmp_path / "state"))
    monkeypatch.delenv("GAITWATCH_CONFIG", raising=False)


@pytest.fixture(autouse=True)
def timesync(tmp_path, monkeypatch):
    """Stands in for systemd-timesyncd's folder, or a test's clock might pass for synchronised."""
    monkeypatch.setattr(clock, "TIMESYNC", tmp_path / "timesync")
    return clock.TIMESYNC


@pytest.fixture(scope="session")
def data():
    """The folder of research recordings, which may not be redistributed with the project."""
    if not (SHARED / "data").is_dir():
        reason = "the research recordings are not in ../shared/data"
        if os.environ.get("CI") == "true":
            pytest.fail(reason)
        pytest.skip(reason)
    return SHARED / "data"


@pytest.fixture(scope="session")
def model():
    """The real one, fetched on first use."""
    return open_estimator(ModelSettings())


@pytest.fixture(scope="session")
def clips(tmp_path_factory, model):
    """Ana's first two walks are for enrolling, and her third is new. The stranger is unknown."""
    folder = tmp_path_factory.mktemp("clips")
    for name, person, take in (("ana1", 1, 1), ("ana2", 1, 2), ("ana3", 1, 3), ("stranger", 2, 4)):
        walk = crossing(Walker.random(person), leftwards=take % 2 == 0, seed=take)
        Scene([walk], SMALL, fps=15, seed=take).write(folder / f"{name}.mp4")
    return folder


@pytest.fixture(scope="session")
def _ana(clips):
    walks = clips / "ana1.mp4", clips / "ana2.mp4"
    gaitwatch("enrol", "--gallery", clips / "gallery", "--person", "Ana", *walks)
    return clips / "gallery"


@pytest.fixture(scope="session")
def _blazepose_ana(clips):
    options = "--gallery", clips / "blazepose", "--person", "Ana", "--set", "model.small=decided"
    gaitwatch("enrol", *options, clips / "ana1.mp4", clips / "ana2.mp4")
    return clips / "blazepose"


@pytest.fixture
def blazepose_gallery(_blazepose_ana, tmp_path):
    """The same, from BlazePose's silhouettes."""
    return shutil.copytree(_blazepose_ana, tmp_path / "blazepose")


@pytest.fixture
def gallery(_ana, tmp_path):
    """A gallery of Ana alone, which the test may change."""
    return shutil.copytree(_ana, tmp_path / "gallery")
