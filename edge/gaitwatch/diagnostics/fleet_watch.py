"""Surveys the fleet again and again, and notifies people by the host's rules."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack

from gaitwatch.diagnostics.fleet import broker_of, survey
from gaitwatch.gallery.store import Gallery
from gaitwatch.service.alerts import FLEET_TRIGGERS, Rule
from gaitwatch.service.fleet_alerts import Condition, FleetAlerter
from gaitwatch.service.health import Health, log
from gaitwatch.service.mqtt.session import BrokerError
from gaitwatch.service.notifications.destinations import Destinations
from gaitwatch.service.settings import ServiceSettings
from gaitwatch.service.state import claim
from gaitwatch.system.text import counted
from gaitwatch.types import GaitwatchError

SURVEY_EVERY_S = 30
FAREWELL_S = 3
FOLDER = "fleet"  # in the state folder, which a box on the same machine may share
UNREADABLE = "the gallery or the host's record cannot be read; `gaitwatch fleet` says why"


def watch_fleet(
    gallery: Gallery | None,
    settings: ServiceSettings,
    stop: threading.Event,
    on_ready: Callable[[], None],
) -> None:
    """Runs until it is told to stop. A broker that is down is waited for."""
    rules = {name: rule for name, rule in settings.alerts.items() if rule.is_for_fleet}
    if not rules:
        kinds = ", ".join(FLEET_TRIGGERS)
        raise GaitwatchError(f"there is nothing to watch for; add a rule with one of: {kinds}")
    broker_of(gallery, settings.mqtt)  # wrong settings are an error now, not an alert later
    folder = settings.state / FOLDER
    health = Health()
    with ExitStack() as stack:
        settings.state.mkdir(0o700, parents=True, exist_ok=True)
        claim(folder, stack)
        alerter = FleetAlerter(rules, folder / "told.json")
        destinations = Destinations(folder, health)
        destinations.configure(settings.notify, settings.mqtt.box, settings.timezone)
        stack.callback(lambda: destinations.stop(time.monotonic() + FAREWELL_S))
        log.info("watching the fleet, with %s", counted(len(rules), "rule"))
        on_ready()
        while not stop.is_set():
            try:
                conditions = survey(gallery, settings.mqtt).conditions
            except (GaitwatchError, OSError) as error:
                # Another error may hold an id, and the log outlives enrolments.
                health.set("fleet", str(error) if isinstance(error, BrokerError) else UNREADABLE)
                alerts = alerter.blinded(time.monotonic())
            else:
                health.set("fleet", None)
                health.set("rules", _unknown_names(rules, conditions))
                alerts = alerter.surveyed(conditions, time.monotonic())
            for alert, names in alerts:
                destinations.put(alert, names)
            destinations.save()
            health.set("outbox", destinations.fault)
            alerter.save()
            stop.wait(SURVEY_EVERY_S)


def _unknown_names(rules: Mapping[str, Rule], conditions: Sequence[Condition]) -> str | None:
    """A mistyped name would silence its rule."""
    boxes = {each.box for each in conditions}
    sites = {each.site for each in conditions}
    unknown: set[str] = set()
    for rule in rules.values():
        unknown.update(box for box in rule.boxes if box not in boxes)
        unknown.update(site for site in rule.sites if site not in sites)
    return f"no box or site in service is named {', '.join(sorted(unknown))}" if unknown else None
