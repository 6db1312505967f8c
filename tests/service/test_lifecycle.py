"""Readiness, the watchdog, reloading and stopping, on a notification socket of the test's own."""

import json
import socket
import threading
import time
import uuid
from contextlib import suppress

import psutil
import pytest

from gaitwatch.system.files import locked
from support import error_of, wait_for

# Stands in for a GPU driver that hangs inside a model run.
HANGING = """
import os, time, onnxruntime
real = onnxruntime.InferenceSession.run_with_iobinding
def run(*arguments):
    while os.path.exists(os.environ["HANG_WHILE"]):
        open(os.environ["HANG_WHILE"], "w").write("stuck")
        time.sleep(0.1)
    return real(*arguments)
onnxruntime.InferenceSession.run_with_iobinding = run
"""


@pytest.fixture
def systemd():
    heard, name = [], f"gaitwatch-{uuid.uuid4()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
        link.bind(f"\0{name}")

        def listen():
            with suppress(OSError):
                while True:
                    heard.extend(link.recv(4096).decode().splitlines())

        threading.Thread(target=listen, daemon=True).start()
        yield heard, {"NOTIFY_SOCKET": f"@{name}", "WATCHDOG_USEC": "2000000"}


def fed_again(heard, times=3):
    before = heard.count("WATCHDOG=1")
    return wait_for(lambda: heard.count("WATCHDOG=1") >= before + times, "the watchdog", 30)


def test_the_watchdog_is_fed_unless_the_pipeline_is_stuck(gallery, clips, box, systemd, tmp_path):
    heard, env = systemd
    (tmp_path / "sitecustomize.py").write_text(HANGING)
    env |= {"PYTHONPATH": str(tmp_path), "HANG_WHILE": str(hang := tmp_path / "hang")}
    config = (
        f"gallery = 'gallery'\n[cameras]\na.source = 'loop:{clips}/ana3.mp4'\ngone.source = 'usb:7'"
    )
    with locked(gallery):  # as long as this is held, the index is being built
        box.start(config, env=env, ready=False)
        wait_for(
            lambda: sum(line.startswith("EXTEND_TIMEOUT_USEC") for line in heard) > 5,
            "pleas for more time",
        )
        assert "READY=1" not in heard
    wait_for(lambda: "READY=1" in heard, "readiness")
    wait_for(
        lambda: any(line.startswith("STATUS=camera gone") for line in heard), "the status line"
    )
    with locked(gallery):
        (gallery / "manifest.json").touch()
        named = len([event for event in box.events("pass") if event["person"]])
        wait_for(
            lambda: len([event for event in box.events("pass") if event["person"]]) > named,
            "a name meanwhile",
        )
        fed_again(heard)
    hang.touch()
    wait_for(hang.read_text, "the hang")
    time.sleep(2)
    fed = heard.count("WATCHDOG=1")
    time.sleep(2)
    assert heard.count("WATCHDOG=1") == fed
    hang.unlink()
    fed_again(heard)

    decoders = psutil.Process(box.process.pid).children()
    seen = len(box.events("cycle"))
    open_pass = wait_for(lambda: box.events("cycle")[seen:], "a walker")[0]
    box.stop()
    assert "STOPPING=1" in heard
    assert open_pass["id"] in [event["id"] for event in box.events("pass")]
    assert not any(decoder.is_running() for decoder in decoders)


def test_sighup_applies_a_good_file_and_survives_a_bad_one(gallery, clips, box, broker, systemd):
    heard, env = systemd
    porch = f"[cameras.porch]\nsource = 'loop:{clips}/ana3.mp4'\n"
    box.start(porch, env=env).until(lambda status: status.cameras["porch"].frames > 10, "frames")
    (decoder,) = psutil.Process(box.process.pid).children()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for bad, cause in [
            ("[mqt]\n", "line 3: mqt: no such key; did you mean mqtt?"),
            (
                "[mqtt]\nbroker = 'localhost'\nusername = 'a'\npassword.file = 'lost'",
                "cannot read a secret",
            ),
            ("[cameras.hall]\nsource = 'usb0'", "a camera is written like usb:0"),
            (f"[web]\nenabled = true\nport = {taken.getsockname()[1]}", "cannot listen"),
        ]:
            box.reload(porch + bad)
            status = box.until(
                lambda status, cause=cause: cause in status.problems.get("config", ""), cause
            )
            assert (status.cameras["porch"].state, status.outbox) == ("ok", None)
    events = broker.start().subscribe().events
    more = f"[cameras.hall]\nsource = 'usb:7'\n[mqtt]\nbroker = '{broker.address}'\n"
    more += "[alerts.ana]\nwhen = 'match'\n"
    box.reload(f"gallery = 'gallery'\n{porch}{more}")
    assert (
        wait_for(lambda: events("alert"), "an alert under the new settings")[0]["person"] == "Ana"
    )
    box.until(lambda status: list(status.problems) == ["camera hall"], "the missing camera")
    assert decoder.is_running()
    box.reload(f"gallery = 'gallery'\n{porch}")
    box.until(
        lambda status: status.healthy and list(status.cameras) == ["porch"],
        "the camera to be dropped",
    )
    wait_for(lambda: "Ana" in json.dumps(box.events("pass")), "events on stdout again")
    assert heard.count("RELOADING=1") == heard.count("READY=1") - 1 == 6


def test_the_service_never_downloads(tmp_path):
    words = [
        "--source",
        "usb:0",
        "--set",
        "model.download=false",
        "--set",
        f"model.cache={tmp_path / 'none'}",
    ]
    assert "gaitwatch model fetch" in error_of("run", *words)
    assert not (tmp_path / "none").exists()
