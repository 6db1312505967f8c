"""What the owner has switched: whether alerts are armed, and which cameras are paused."""

import threading
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from gaitwatch.service.health import log
from gaitwatch.service.settings import ServiceSettings
from gaitwatch.system.files import write_atomically

FILE_NAME = "switches.json"  # in the state folder


class _Positions(BaseModel):
    model_config = ConfigDict(frozen=True)

    armed: bool
    paused: frozenset[str]


_USUAL = _Positions(armed=True, paused=frozenset())


class Switches:
    """The switches' positions, which last across a restart.

    They hold only while commands are allowed: otherwise nothing could switch them back.
    """

    def __init__(self) -> None:
        self.fault: str | None = None  # why the disk does not hold these positions
        self._positions = _USUAL
        self._takes_commands = False
        self._cameras: frozenset[str] = frozenset()  # a clip cannot be paused
        self._path: Path | None = None
        self._lock = threading.Lock()

    @property
    def is_armed(self) -> bool:
        """Whether alerts about people are raised."""
        return self._positions.armed

    def is_paused(self, camera: str) -> bool:
        """Whether a camera must stay closed."""
        return camera in self._positions.paused

    def configure(self, settings: ServiceSettings) -> None:
        """Take new settings, and the first time, the positions that an earlier run left."""
        with self._lock:
            self._takes_commands = settings.home_assistant.commands
            self._cameras = frozenset(
                name for name, camera in settings.cameras.items() if camera.is_live
            )
            if self._path is None and self._cameras and settings.has_state:
                self._path = settings.state / FILE_NAME
                self._positions = self._load(self._path)
            if not self._takes_commands:
                self.fault = None
                self._move(_USUAL)

    def arm(self, *, armed: bool) -> None:
        """Arm or disarm alerts, if commands are allowed."""
        with self._lock:
            if self._takes_commands:
                self._move(_Positions(armed=armed, paused=self._positions.paused))

    def pause(self, camera: str, *, paused: bool) -> None:
        """Pause or resume one of the box's cameras, if commands are allowed."""
        with self._lock:
            if self._takes_commands and camera in self._cameras:
                others = self._positions.paused - {camera}
                cameras = others | {camera} if paused else others
                self._move(_Positions(armed=self.is_armed, paused=cameras))

    def _load(self, path: Path) -> _Positions:
        try:
            return _Positions.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            return _USUAL
        except (OSError, ValidationError):  # any camera may have been paused, for someone's privacy
            self.fault = f"{path} cannot be read, so every camera is paused; switch them back"
            return _Positions(armed=True, paused=self._cameras)

    def _move(self, positions: _Positions) -> None:
        if positions == self._positions and not self.fault:
            return
        if positions.armed != self.is_armed:
            log.info("alerts are %s", "armed" if positions.armed else "disarmed")
        self._positions = positions
        try:
            if self._path:
                write_atomically(self._path, positions.model_dump_json().encode())
        except OSError as error:
            self.fault = f"they cannot be saved, so a restart would undo them: {error.strerror}"
        else:
            self.fault = None
