"""For commands that need a camera: the running daemon's, or else one that is opened just for them."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from gaitwatch.config import Config
from gaitwatch.inference.loading import ready_model
from gaitwatch.service.control import NotRunningError, status_of
from gaitwatch.service.daemon import Daemon
from gaitwatch.service.mqtt_settings import MqttSettings
from gaitwatch.service.settings import WebSettings
from gaitwatch.service.status import Status
from gaitwatch.system.settings import suggestion
from gaitwatch.types import GaitwatchError

OPENING_S = 85  # a stream may take 80 to send a key frame


@contextmanager
def running(settings: Config) -> Iterator[Path]:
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
    logging.getLogger("gaitwatch").setLevel(
        logging.ERROR
    )  # the command says it all in its own words
    with TemporaryDirectory() as folder:
        local = settings.local_gallery
        quiet = {
            "mqtt": MqttSettings(),
            "web": WebSettings(),
            "sync": None,
            "alerts": {},
            "cameras": cameras,
        }
        own = settings.model_copy(
            update=quiet
            | {"state": Path(folder), "gallery": local if local and local.is_dir() else None}
        )
        daemon, failures = Daemon(lambda: own, lambda _: None), list[Exception]()

        def run() -> None:
            try:
                daemon.run()
            except Exception as error:  # noqa: BLE001  (raised again below)
                failures.append(error)

        (thread := threading.Thread(target=run, daemon=True)).start()
        try:
            while not daemon_status(own):
                if failures:
                    raise failures[0]
                time.sleep(0.1)
            yield own.state
        finally:
            daemon.stopping = True
            thread.join()


def daemon_status(settings: Config) -> Status | None:
    try:
        return status_of(settings.state)
    except NotRunningError:
        return None


def settled_status(state: Path) -> Status:
    """Once every camera has either given frames or failed."""
    until_s = time.monotonic() + OPENING_S
    while True:
        status = status_of(state)
        opening = any(
            each.state == "starting" or (each.state == "ok" and each.frames < 20)
            for each in status.cameras.values()
        )
        if not opening or time.monotonic() > until_s:
            return status
        time.sleep(0.1)


def chosen_camera(status: Status, name: str | None) -> str:
    if name is None and len(status.cameras) > 1:
        raise GaitwatchError(f"say which camera, with --camera: {', '.join(status.cameras)}")
    if name is not None and name not in status.cameras:
        raise GaitwatchError(f"there is no camera {name!r}{suggestion(name, status.cameras)}")
    return name or next(iter(status.cameras))
