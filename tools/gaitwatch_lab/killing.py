"""kill -9 at random moments, and the checks of what is left."""

import json
import random
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gaitwatch.gallery.store import Gallery
from gaitwatch.system.files import locked
from gaitwatch.types import GaitwatchError
from gaitwatch_lab import rig
from gaitwatch_lab.kill_site import FPS, GUEST_WALKS, RESIDENT, Site
from gaitwatch_lab.victims import Fault, Jobs, Victim

TARGETS = {
    "command": 55,
    "syncing box": 15,
    "serve": 10,
    "broker": 10,
    "daemon": 5,
}  # shares of the kills
DAEMON_IN_OUTAGE = 30  # its share while the broker is down, when it has events to lose
AIMED = 0.8  # of the kills wait for work to begin; the rest come at any moment
JOB_S = {
    "serve": 0.01,
    "broker": 0.001,
    "daemon": 0.01,
}  # about how long a piece of their work takes
PASS_S = 6  # at most, from one event to the next
LONGEST_OUTAGE = 8  # of the broker or the server, in kills
RAM_ONLY = 0.2  # of the daemon's starts, which are then with no gallery
DRAIN_S = 45  # longer than a box's longest wait between connections

People = dict[str, tuple[list[str], list[str]]]  # their passes and groups


class DamageError(Exception):
    """A check has failed, and the run cannot go on."""


def run(count: int, seed: int, fault: Fault | None = None) -> dict[str, Any]:
    """The seed sets the choices and delays. What a process is doing at that moment also depends on the machine."""
    started_s = time.monotonic()
    with TemporaryDirectory() as scratch:
        trial = Trial(Site(Path(scratch)), random.Random(seed))
        try:
            trial.set_up(fault)
            try:
                while trial.kills.total() < count:
                    trial.step()
            except DamageError as error:
                trial.failures.append(str(error))
            else:
                trial.drain()
        finally:
            trial.stop()
        return trial.report() | {"seconds": round(time.monotonic() - started_s)}


class Trial:
    """One run: the processes that are alive, and the counts so far."""

    def __init__(self, site: Site, chance: random.Random) -> None:
        self.kills, self.at_work, self.counts = Counter[str](), Counter[str](), Counter[str]()
        self.failures: list[str] = []
        self._site, self._chance = site, chance
        self._broker = site.broker()
        self._running: dict[str, Victim] = {}
        self._down_until: dict[
            str, int
        ] = {}  # by target: the count of kills at which it is started again
        self._deliveries, self._ram_only = Jobs(), False  # of the daemon that runs
        self._calm_since_s = 0.0  # when the daemon last started or lost its broker
        self._work_s: dict[str, float] = defaultdict(
            lambda: 0.03
        )  # how long each command last spent writing
        self._guests = 0
        self._resident: list[str] = []
        self._owed: set[str] | None = None  # the events accepted before the last kill

    def set_up(self, fault: Fault | None) -> None:
        self._running["subscriber"] = self._site.subscriber()
        self._site.build()
        rig.seconds_until(self._site.heard.exists, 30)
        self._resident = _people(self._site.gallery)[RESIDENT][0]
        self._site.fault = fault
        self._start("serve")
        self._start("daemon")

    def step(self) -> None:
        for target in [
            each for each, until in self._down_until.items() if self.kills.total() >= until
        ]:
            self._start(target)
        alive = {
            target: share for target, share in TARGETS.items() if target not in self._down_until
        }
        if "broker" in self._down_until:
            alive["daemon"] = DAEMON_IN_OUTAGE
        (target,) = self._chance.choices(list(alive), list(alive.values()))
        if target == "command":
            self._kill_command()
        elif target == "syncing box":
            self._kill_sync()
        elif target == "broker":
            self._kill_broker()
        elif target == "serve":
            self._kill_service("serve")
            self._down_until["serve"] = self.kills.total() + self._chance.randrange(LONGEST_OUTAGE)
            self._check("the bundle", self._published)
        else:
            self._kill_daemon()

    def drain(self) -> None:
        """Everything runs, until what was accepted has arrived and the resident has been named once more."""
        for target in list(self._down_until):
            self._start(target)
        self._owed, named = _lines(self._site.accepted), self._outcomes()["match"]

        def is_done() -> bool:
            return not self._lost() and self._outcomes()["match"] > named

        with suppress(GaitwatchError):
            rig.seconds_until(is_done, DRAIN_S)
        if self._outcomes()["match"] == named:
            self.failures.append("the box does not name the resident after the last kill")

    def stop(self) -> None:
        for victim in self._running.values():
            victim.kill()
        self._broker.kill()
        self._broker.wait()

    def report(self) -> dict[str, Any]:
        lost, outcomes, failures = self._lost(), self._outcomes(), self.failures.copy()
        confirmed = _lines(self._site.confirmed)
        if by_box := len(lost - confirmed):
            failures.append(f"{by_box} accepted events were lost by the box")
        if by_broker := len(lost & confirmed):
            failures.append(
                f"{by_broker} accepted events were lost by the broker, after it confirmed them"
            )
        alerts = sum(
            event["type"] == "alert" and event["when"] == "stranger"
            for event in self._events().values()
        )
        if outcomes["unknown"] or alerts:
            failures.append(
                f"the resident was unknown in {outcomes['unknown']} passes and {alerts} stranger alerts"
            )
        if crashes := self._site.log.read_text().count("Traceback"):
            failures.append(f"{crashes} processes ended in a traceback")
        targets = {
            name: {"kills": kills, "at_work": self.at_work[name]}
            for name, kills in sorted(self.kills.items())
        }
        return {
            "targets": targets,
            "kills": self.kills.total(),
            "kills_at_work": self.at_work.total(),
            **self.counts,
            "events_checked": len(self._owed or ()),
            "events_lost": len(lost),
            "residents_passes": dict(outcomes),
            "failures": failures,
        }

    def _start(self, target: str) -> None:
        self._down_until.pop(target, None)
        if target == "broker":
            self._broker = self._site.broker()
        elif target == "serve":
            self._running[target] = self._site.server()
        else:
            self._deliveries, self._ram_only = Jobs(), self._chance.random() < RAM_ONLY
            self._calm_since_s = time.monotonic()
            self._running[target] = self._site.daemon(self._deliveries, ram_only=self._ram_only)

    def _count(self, target: str, *, at_work: bool) -> None:
        self.kills[target] += 1
        self.at_work[target] += at_work

    def _choose_moment(self, target: str, jobs: Jobs) -> None:
        if self._chance.random() < AIMED:
            jobs.await_next(PASS_S)
            time.sleep(self._chance.uniform(0, JOB_S[target]))
        else:
            time.sleep(self._chance.uniform(0, 1))

    def _kill_service(self, target: str) -> None:
        victim = self._running[target]
        self._choose_moment(target, victim.jobs)
        if not victim.kill():
            raise DamageError(f"{target} ended by itself: {self._site.log.read_text()[-300:]}")
        self._count(target, at_work=victim.jobs.are_under_way)

    def _kill_daemon(self) -> None:
        # Or it would seldom see a whole pass, or have events waiting.
        if self._chance.random() < AIMED:
            time.sleep(
                max(
                    0,
                    self._calm_since_s + self._chance.uniform(0.3, 1.2) * PASS_S - time.monotonic(),
                )
            )
        status = rig.status_or_none(self._site.folder / "porch" / "state")
        self._kill_service("daemon")
        waited = _lines(self._site.accepted) - _lines(self._site.confirmed)
        self.counts["daemon_kills_with_events_waiting"] += bool(waited)
        if status and status.people and not self._ram_only:
            self._check("the daemon's gallery", partial(_people, self._site.copy_on("porch")))
        self._start("daemon")

    def _kill_broker(self) -> None:
        self._choose_moment("broker", self._deliveries)
        at_work = self._deliveries.are_under_way
        self._broker.kill()
        if self._broker.wait() >= 0:
            raise DamageError(
                f"the broker ended by itself: {self._site.broker_log.read_text()[-300:]}"
            )
        self._count("broker", at_work=at_work)
        self._calm_since_s = time.monotonic()
        self._down_until["broker"] = self.kills.total() + self._chance.randrange(LONGEST_OUTAGE)

    def _kill_job(self, target: str, victim: Victim) -> None:
        """It is not counted if the job ends first."""
        if self._chance.random() < AIMED:
            victim.await_first_job()
        time.sleep(self._chance.uniform(0, self._work_s[target]))
        if victim.kill():
            self._count(target, at_work=victim.jobs.are_under_way)
            self._work_s[target] *= 1.1
        else:  # so the delays settle at a little more than the work takes
            self._work_s[target] *= 0.7

    def _kill_sync(self) -> None:
        self._site.command(
            *self._some_command(_people(self._site.gallery))[1]
        ).wait()  # something to fetch
        copy = self._site.copy_on("shed")
        if not copy.manifest_path.exists():
            self._site.replica("shed").sync()
        before = _people(copy)
        self._kill_job("syncing box", self._site.syncing_box())
        found = self._check("a box's gallery", partial(_people, copy))
        after = self._check("a box's next sync", partial(self._published, "shed"))
        # A removal is made before the rest, so each person is checked apart.
        if any(
            found.get(person) not in (before.get(person), after.get(person))
            for person in (*before, *found)
        ):
            raise DamageError(
                "a killed sync left someone neither as they were nor as they should be"
            )

    def _kill_command(self) -> None:
        before = _people(self._site.gallery)
        name, words = self._some_command(before)
        self._kill_job(name, self._site.command(*words))
        found = self._check(
            f"after {name}, the host's gallery", partial(_people, self._site.gallery)
        )
        self._check(f"after {name}, the bundle", self._published)
        is_retried = self._chance.random() < 0.5
        self._site.command(*(words if is_retried else ("gallery", "log"))).wait()
        after = self._check(
            f"after {name}, the host's gallery", partial(_people, self._site.gallery)
        )
        if self._check(f"after {name}, the bundle", self._published) != _with_passes(after):
            raise DamageError(f"after {name} and the next command, the change is not published")
        if found != before and found != after:
            raise DamageError(f"{name} left the gallery neither as it was nor as it should be")
        if name != "gallery remove" and not _passes(before) <= _passes(after):
            raise DamageError(f"{name} lost a pass")

    def _some_command(self, people: People) -> tuple[str, list[object]]:
        """Its name and its words. It changes guests alone."""
        guests, self._guests = sorted(people.keys() - {RESIDENT}), self._guests + 1
        new, listed = f"guest {self._guests}", self._site.folder / "list.csv"
        listed.write_text(
            "person,groups\n" + "".join(f"{each},g{self._guests}\n" for each in guests[:2] or [new])
        )
        choices: list[list[object]] = [["publish"], ["rotate-keys"], ["import", listed]]
        if guests:
            guest = self._chance.choice(guests)
            choices += [["set", guest, "--groups", f"g{self._guests}"], ["remove", guest]]
        if len(guests) > 1:
            choices += [["merge", *self._chance.sample(guests, 2)], ["remove", guests[0]]]
        if len(guests) < 4 and self._chance.random() < 0.35:
            masks = self._site.folder / f"guest{self._guests % GUEST_WALKS}"
            # Another frame rate makes another pass of the same pictures.
            return "enrol", [
                "enrol",
                "--person",
                new,
                "--silhouettes",
                "--fps",
                FPS + self._guests / 1e4,
                masks,
            ]
        words = self._chance.choice(choices)
        return f"gallery {words[0]}", ["gallery", *words]

    def _published(self, box: str = "witness") -> People:
        replica = self._site.replica(box)
        with locked(self._site.gallery.folder / "host"):  # or `serve` might be publishing
            replica.sync()
        return _people(replica.gallery)

    def _check(self, what: str, look: Callable[[], People]) -> People:
        self.counts["galleries_checked"] += 1
        try:
            people = look()
        except GaitwatchError as error:
            raise DamageError(f"{what} is damaged: {error}") from None
        if RESIDENT not in people or people[RESIDENT][0] != self._resident:
            raise DamageError(f"{what} has lost the resident's passes")
        return people

    def _events(self) -> dict[str, Any]:
        return {event["id"]: event for event in map(json.loads, _lines(self._site.heard))}

    def _lost(self) -> set[str]:
        return (self._owed or set()) - self._events().keys()

    def _outcomes(self) -> Counter[str]:
        passes = (event for event in self._events().values() if event["type"] == "pass")
        return Counter(event["reason"] or event["outcome"] for event in passes)


def _people(gallery: Gallery) -> People:
    """With every file checked."""
    with gallery.reading() as manifest:
        gallery.verify(manifest)
    return {
        person: ([stored.sha256 for stored in record.passes], record.groups)
        for person, record in manifest.people.items()
    }


def _with_passes(people: People) -> People:
    """Only they are published."""
    return {person: held for person, held in people.items() if held[0]}


def _passes(people: People) -> set[str]:
    return {digest for passes, _ in people.values() for digest in passes}


def _lines(path: Path) -> set[str]:
    """The whole ones."""
    return set(path.read_text().split("\n")[:-1]) if path.exists() else set()
