"""From what was drawn on a picture to lines for the settings file, checked as the file is."""

import json
import re

from gaitwatch.geometry.places import Places
from gaitwatch.service.web.access import Audience
from gaitwatch.service.web.exchange import Reply, Route, body_as

BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")


def routes() -> list[Route]:
    """It changes nothing on the box, so whoever sees the picture may ask."""
    return [Route("POST", "/places", _lines, Audience.VIEWER)]


def toml_of(places: Places) -> str:
    """The lines of a `[cameras.NAME]` table."""
    values = {f"zones.{_key(name)}": area for name, area in places.zones.items()}
    values |= places.model_dump(include={"ignore", "line", "inside", "floor"})
    return "".join(f"{key} = {json.dumps(value)}\n" for key, value in values.items() if value)


def _lines() -> Reply:
    return {"toml": toml_of(body_as(Places))}


def _key(name: str) -> str:
    if BARE_KEY.fullmatch(name):
        return name
    # TOML's strings are JSON's, but that a delete must be escaped too.
    return json.dumps(name, ensure_ascii=False).replace("\x7f", r"\u007f")
