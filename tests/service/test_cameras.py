import json
import re
import signal
import time
from contextlib import suppress

import numpy as np
import psutil

from gaitwatch.synthetic import Scene, Walker, crossing
from gaitwatch.types import Frame
from servers import fake_camera
from support import SMALL, free_port, gaitwatch, wait_for

FAULTS = "[alerts.broken]\nwhen = 'fault'\ncooldown_s = 0\n"


def test_one_camera_stalls_and_another_crashes_while_the_rest_carry_on(gallery, clips, box, rtsp):
    rtsp.start(clips / "ana3.mp4", "p@ss#100%")
    source = rtsp.url.replace("//", "//admin:p@ss#100%@")
    cameras = (
        f"[cameras]\nporch.source = '{source}'\nhall.source = 'picamera:0'\nshed.source = 'usb:7'\n"
    )
    box.start(f"gallery = 'gallery'\n{cameras}{FAULTS}", env=fake_camera(clips / "stranger.mp4"))

    def states():
        return [camera.state for camera in box.status.cameras.values()]

    def outcomes(camera):
        return [
            event["person"] or event["outcome"]
            for event in box.events("pass")
            if event["camera"] == camera
        ]

    wait_for(lambda: "Ana" in outcomes("porch"), "a name from the stream")
    assert states() == ["ok", "ok", "lost"]
    rtsp.server.send_signal(signal.SIGSTOP)
    wait_for(lambda: states()[0] == "stalled", "the stall")
    passes = len(outcomes("hall"))
    wait_for(lambda: len(outcomes("hall")) > passes, "the other camera")
    rtsp.kill()
    rtsp.start(clips / "ana3.mp4", "p@ss#100%")
    wait_for(lambda: states() == ["ok", "ok", "lost"], "the stream to be reopened")
    faults = sorted((alert["camera"], alert["fault"]) for alert in box.events("alert"))
    assert faults == [("porch", "stalled"), ("shed", "lost")]
    for child in psutil.Process(box.process.pid).children():
        with suppress(psutil.NoSuchProcess):  # each try at the lost camera has a brief decoder
            command = child.cmdline()
            assert "p@ss" not in " ".join(command)
            if "gaitwatch.capture.child" in command:
                child.send_signal(signal.SIGSEGV)
    wait_for(lambda: "the decoder crashed (Segmentation fault)" in box.log, "the crash")
    wait_for(lambda: states() == ["ok", "ok", "lost"], "new decoders")
    said = box.status.model_dump_json()
    box.stop()
    # Once, and once more if the crash caught one of its tries.
    assert 1 <= box.log.count("camera shed: usb:7: no such camera") <= 2
    assert not re.search("ss#|ss%|admin", said + box.log + box.process.out.read_text())
    assert "Ana" not in outcomes("hall")


def test_a_secret_in_a_cameras_path_reaches_no_event_status_or_log(box):
    server = f"rtsps://127.0.0.1:{free_port()}"
    box.start(f"[cameras.a]\nsource = '{server}/aB3dE5fG7hJ9kL1m?enableSrtp'\n{FAULTS}")
    status = box.until(
        lambda status: "camera a" in status.problems and box.events("alert"), "the fault"
    )
    box.stop()
    assert status.cameras["a"].source == f"{server}/"
    assert server in box.log
    assert "aB3d" not in status.model_dump_json() + box.log + box.process.out.read_text()


def test_a_box_that_falls_behind_counts_what_it_drops_and_the_model_gives_way(clips, box):
    box.start("[cameras.a]\nsource = 'usb:0'", env=fake_camera(clips / "ana3.mp4"))
    box.until(lambda status: status.cameras["a"].frames, "the first frame")

    def falls_behind(status):
        camera = status.cameras["a"]
        if camera.frames_dropped and camera.model_runs_dropped and camera.model_rate < 15:
            return True
        # Frozen for longer than its decoder keeps frames, which is too slow on any machine.
        box.process.send_signal(signal.SIGSTOP)
        time.sleep(1.3)
        box.process.send_signal(signal.SIGCONT)
        time.sleep(0.15)
        return False

    box.until(falls_behind, "drops")


def test_a_covered_camera_is_unhealthy_and_alerts_and_a_short_blackout_does_not(box, tmp_path):
    class Covered(Scene):
        def frames(self):
            for frame in super().frames():
                level = 0 if 2 < frame.time_s < 6 else 90 if frame.time_s > self.covered_s else None
                yield (
                    frame
                    if level is None
                    else Frame(np.full_like(frame.image, level), frame.time_s)
                )

    for name, covered_s, faults in (("brief", 99, []), ("long", 9, ["covered"])):
        scene = Covered([crossing(Walker(), start_s=99)], SMALL, fps=5, duration_s=40)
        scene.covered_s = covered_s
        scene.write(tmp_path / f"{name}.mp4")
        box.config.write_text(f"[cameras.a]\nsource = '{name}.mp4'\n{FAULTS}")
        events = map(json.loads, gaitwatch("run", "--config", box.config).stdout.splitlines())
        assert [event.get("fault") for event in events] == faults
    box.start("[cameras.a]\nsource = 'usb:0'", env=fake_camera(tmp_path / "long.mp4", speed=8))
    status = box.until(lambda status: status.cameras["a"].state == "covered", "the fault")
    assert not status.healthy
    assert "covered" in status.problems["camera a"]
    box.until(lambda status: status.healthy, "the view to come back")
