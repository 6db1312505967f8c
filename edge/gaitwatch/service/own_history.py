"""A box's own history, as its settings change."""

from collections.abc import Callable
from pathlib import Path

from gaitwatch.events import Message
from gaitwatch.gallery.erasures import Kept
from gaitwatch.history import retention
from gaitwatch.history.keeper import Keeper, Plan
from gaitwatch.history.links import Link
from gaitwatch.history.store import FILE_NAME
from gaitwatch.service.health import Health
from gaitwatch.service.settings import ServiceSettings
from gaitwatch.system.files import runtime_folder
from gaitwatch.types import GaitwatchError

MAX_EVENTS_IN_RAM = 5000  # about 5 MB


class OwnHistory:
    """Keeps events while `history.days` is set, and erases them all once it is not."""

    def __init__(self, health: Health, trusted_now: Callable[[], float]) -> None:
        self._health = health
        self._trusted_now = trusted_now
        self._keeper: Keeper | None = None
        self._kept: Kept | None = None
        self._box = ""
        self._has_state: bool | None = None
        self._fault: str | None = None

    def configure(self, settings: ServiceSettings) -> None:
        """A job of clips has no state folder, and must leave a daemon's history alone."""
        self._box = settings.mqtt.box
        if self._has_state is None:
            self._has_state = settings.has_state
        if not self._has_state:
            return
        self._fault = None
        try:
            self._follow(_plan_of(settings), settings.state)
        except (GaitwatchError, OSError) as error:
            self._fault = str(error)

    def add(self, event: Message) -> None:
        """Returns at once."""
        if (keeper := self._keeper) and event.type != "cycle":
            keeper.add(self._box, event)

    def keep_only(self, kept: Kept) -> None:
        """Has everyone else erased."""
        self._kept = kept
        if keeper := self._keeper:
            keeper.keep_only(kept)

    def check(self) -> None:
        """Reports what is wrong."""
        fault = self._fault or (self._keeper.fault if self._keeper else None)
        self._health.set("history", fault and f"it cannot be written or erased: {fault}")

    def stop(self) -> None:
        """Saves what waits."""
        if self._keeper:
            self._keeper.stop()

    def _follow(self, plan: Plan | None, state: Path) -> None:
        old = self._keeper
        if not (old and old.plan == plan):
            new = Keeper(plan, self._trusted_now, self._health.incident) if plan else None
            self._keeper = new  # first, so that no event meanwhile goes astray
            if old:
                old.stop()
            if new:
                if self._kept:
                    new.keep_only(self._kept)
                new.start()
        for folder in (state, runtime_folder(state, create=False)):
            path = folder.resolve() / FILE_NAME
            if not (plan and plan.path == path):
                retention.erase(path)


def _plan_of(settings: ServiceSettings) -> Plan | None:
    if not settings.history.days:
        return None
    folder = settings.state
    max_events = settings.history.max_events
    if settings.sync and settings.sync.ram_only:
        folder = runtime_folder(settings.state, create=True)
        max_events = min(max_events, MAX_EVENTS_IN_RAM)
    path = folder.resolve() / FILE_NAME
    link = None
    if gallery := settings.local_gallery:
        synced = settings.sync.folder(settings.state).resolve() if settings.sync else None
        link = Link(history=path, gallery=gallery.resolve(), synced=synced)
    return Plan(path, settings.history.days, max_events, link)
