"""A host's rules, which turn the lasting troubles of its boxes into alerts."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, cast

from pydantic import TypeAdapter, ValidationError

from gaitwatch.events import FleetAlert, FleetTrigger
from gaitwatch.service.alerts import Rule
from gaitwatch.service.health import log
from gaitwatch.system.files import write_atomically

Key = tuple[str, str]  # a rule and a box
BLIND: Key = "", ""  # stands for the host itself, when it can check no box
_TOLD = TypeAdapter(set[Key])


class Condition(NamedTuple):
    """What is wrong with a box that is in service."""

    box: str
    site: str | None
    troubles: tuple[FleetTrigger, ...]
    problems: tuple[str, ...] = ()  # their subjects


class Addressed(NamedTuple):
    """An alert, and the destinations that are to get it."""

    alert: FleetAlert
    notify: Sequence[str]


class FleetAlerter:
    """Tells of a trouble once, and once of its end, even across a restart.

    Boxes that fail together share an alert. `now_s` is on a clock that does not jump.
    """

    def __init__(self, rules: Mapping[str, Rule], path: Path) -> None:
        self._rules = rules
        self._path = path
        self._since_s: dict[Key, float] = {}
        self._told: set[Key] = set()
        with suppress(OSError, ValidationError):  # at worst, a trouble is told of again
            self._told = _TOLD.validate_json(path.read_bytes())
        self._saved = set(self._told)

    def surveyed(self, conditions: Sequence[Condition], now_s: float) -> list[Addressed]:
        """The alerts that are due, given how every box is."""
        alerts = [self._of_host(is_over=True)] if BLIND in self._told else []
        watched: set[Key] = set()
        for name, rule in self._rules.items():
            covered = [each for each in conditions if _covers(rule, each)]
            watched.update((name, each.box) for each in covered)
            alerts += self._fire(name, covered, now_s)
        self._told &= watched
        self._since_s = {key: at_s for key, at_s in self._since_s.items() if key in watched}
        return alerts

    def blinded(self, now_s: float) -> list[Addressed]:
        """The survey has failed. Silence would pass for good news, so that is told too."""
        # Boxes need time to connect again, so their troubles are timed afresh.
        self._since_s = {BLIND: self._since_s.get(BLIND, now_s)}
        after_s = min(rule.after_s for rule in self._rules.values())
        if BLIND in self._told or now_s - self._since_s[BLIND] < after_s:
            return []
        self._told.add(BLIND)
        return [self._of_host(is_over=False)]

    def save(self) -> None:
        """Call it once the alerts are safe, so that a kill can only repeat one."""
        if self._told == self._saved:
            return
        try:
            write_atomically(self._path, _TOLD.dump_json(self._told))
        except OSError as error:
            log.warning("%s: %s, so a restart will repeat alerts", self._path, error.strerror)
        else:
            self._saved = set(self._told)

    def _fire(self, name: str, covered: Sequence[Condition], now_s: float) -> Iterator[Addressed]:
        rule = self._rules[name]
        when = cast(FleetTrigger, rule.when)
        begun, ended = [], []
        for each in covered:
            key = name, each.box
            if when in each.troubles:
                lasted_s = now_s - self._since_s.setdefault(key, now_s)
                if key not in self._told and lasted_s >= rule.after_s:
                    self._told.add(key)
                    begun.append(each)
                continue
            self._since_s.pop(key, None)
            is_unknown = when == "unhealthy" and "offline" in each.troubles
            if key in self._told and not is_unknown:
                self._told.remove(key)
                ended.append(each)
        if begun:
            problems = {problem for each in begun for problem in each.problems}
            alert = FleetAlert(
                rule=name,
                when=when,
                boxes=tuple(each.box for each in begun),
                problems=tuple(sorted(problems)) if when == "unhealthy" else (),
            )
            yield Addressed(alert, rule.notify)
        if ended:
            boxes = tuple(each.box for each in ended)
            yield Addressed(
                FleetAlert(rule=name, when=when, boxes=boxes, is_over=True), rule.notify
            )

    def _of_host(self, *, is_over: bool) -> Addressed:
        alert = FleetAlert(rule="host", when="offline", boxes=(), is_over=is_over)
        return Addressed(alert, [name for rule in self._rules.values() for name in rule.notify])


def _covers(rule: Rule, condition: Condition) -> bool:
    if not (rule.boxes or rule.sites):
        return True
    return condition.box in rule.boxes or condition.site in rule.sites
