"""For commands that need a camera: the running daemon's, or one that is opened for them."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from gaitwatch.inference.loading import ready_model
from gaitwatch.service.control import NotRunningError, status_of
from gaitwatch.service.daemon import Daemon
from gaitwatch.service.mqtt_settings import MqttSettings
from gaitwatch.service.settings import ServiceSettings, WebSettings
from gaitwatch.service.status import Status
from gaitwatch.system.settings import suggestion
from gaitwatch.types import GaitwatchError

OPENING_S = 85  # a stream may take 80 to send a key frame
SETTLING_FRAMES = 20  # before a camera's frame rate can be told
POLL_S = 0.1


@contextmanager
def running(settings: ServiceSettings) -> Iterator[Path]:
    """The state folder of a daemon to talk to."""
    if daemon_status(settings):
        yield settings.state
        return
    cameras = {name: camera for name, camera in settings.cameras.items() if camera.is_live}
    if not cameras:
        raise GaitwatchError(
            "no gaitwatch is running, and no camera is set; give --config FILE or --source CAMERA"
        )
    ready_model(settings.model)
    logging.getLogger("gaitwatch").setLevel(logging.ERROR)  # the command has its own words
    local = settings.local_gallery
    with TemporaryDirectory() as folder:
        quiet = {
            "mqtt": MqttSettings(),
            "web": WebSettings(),
            "sync": None,
            "alerts": {},
            "cameras": cameras,
            "state": Path(folder),
            "gallery": local if local and local.is_dir() else None,
        }
        own = settings.model_copy(update=quiet)
        daemon = Daemon(lambda: own, lambda _: None)
        failures: list[Exception] = []

        def run() -> None:
            try:
                daemon.run()
            except Exception as error:  # noqa: BLE001  (raised again below)
                failures.append(error)

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        try:
            while not daemon_status(own):
                if failures:
                    raise failures[0]
                time.sleep(POLL_S)
            yield own.state
        finally:
            daemon.stop()
            thread.join()


def daemon_status(settings: ServiceSettings) -> Status | None:
    """The status of the daemon that runs with these settings, if there is one."""
    try:
        return status_of(settings.state)
    except NotRunningError:
        return None


def settled_status(state: Path) -> Status:
    """The status, once every camera has either given frames or failed."""
    until_s = time.monotonic() + OPENING_S
    while True:
        status = status_of(state)
        opening = any(
            each.state == "starting" or (each.state == "ok" and each.frames < SETTLING_FRAMES)
            for each in status.cameras.values()
        )
        if not opening or time.monotonic() > until_s:
            return status
        time.sleep(POLL_S)


def chosen_camera(status: Status, name: str | None) -> str:
    """The camera that is named, or else the only one."""
    if name is None and len(status.cameras) > 1:
        raise GaitwatchError(f"say which camera, with --camera: {', '.join(status.cameras)}")
    if name is not None and name not in status.cameras:
        raise GaitwatchError(f"there is no camera {name!r}{suggestion(name, status.cameras)}")
    return name or next(iter(status.cameras))
