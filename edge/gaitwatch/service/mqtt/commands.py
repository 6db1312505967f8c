"""The only commands that a box takes over MQTT: to move its switches."""

from gaitwatch.service.health import log
from gaitwatch.service.settings import ServiceSettings
from gaitwatch.service.switches import Switches

ARM_TOPIC = "set/armed"  # under the box's
POSITIONS = {b"ON": True, b"OFF": False}


def pause_topic(camera: str) -> str:
    """Under the box's."""
    return f"set/paused/{camera}"


class Commands:
    """Heard on the network thread, and obeyed on another, since that waits for the disk."""

    def __init__(self, root: str, switches: Switches) -> None:
        self._root = root
        self._switches = switches
        self._cameras: dict[str, str | None] = {}  # by topic; none for arming
        self._pending: dict[str | None, bool] = {}  # the latest for each switch

    @property
    def topics(self) -> list[str]:
        """What to subscribe to. There is nothing unless commands are allowed."""
        return list(self._cameras)

    def configure(self, settings: ServiceSettings) -> None:
        """Take new settings."""
        cameras: dict[str, str | None] = {}
        if settings.home_assistant.commands:
            cameras[f"{self._root}/{ARM_TOPIC}"] = None
            for name, camera in settings.cameras.items():
                if camera.is_live:
                    cameras[f"{self._root}/{pause_topic(name)}"] = name
        self._cameras = cameras

    def hear(self, topic: str, payload: bytes, retained: bool) -> None:
        """A retained command would be obeyed at every connection, long after it was meant."""
        cameras = self._cameras
        if topic not in cameras or not payload:
            return
        if retained:
            log.warning("%s: ignored a retained command", topic)
        elif payload not in POSITIONS:
            log.warning("%s: ignored a command that is neither ON nor OFF", topic)
        else:
            self._pending[cameras[topic]] = POSITIONS[payload]

    def obey(self) -> None:
        """Carry out what has been heard."""
        while self._pending:
            camera, is_on = self._pending.popitem()
            if camera is None:
                self._switches.arm(armed=is_on)
            else:
                self._switches.pause(camera, paused=is_on)
