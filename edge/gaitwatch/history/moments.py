"""Times as people type them."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta, tzinfo

from gaitwatch.system.clock import DAY_S
from gaitwatch.types import GaitwatchError

UNITS_S = {"m": 60, "min": 60, "minute": 60, "h": 3600, "hour": 3600}
UNITS_S |= {"d": DAY_S, "day": DAY_S, "w": 7 * DAY_S, "week": 7 * DAY_S}
DAYS_AGO = {"today": 0, "yesterday": 1}
WEEKDAYS = "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"
AGO = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?) ?([a-z]+?)s?(?: ago)?")
DAY_AND_TIME = re.compile(
    r"(?P<day>[a-z]+|[0-9]{4}-[0-9]{2}-[0-9]{2})?(?:(?:^|[ t])"
    r"(?P<time>[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]{3})?)?(?:z|[+-][0-9]{2}:[0-9]{2})?))?"
)


def moment_s(text: str, now_s: float, zone: tzinfo | None, *, is_end: bool = False) -> float:
    """A Unix time. A day alone is its start, or its end. With no zone, it is the machine's."""
    words = " ".join(text.lower().split())
    if words == "now":
        return now_s
    ago = AGO.fullmatch(words)
    if ago and ago[2] in UNITS_S:
        return now_s - float(ago[1]) * UNITS_S[ago[2]]
    found = DAY_AND_TIME.fullmatch(words)
    if words and found:
        with suppress(ValueError, OverflowError, OSError):
            return _on_the_clock_s(found["day"], found["time"], now_s, zone, is_end)
    raise GaitwatchError(
        f"{text!r} is not a time; write it like 12h, 3d, yesterday, monday, 22:00, "
        "2030-12-31 or '2030-12-31 22:00'"
    )


def _on_the_clock_s(
    day: str | None, hour: str | None, now_s: float, zone: tzinfo | None, is_end: bool
) -> float:
    when = _date(day or "today", datetime.fromtimestamp(now_s, zone).date())
    if not hour:
        return datetime.combine(when + timedelta(days=is_end), time(), zone).timestamp()
    if hour.index(":") == 1:
        hour = f"0{hour}"
    reading = time.fromisoformat(hour.replace("z", "+00:00"))
    moment = datetime.combine(when, reading, reading.tzinfo or zone)
    if not day and moment.timestamp() > now_s:  # in the morning, 22:00 is last night
        moment -= timedelta(days=1)
    return moment.timestamp()


def _date(day: str, today: date) -> date:
    if day in DAYS_AGO:
        return today - timedelta(days=DAYS_AGO[day])
    if day in WEEKDAYS:
        return today - timedelta(days=(today.weekday() - WEEKDAYS.index(day)) % 7)
    return date.fromisoformat(day)
