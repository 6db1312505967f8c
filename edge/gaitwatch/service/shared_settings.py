"""The settings that a host may give its boxes, and how they join a box's own."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from pydantic import BaseModel, Field, ValidationError

from gaitwatch.geometry.places import Name, Places
from gaitwatch.recognition.decision import MatchingSettings
from gaitwatch.service.alerts import Rule
from gaitwatch.service.settings import MAX_CAMERAS, NO_CAMERA, ServiceSettings, TimeZone
from gaitwatch.sync.host import Host, Scope
from gaitwatch.system.settings import KeyFault, Settings, TopicLevel
from gaitwatch.system.text import printable
from gaitwatch.types import GaitwatchError

# The allow-list. Whatever is not here, now or in a later release, stays the box's alone.
TABLES = ("timezone", "alerts", "matching", "cameras")
CAMERA_KEYS = ("zones", "ignore", "line", "inside")
BOXES_OWN = "only the box's own file can set this"
MAX_BYTES = 4 << 20  # for a whole fleet; a listing that is too long would hold up removals

Tables = Mapping[str, Any]


class SharedSettings(Settings):
    """What is set on the host for one site or one box."""

    timezone: TimeZone | None = None
    alerts: dict[Name, Rule] = Field(default={}, max_length=1000)
    matching: MatchingSettings = MatchingSettings()
    cameras: dict[TopicLevel, Places] = Field(default={}, max_length=MAX_CAMERAS)


def require_allowed(tables: Tables) -> None:
    """Raises KeyFault for the first key that is not on the allow-list."""
    for name in tables:
        if name not in TABLES:
            raise KeyFault(f"{BOXES_OWN}; a host sets {', '.join(TABLES)}", name)
    cameras = tables.get("cameras")
    for name, camera in cameras.items() if isinstance(cameras, dict) else ():
        for key in camera if isinstance(camera, dict) else ():
            if key not in CAMERA_KEYS:
                cause = f"{BOXES_OWN}; a host sets a camera's {', '.join(CAMERA_KEYS)}"
                raise KeyFault(cause, "cameras", name, key)


def set_shared(host: Host, scope: Scope, text: str) -> None:
    """On the host: save a checked file, if it goes with what its boxes already get."""
    with host.changing() as record:
        record.set_settings(scope, text)
        if sum(len(each.encode()) for each in record.settings.values()) > MAX_BYTES:
            raise GaitwatchError(f"a fleet's settings may be {MAX_BYTES >> 20} MiB in all")
        site = Scope("site", scope.name if scope.kind == "site" else record.box(scope.name).site)
        _check_together(site, record.layer(site))
        for name in record.boxes_of(site.name):
            box = Scope("box", name)
            if scope in (site, box) and (layer := record.layer(box)):
                _check_together(box, record.layer(site) + layer)
        host.note(f"settings of {scope} {'changed' if text else 'cleared'}")


def _check_together(scope: Scope, layers: Sequence[str]) -> None:
    """All that a host can tell without the box's file. Each layer is JSON, and the last wins."""
    with _explained(f"nothing is saved: for {scope}, "):
        shared = _flattened(layers)
        for name, rule in shared.alerts.items():
            if rule.is_for_fleet:
                raise KeyFault("this rule goes in the host's own config file", "alerts", name)
            if (rule.hours or rule.by is not None) and not shared.timezone:
                cause = 'it needs a time zone; put timezone = "Europe/Paris" at the top'
                raise KeyFault(cause, "alerts", name)


def joined(own: ServiceSettings, layers: Sequence[str]) -> ServiceSettings:
    """A box's settings over the host's. Raises GaitwatchError if they do not go together."""
    if not layers:
        return own
    with _explained():
        shared = _flattened(layers)
        if unknown := shared.cameras.keys() - own.cameras.keys():
            raise KeyFault(f"{NO_CAMERA} of that name on this box", "cameras", min(unknown))
        # Given an instance, this runs only the checks that span several keys.
        return ServiceSettings.model_validate(_over(own, shared))


def _flattened(layers: Sequence[str]) -> SharedSettings:
    shared = SharedSettings()
    for layer in layers:
        tables = json.loads(layer)
        if not isinstance(tables, dict):
            raise ValueError("not a table")
        require_allowed(tables)
        shared = _over(SharedSettings.model_validate(tables), shared)
    return shared


Upper = TypeVar("Upper", ServiceSettings, SharedSettings)


def _over(upper: Upper, lower: SharedSettings) -> Upper:
    """A rule or a zone is replaced whole, by its name."""
    thresholds = _given(lower.matching) | _given(upper.matching)
    try:
        matching = MatchingSettings.model_validate(thresholds)
    except ValidationError as error:
        raise KeyFault(_cause(error), "matching") from None
    cameras = lower.cameras | upper.cameras
    for name in lower.cameras.keys() & upper.cameras.keys():
        cameras[name] = _places_over(upper.cameras[name], lower.cameras[name])
    update = {
        "timezone": upper.timezone or lower.timezone,
        "alerts": lower.alerts | upper.alerts,
        "matching": matching,
        "cameras": {name: cameras[name] for name in (*upper.cameras, *lower.cameras)},
    }
    return upper.model_copy(update=update)


def _places_over(upper: Places, lower: Places) -> Places:
    unset = lower.model_fields_set - upper.model_fields_set
    update = {key: getattr(lower, key) for key in unset}
    return upper.model_copy(update=update | {"zones": lower.zones | upper.zones})


def _given(table: BaseModel) -> dict[str, Any]:
    return {key: getattr(table, key) for key in table.model_fields_set}


def _cause(error: ValidationError) -> str:
    fault = error.errors()[0]
    if fault["type"] == "extra_forbidden":
        return "this release has no such key"
    return fault["msg"].removeprefix("Value error, ")


@contextmanager
def _explained(start: str = "") -> Iterator[None]:
    """Any fault becomes one line that names its key."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        blamed = getattr(first.get("ctx", {}).get("error"), "key", ())
        raise _blame(start, (*first["loc"], *blamed), _cause(error)) from None
    except KeyFault as fault:
        raise _blame(start, fault.key, str(fault)) from None
    except (ValueError, RecursionError):
        raise GaitwatchError(f"{start}they cannot be parsed") from None


def _blame(start: str, key: Sequence[str | int], cause: str) -> GaitwatchError:
    name = ".".join(part for part in key if isinstance(part, str) and part != "[key]")
    return GaitwatchError(printable(f"{start}{name}: {cause}"))
