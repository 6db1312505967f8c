"""Cameras in worker processes."""

import os
import signal
import threading
from contextlib import closing

import psutil
import pytest

from gaitwatch.capture import ClipReader
from gaitwatch.gallery.store import Gallery
from gaitwatch.geometry.places import Places
from gaitwatch.pipeline import Controls, PipelineSettings
from gaitwatch.recognition.fusion import Report
from gaitwatch.recognition.index import Index
from gaitwatch.service import channel, load, worker
from gaitwatch.service.analysis import LocalAnalyser, Setup
from gaitwatch.service.daemon import Daemon
from gaitwatch.service.remote import RemoteAnalyser
from gaitwatch.service.settings import ServiceSettings
from gaitwatch.signatures import STRIPS
from gaitwatch.types import Frame
from support import passes, wait_for

SETUP = Setup(PipelineSettings(), Places(), "box", "porch", "clip", 1)


def workers_of(pid):
    children = psutil.Process(pid).children()
    return [each for each in children if "gaitwatch.service.worker_process" in each.cmdline()]


@pytest.fixture(scope="module")
def remote():
    with closing(RemoteAnalyser(SETUP, 60)) as analyser:
        yield analyser


@pytest.fixture
def index(gallery):
    return Index.load([Gallery(gallery)], STRIPS)


def analysed(analyser, clip, index_at, enquire=lambda _: (), prepare=lambda frame: frame):
    analyser.begin(enquire)
    summaries = []
    with ClipReader() as reader:
        for frame in reader.frames(str(clip)):
            controls = Controls(index_at(summaries), 15, keep_bodies=True)
            summaries.append(analyser.step(prepare(frame), controls, wants_pictures=True))
    return [*summaries, analyser.finish(controls)]


def events_of(summaries):
    return [event for each in summaries for event in each.result.events]


def comparable(summaries):
    events = [each.model_dump(exclude={"id", "time"}) for each in events_of(summaries)]
    pictures = [picture.tobytes() for each in summaries for picture in each.pictures.values()]
    bodies = [len(ended.walk.bodies) for each in summaries for ended in each.result.ended]
    return events, pictures, bodies, [each.people for each in summaries]


def test_a_worker_process_gives_what_the_daemons_own_does(remote, clips, index, model, monkeypatch):
    def enquire(enquiry):
        return [Report("badge", "Ana", None)] if enquiry.has_ended else []

    sent, real = [], channel.send
    monkeypatch.setattr(channel, "send", lambda *given: (sent.append(given[1]), real(*given)))
    watch = clips / "ana3.mp4", lambda _: index, enquire
    with closing(LocalAnalyser(SETUP, model)) as local:
        expected = analysed(local, *watch)
    (ended,) = passes(events_of(expected))
    assert "badge" in [each.source for each in ended.sources]
    assert all(comparable(expected))
    assert comparable(analysed(remote, *watch)) == comparable(expected)

    steps = [each for each in sent if isinstance(each, channel.Step)]
    assert sum(step.orders.new_index is not None for step in steps) == 1
    assert len({step.image.place for step in steps}) < len(steps) / 3  # lent, and given back

    def outside_the_pool(frame):
        return Frame(frame.image.copy(), frame.time_s)

    assert comparable(analysed(remote, *watch, outside_the_pool)) == comparable(expected)


def test_someone_who_is_removed_is_not_named_from_the_next_frame(remote, clips, index):
    removed = index.without(["Ana"])

    def index_at(summaries):
        return removed if any(each.person for each in events_of(summaries)) else index

    events = events_of(analysed(remote, clips / "ana3.mp4", index_at))
    assert [each.person for each in events if each.person] == ["Ana"]
    assert passes(events)[0].person is None


def test_a_worker_that_dies_or_hangs_is_replaced(gallery, clips, monkeypatch):
    monkeypatch.setattr(load, "cores", lambda: 2)
    monkeypatch.setattr(worker, "HUNG_S", 2)
    source = {"source": f"loop:{clips}/ana3.mp4"}
    settings = {"gallery": gallery, "cameras": {"a": source, "b": source}}
    events, others = [], workers_of(os.getpid())
    daemon = Daemon(lambda: ServiceSettings.model_validate(settings), events.append)
    thread = threading.Thread(target=daemon.run)

    def states():
        return [each.state for each in daemon.workers.values()]

    thread.start()
    try:
        wait_for(lambda: states() == ["ok", "ok"], "both cameras")
        assert all(each.preview for each in daemon.workers.values())
        killed, frozen = set(workers_of(os.getpid())) - set(others)
        killed.kill()
        frozen.send_signal(signal.SIGSTOP)
        for cause in ("crashed (Killed)", "hung"):
            wait_for(lambda cause=cause: cause in str(daemon.health.problems), cause)
        events.clear()
        wait_for(lambda: {each.camera for each in events} == {"a", "b"}, "both cameras again")
        assert not frozen.is_running()
    finally:
        daemon.stop()
        thread.join()
    assert workers_of(os.getpid()) == others


def test_not_even_a_frozen_worker_outlives_a_daemon_that_is_killed(clips, box, model, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import os\nos.sched_getaffinity = lambda _: {0, 1}")
    cameras = "".join(f"cameras.{name}.source = 'loop:{clips}/ana3.mp4'\n" for name in "ab")
    box.start(cameras, env={"PYTHONPATH": str(tmp_path)})
    box.until(lambda status: all(each.frames for each in status.cameras.values()), "frames")
    workers = workers_of(box.process.pid)
    assert len(workers) == 2
    workers[0].send_signal(signal.SIGSTOP)
    box.process.kill()

    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(lambda: all(map(has_ended, workers)), "the workers' end", 10)
