import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from gaitwatch.capture import ClipReader, clips

PARENT = """
import signal, sys
from gaitwatch.capture import ClipReader
signal.signal(signal.SIGINT, lambda *_: None)
with ClipReader() as reader:
    for _ in sys.stdin:
        print(len(list(reader.frames(sys.argv[1]))), flush=True)
"""


@pytest.fixture
def clip(make_video):
    return str(make_video("a.avi"))


@pytest.fixture
def new_children():
    before = set(psutil.Process().children())
    return lambda: set(psutil.Process().children()) - before


@pytest.fixture
def parent(clip):
    """A program in its own process group. It has read the clip, and does again for each line."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with psutil.Popen(
        [sys.executable, "-c", PARENT, clip], **pipes, bufsize=0, start_new_session=True
    ) as program:
        program.stdin.write(b"\n")
        assert program.stdout.readline() == b"20\n"
        yield program


def test_one_child_serves_every_clip_and_ends_with_the_reader(clip, new_children, until_error):
    with ClipReader() as reader:
        abandoned = reader.frames(clip)
        next(abandoned)
        children = new_children()
        until_error(reader.frames(__file__))
        assert [frame.time_s for frame in reader.frames(clip)] == pytest.approx(
            [n / 10 for n in range(20)]
        )
        with pytest.raises(RuntimeError, match="moved on"):
            next(abandoned)
        assert len(children) == 1
        assert new_children() == children
    assert not new_children()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(signal.SIGABRT, "the decoder crashed (Aborted)"), (signal.SIGSTOP, "stalled")],
)
def test_a_crash_or_a_hang_costs_one_clip(
    clip, new_children, until_error, monkeypatch, fault, cause
):
    with ClipReader() as reader:
        frames = reader.frames(clip)
        next(frames)
        (child,) = new_children()
        child.send_signal(fault)
        with monkeypatch.context() as patch:
            patch.setattr(clips, "TIMEOUT_S", 0.3 if fault == signal.SIGSTOP else 30)
            assert until_error(frames)[1].startswith(f"{clip}: {cause}")
        assert not child.is_running()
        assert len(list(reader.frames(clip))) == 20


def test_a_crash_in_an_abandoned_clip_costs_none(clip, new_children):
    with ClipReader() as reader:
        next(reader.frames(clip))
        (child,) = new_children()
        child.kill()
        os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        assert len(list(reader.frames(clip))) == 20


def test_the_child_imports_nothing_from_the_current_folder(clip, tmp_path, monkeypatch):
    (tmp_path / "cv2.py").write_text("raise SystemExit(1)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", ".", prepend=os.pathsep)
    with ClipReader() as reader:
        assert len(list(reader.frames("a.avi"))) == 20


def test_ctrl_c_does_not_reach_the_child(parent):
    children = parent.children()
    os.killpg(parent.pid, signal.SIGINT)
    parent.stdin.write(b"\n")
    assert parent.stdout.readline() == b"20\n"
    assert parent.children() == children


def test_even_a_hung_child_dies_with_a_killed_parent(parent, clip, tmp_path):
    (child,) = parent.children()
    folder = tmp_path / "a.avi"
    folder.unlink()
    folder.mkdir()
    os.mkfifo(folder / "1.png")
    parent.stdin.write(b"\n")
    # It opens once the child does, which then waits for bytes for ever.
    with (folder / "1.png").open("wb"):
        parent.kill()
        for _ in range(600):
            try:
                if child.status() == psutil.STATUS_ZOMBIE:
                    return
            except psutil.NoSuchProcess:
                return
            time.sleep(0.05)
    pytest.fail("the child lives on")
