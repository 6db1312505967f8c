"""Which of its host's settings a box runs on: the latest, or else the last that it could use."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from gaitwatch.service.health import describe_bug, log
from gaitwatch.service.settings import ServiceSettings
from gaitwatch.service.shared_settings import joined
from gaitwatch.sync.bundle import Layers
from gaitwatch.sync.keys import Wire
from gaitwatch.system.checksums import checked_json, with_checksum
from gaitwatch.system.files import write_atomically
from gaitwatch.types import GaitwatchError

FILE = "host-settings.json"


class _Saved(Wire):
    trust: str = ""  # another host's, or another site's, are not used
    offered: Layers = ()
    accepted: Layers = ()


class FollowedSettings:
    """Joins the host's settings to a box's own, and remembers them in the state folder."""

    def __init__(self, own: ServiceSettings, earlier: "FollowedSettings | None" = None) -> None:
        """What `earlier` knew carries on across a reload, even if it could not be saved."""
        self.own = own
        self.in_force: Layers = ()
        self.problem: str | None = None
        self._path = own.state / FILE
        if not own.sync:
            self._saved = _Saved()
        elif earlier and earlier._saved.trust == own.sync.trust:
            self._saved = earlier._saved
        else:
            self._saved = _recalled(self._path, own.sync.trust)
        self._offered = self._saved.offered

    def start(self) -> ServiceSettings:
        """The settings to run on, with no word from the host. Nothing is written."""
        try:
            return self._use(self._offered)
        except GaitwatchError as error:
            refusal = error
        with suppress(GaitwatchError):
            settings = self._use(self._saved.accepted)
            self.problem = _refused(refusal, self.in_force)
            return settings
        self.problem = _refused(refusal, ())
        return self._use(())

    def follow(self, offered: Layers | None, apply: Callable[[ServiceSettings], None]) -> bool:
        """Applies what the host offers, if that is news, and says whether it was.

        `apply` must change nothing if it fails.
        """
        if offered is None or offered == self._offered:
            return False
        self._offered = offered
        try:
            apply(joined(self.own, offered))
        except Exception as error:  # noqa: BLE001  (no bundle may end a running daemon)
            cause = error if isinstance(error, GaitwatchError | OSError) else describe_bug(error)
            self.problem = _refused(cause, self.in_force)
        else:
            self.in_force = offered
            self.problem = None
            log.info("the host's settings are in use")
        return True

    def save(self) -> None:
        """Call once they are applied. A box that no longer syncs forgets them."""
        if not self.own.sync:
            with suppress(OSError):
                self._path.unlink()
            return
        accepted = self._offered if self.in_force == self._offered else self._saved.accepted
        saved = _Saved(trust=self.own.sync.trust, offered=self._offered, accepted=accepted)
        if saved != self._saved:
            self._saved = saved
            with suppress(OSError):  # the problem `disk` says why, and they hold for this run
                write_atomically(self._path, with_checksum(saved.model_dump_json()))

    def _use(self, layers: Layers) -> ServiceSettings:
        settings = joined(self.own, layers)
        self.in_force = layers
        return settings


def with_hosts(own: ServiceSettings) -> ServiceSettings:
    """The settings that this box's daemon runs on, for a command that should agree with it."""
    return FollowedSettings(own).start()


def _recalled(path: Path, trust: str) -> _Saved:
    """If the file is damaged, the next sync brings them again."""
    with suppress(OSError, ValueError):
        saved = _Saved.model_validate(checked_json(path.read_bytes()))
        if saved.trust == trust:
            return saved
    return _Saved(trust=trust)


def _refused(cause: object, in_force: Layers) -> str:
    instead = "its earlier ones still apply" if in_force else "only the box's own apply"
    return f"the host's settings are refused, so {instead}: {cause}"
