"""How a query's time grows with the history."""

import random
import time
import timeit
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from gaitwatch.events import Candidate, Event, Fall, Message
from gaitwatch.history.database import writing
from gaitwatch.history.store import Filter, History
from gaitwatch.system.clock import timestamp

FEW = 10_000  # events
EVERY_S = 60
PEOPLE = 20
SHOWN = 50
REPEATS = 15


def measure(many: int = 1_000_000) -> dict[str, dict[str, float]]:
    """For each filter, the milliseconds over ten thousand events and over `many`, and the ratio."""
    now_s = time.time()
    with TemporaryDirectory() as folder:
        sizes = FEW, many
        histories = [filled(Path(folder, f"{n}.db"), size, now_s) for n, size in enumerate(sizes)]
        filters = [_filters(now_s, now_s - size * EVERY_S) for size in sizes]
        report = {}
        for name in filters[0]:
            few_ms, many_ms = map(_query_ms, histories, (each[name] for each in filters))
            figures = {"few_ms": few_ms, "many_ms": many_ms, "ratio": many_ms / few_ms}
            report[name] = {key: round(value, 2) for key, value in figures.items()}
    return report


def _filters(now_s: float, first_s: float) -> dict[str, Filter]:
    """With those that a search from the newest event would do worst at."""
    early_s = first_s + 1000 * EVERY_S
    return {
        "none": Filter(),
        "since": Filter(since_s=now_s - 3600),
        "until, near the start": Filter(until_s=early_s),
        "a page near the start": Filter(before=f"{round(1000 * early_s)}-0"),
        "person": Filter(person="person 3"),
        "person, seen only at the start": Filter(person="visitor"),
        "camera": Filter(camera="yard"),
        "outcome": Filter(outcome="unknown"),
        "box": Filter(box="shed"),
        "type, which is rare": Filter(types=["fall"]),
        "person and outcome, which never meet": Filter(person="person 3", outcome="unknown"),
        "all, near the start": Filter(
            first_s, early_s, "person 3", "yard", "match", ["pass"], box="shed"
        ),
    }


def _query_ms(history: History, wanted: Filter) -> float:
    query = partial(history.query, replace(wanted, limit=SHOWN))
    return 1000 * min(timeit.repeat(query, number=1, repeat=REPEATS))


def filled(path: Path, size: int, now_s: float) -> History:
    """The first events are added as a box would, and the rest are later copies of them."""
    history = History(path)
    first_s = now_s - size * EVERY_S
    history.add(_events(first_s))
    with writing(path) as file:
        file.execute("PRAGMA cache_size = -100000")
        for copy in range(1, size // FEW):
            file.execute(
                "INSERT INTO events SELECT NULL, time_ms + ?, stream, randomblob(12), payload"
                " FROM events WHERE number <= ?",
                [1000 * copy * FEW * EVERY_S, FEW],
            )
    history.add([("home", pass_of("visitor", "porch", first_s))])
    return history


def _events(first_s: float) -> Iterator[tuple[str, Message]]:
    pick = random.Random(0)
    for number in range(FEW):
        person = f"person {pick.randrange(PEOPLE)}" if pick.random() < 0.6 else None
        camera = pick.choice(["porch", "yard", "hall"])
        event: Message = pass_of(person, camera, first_s + number * EVERY_S)
        if number % 200 == 0:
            event = Fall(**event.model_dump(exclude={"type"}), pass_id=event.id)
        yield pick.choice(["home", "shed"]), event


def pass_of(person: str | None, camera: str, time_s: float) -> Event:
    return Event(
        type="pass",
        id=f"{person} {time_s}",
        camera=camera,
        source="usb:0",
        time=timestamp(time_s),
        start_s=0,
        end_s=3,
        cycles=2,
        gait="walk",
        outcome="match" if person else "unknown",
        person=person,
        score=4 if person else 0,
        reason=None,
        candidates=(Candidate(person=person or "person 0", score=4 if person else 0),),
        gallery_version=1,
        clock_set=True,
    )
