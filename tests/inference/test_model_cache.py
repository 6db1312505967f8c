"""Whatever happens to the model's files, it is mended, or runs all the same, or says what to do."""

import errno
import os
import shutil
from functools import cache

import pytest

from gaitwatch.inference import model_cache
from gaitwatch.inference.estimator import ModelSettings
from gaitwatch.types import GaitwatchError
from support import GAITWATCH, gaitwatch, passes_in

SOUND = ModelSettings().cache
ORIGINAL = model_cache.original_path(SOUND).name
GRAPHS = {part: model_cache.converted_path(SOUND, part) for part in model_cache.PARTS}
FILES = [
    ORIGINAL,
    *(path.with_suffix(end).name for path in GRAPHS.values() for end in (".onnx", ".sha256")),
]
REMEDY = "gaitwatch model fetch"


def flip_a_bit(path):
    """In a graph, the middle is among the weights, so the file still loads."""
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


DAMAGE = {
    "missing": os.unlink,
    "empty": lambda path: os.truncate(path, 0),
    "halved": lambda path: os.truncate(path, path.stat().st_size // 2),
    "flipped": flip_a_bit,
}


@pytest.fixture(scope="module")
def convert_once(model):
    return cache(model_cache._convert)


@pytest.fixture
def folder(model, tmp_path):
    (tmp_path / "cache").mkdir()
    for name in FILES:
        shutil.copy(SOUND / name, tmp_path / "cache")
    yield tmp_path / "cache"
    shutil.rmtree(tmp_path / "cache")


def fetch(folder):
    model_cache.fetch(folder, lambda step, share: None)


def make_read_only(monkeypatch):
    """File modes would not stop root."""

    def refuse(*_):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    monkeypatch.setattr(model_cache, "write_atomically", refuse)


@pytest.mark.parametrize("situation", ["no download", "download", "read-only"])
@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", FILES)
def test_one_damaged_file_never_stops_the_model(
    folder, convert_once, monkeypatch, caplog, name, damage, situation
):
    monkeypatch.setattr(model_cache, "_convert", convert_once)
    monkeypatch.setattr(model_cache, "_download", lambda progress: (SOUND / ORIGINAL).read_bytes())
    DAMAGE[damage](folder / name)
    assert not model_cache.is_ready(folder)
    if situation == "read-only":
        make_read_only(monkeypatch)
    if situation != "no download":
        fetch(folder)
    parts = model_cache.load_parts(folder)
    sound = convert_once((SOUND / ORIGINAL).read_bytes())
    for part, graph in parts.items():
        content = graph if isinstance(graph, bytes) else graph.read_bytes()
        is_sound = content in (sound[part], GRAPHS[part].read_bytes())
        assert is_sound
    can_heal = situation == "download" or (situation == "no download" and name != ORIGINAL)
    assert model_cache.is_ready(folder) == can_heal
    assert (REMEDY in caplog.text) != can_heal


def test_a_damaged_original_does_not_stop_a_machine_that_is_offline(folder, monkeypatch, caplog):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    flip_a_bit(folder / ORIGINAL)
    fetch(folder)
    assert model_cache.load_parts(folder).keys() == GRAPHS.keys()
    assert "model fetch --from FILE" in caplog.text


@pytest.mark.parametrize("step", [fetch, model_cache.load_parts])
def test_with_nothing_to_mend_it_from_the_error_names_the_remedy(folder, monkeypatch, step):
    monkeypatch.setattr(model_cache, "_download", lambda progress: (SOUND / ORIGINAL).read_bytes())
    flip_a_bit(folder / ORIGINAL)
    flip_a_bit(folder / GRAPHS["trunk"].name)
    make_read_only(monkeypatch)
    with pytest.raises(GaitwatchError, match=REMEDY):
        step(folder)


def test_the_daemon_names_a_walker_from_a_damaged_cache_that_it_cannot_write(
    folder, gallery, clips
):
    """As the service does: it never downloads, and its release is read-only."""
    flip_a_bit(folder / GRAPHS["trunk"].name)
    folder.chmod(0o555)
    without_privilege = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    words = ["run", "--gallery", gallery, "--source", clips / "ana3.mp4"]
    words += ["--set", "model.download=false", "--set", f"model.cache={folder}"]
    done = gaitwatch(*words, program=[*without_privilege, *GAITWATCH])
    folder.chmod(0o755)
    assert [event["person"] for event in passes_in(done.stdout)] == ["Ana"]
    assert REMEDY in done.stderr
    assert not model_cache.is_ready(folder)
