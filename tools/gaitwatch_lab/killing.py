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

# Shares of the kills.
TARGETS = {"command": 55, "syncing box": 15, "serve": 10, "broker": 10, "daemon": 5}
DAEMON_IN_OUTAGE = 30  # its share while the broker is down, when it has events to lose
AIMED = 0.8  # of the kills wait for work to begin; the rest come at any moment
JOB_S = {"serve": 0.01, "broker": 0.001, "daemon": 0.01}  # about how long their jobs take
FIRST_WORK_S = 0.03  # a guess at how long a command spends writing
LONGER, SHORTER = 1.1, 0.7  # factors on that guess, after a kill in time and one too late
CALM = 0.3, 1.2  # the range of passes that the daemon is left alone for
RETRIED = 0.5  # of the killed commands
ENROLLING = 0.35  # of the commands, while there is room for a guest
MOST_GUESTS = 4
PASS_S = 6  # at most, from one event to the next
LONGEST_OUTAGE = 8  # of the broker or the server, in kills
RAM_ONLY = 0.2  # of the daemon's starts, which are then with no gallery
DRAIN_S = 45  # longer than a box's longest wait between connections

People = dict[str, tuple[list[str], list[str]]]  # their passes and groups


class DamageError(Exception):
    """A check has failed, and the run cannot go on."""


def run(
    gaitwatch: Callable[[], None], count: int, seed: int, fault: Fault | None = None
) -> dict[str, Any]:
    """Kills that many processes, and reports. `gaitwatch` is the command's entry point.

    The seed sets the choices and delays. What a process is doing then depends on the machine.
    """
    started_s = time.monotonic()
    with TemporaryDirectory() as scratch:
        trial = _Trial(Site(Path(scratch), gaitwatch, fault), random.Random(seed))
        try:
            trial.set_up()
            report = trial.run(count)
        finally:
            trial.stop()
    return report | {"seconds": round(time.monotonic() - started_s)}


class _Trial:
    """One run: the processes that are alive, and the counts so far."""

    def __init__(self, site: Site, chance: random.Random) -> None:
        self._site = site
        self._chance = chance
        self._kills = Counter[str]()  # by target
        self._at_work = Counter[str]()  # those of them that interrupted a job
        self._counts = Counter[str]()
        self._broker = site.broker()
        self._running: dict[str, Victim] = {}
        self._down_until: dict[str, int] = {}  # the count of kills at which each starts again
        self._deliveries = Jobs()  # of the daemon that runs
        self._ram_only = False
        self._calm_since_s = 0.0  # when the daemon last started or lost its broker
        self._work_s: dict[str, float] = defaultdict(lambda: FIRST_WORK_S)  # by command
        self._guests = 0
        self._resident: list[str] = []  # their passes
        self._owed: set[str] = set()  # the events accepted before the last kill

    def set_up(self) -> None:
        self._running["subscriber"] = self._site.subscriber()
        self._site.build()
        rig.wait_for(self._site.heard.exists, "the subscriber")
        self._resident = _people(self._site.gallery)[RESIDENT][0]
        self._start("serve")
        self._start("daemon")

    def run(self, count: int) -> dict[str, Any]:
        try:
            while self._kills.total() < count:
                self._step()
            self._drain()
        except DamageError as error:
            return self._report([str(error)])
        return self._report([])

    def _step(self) -> None:
        for target, until in list(self._down_until.items()):
            if self._kills.total() >= until:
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
            self._down_until["serve"] = self._kills.total() + self._chance.randrange(LONGEST_OUTAGE)
            self._check("the bundle", self._published)
        else:
            self._kill_daemon()

    def _drain(self) -> None:
        """Runs everything, until what was accepted has arrived and the resident is named again."""
        for target in list(self._down_until):
            self._start(target)
        self._owed = _lines(self._site.accepted)
        named = self._outcomes()["match"]

        def is_done() -> bool:
            return not self._lost() and self._outcomes()["match"] > named

        with suppress(GaitwatchError):
            rig.wait_for(is_done, "the last events", DRAIN_S)
        if self._outcomes()["match"] == named:
            raise DamageError("the box does not name the resident after the last kill")

    def stop(self) -> None:
        for victim in self._running.values():
            victim.kill()
        self._broker.kill()
        self._broker.wait()

    def _report(self, failures: list[str]) -> dict[str, Any]:
        lost = self._lost()
        outcomes = self._outcomes()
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
        # With no score, no one was there to compare with. With one, the recogniser erred.
        scores = [each["score"] for each in self._passes() if each["outcome"] == "unknown"]
        if scores or alerts:
            failures.append(
                f"the resident was unknown in {len(scores)} passes, with the scores {scores}, "
                f"and {alerts} stranger alerts"
            )
        if crashes := self._site.log.read_text().count("Traceback"):
            failures.append(f"{crashes} processes ended in a traceback")
        targets = {
            name: {"kills": kills, "at_work": self._at_work[name]}
            for name, kills in sorted(self._kills.items())
        }
        return {
            "targets": targets,
            "kills": self._kills.total(),
            "kills_at_work": self._at_work.total(),
            **self._counts,
            "events_checked": len(self._owed),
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
            self._deliveries = Jobs()
            self._ram_only = self._chance.random() < RAM_ONLY
            self._calm_since_s = time.monotonic()
            self._running[target] = self._site.daemon(self._deliveries, ram_only=self._ram_only)

    def _count(self, target: str, *, at_work: bool) -> None:
        self._kills[target] += 1
        self._at_work[target] += at_work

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
            until_s = self._calm_since_s + self._chance.uniform(*CALM) * PASS_S
            time.sleep(max(0, until_s - time.monotonic()))
        status = rig.status_or_none(self._site.folder / "porch" / "state")
        self._kill_service("daemon")
        waited = _lines(self._site.accepted) - _lines(self._site.confirmed)
        self._counts["daemon_kills_with_events_waiting"] += bool(waited)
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
        self._down_until["broker"] = self._kills.total() + self._chance.randrange(LONGEST_OUTAGE)

    def _kill_job(self, target: str, victim: Victim) -> None:
        """Kills a process that has one job. It is not counted if the job ends first."""
        if self._chance.random() < AIMED:
            victim.await_first_job()
        time.sleep(self._chance.uniform(0, self._work_s[target]))
        if victim.kill():
            self._count(target, at_work=victim.jobs.are_under_way)
            self._work_s[target] *= LONGER
        else:  # so the delays settle at a little more than the work takes
            self._work_s[target] *= SHORTER

    def _kill_sync(self) -> None:
        _, words = self._some_command(_people(self._site.gallery))
        self._site.command(*words).wait()  # so that there is something to fetch
        copy = self._site.copy_on("shed")
        if not copy.manifest_path.exists():
            self._site.replica("shed").sync()
        before = _people(copy)
        self._kill_job("syncing box", self._site.syncing_box())
        found = self._check("a box's gallery", partial(_people, copy))
        after = self._check("a box's next sync", partial(self._published, "shed"))
        # A removal is made before the rest, so each person is checked apart.
        for person in (*before, *found):
            if found.get(person) not in (before.get(person), after.get(person)):
                raise DamageError(
                    "a killed sync left someone neither as they were nor as they should be"
                )

    def _kill_command(self) -> None:
        before = _people(self._site.gallery)
        name, words = self._some_command(before)
        self._kill_job(name, self._site.command(*words))
        found, _ = self._check_host(name)
        if self._chance.random() >= RETRIED:
            words = ["gallery", "log"]
        self._site.command(*words).wait()
        after, published = self._check_host(name)
        if published != _with_passes(after):
            raise DamageError(f"after {name} and the next command, the change is not published")
        if found != before and found != after:
            raise DamageError(f"{name} left the gallery neither as it was nor as it should be")
        if name != "gallery remove" and not _passes(before) <= _passes(after):
            raise DamageError(f"{name} lost a pass")

    def _check_host(self, command: str) -> tuple[People, People]:
        """Who is in the host's gallery, and who is in its bundle."""
        read = partial(_people, self._site.gallery)
        held = self._check(f"after {command}, the host's gallery", read)
        return held, self._check(f"after {command}, the bundle", self._published)

    def _some_command(self, people: People) -> tuple[str, list[object]]:
        """The name and words of a command that changes guests alone."""
        guests = sorted(people.keys() - {RESIDENT})
        self._guests += 1
        new = f"guest {self._guests}"
        rows = "".join(f"{each},g{self._guests}\n" for each in guests[:2] or [new])
        listed = self._site.folder / "list.csv"
        listed.write_text(f"person,groups\n{rows}")
        choices: list[list[object]] = [["publish"], ["rotate-keys"], ["import", listed]]
        if guests:
            guest = self._chance.choice(guests)
            choices += [["set", guest, "--groups", f"g{self._guests}"], ["remove", guest]]
        if len(guests) > 1:
            choices += [["merge", *self._chance.sample(guests, 2)], ["remove", guests[0]]]
        if len(guests) < MOST_GUESTS and self._chance.random() < ENROLLING:
            masks = self._site.folder / f"guest{self._guests % GUEST_WALKS}"
            # Another frame rate makes another pass of the same pictures.
            fps = FPS + self._guests / 1e4
            return "enrol", ["enrol", "--person", new, "--silhouettes", "--fps", fps, masks]
        words = self._chance.choice(choices)
        return f"gallery {words[0]}", ["gallery", *words]

    def _published(self, box: str = "checker") -> People:
        replica = self._site.replica(box)
        with locked(self._site.gallery.folder / "host"):  # or `serve` might be publishing
            replica.sync()
        return _people(replica.gallery)

    def _check(self, what: str, read: Callable[[], People]) -> People:
        self._counts["galleries_checked"] += 1
        try:
            people = read()
        except GaitwatchError as error:
            raise DamageError(f"{what} is damaged: {error}") from None
        if RESIDENT not in people or people[RESIDENT][0] != self._resident:
            raise DamageError(f"{what} has lost the resident's passes")
        return people

    def _events(self) -> dict[str, Any]:
        return {event["id"]: event for event in map(json.loads, _lines(self._site.heard))}

    def _lost(self) -> set[str]:
        return self._owed - self._events().keys()

    def _passes(self) -> list[dict[str, Any]]:
        return [event for event in self._events().values() if event["type"] == "pass"]

    def _outcomes(self) -> Counter[str]:
        return Counter(event["reason"] or event["outcome"] for event in self._passes())


def _people(gallery: Gallery) -> People:
    """Who is in a gallery, with every file checked."""
    with gallery.reading() as manifest:
        gallery.verify(manifest)
    return {
        person: ([stored.sha256 for stored in record.passes], record.groups)
        for person, record in manifest.people.items()
    }


def _with_passes(people: People) -> People:
    """Those who have passes, since only they are published."""
    return {person: held for person, held in people.items() if held[0]}


def _passes(people: People) -> set[str]:
    return {digest for passes, _ in people.values() for digest in passes}


def _lines(path: Path) -> set[str]:
    """The whole lines in a file."""
    return set(path.read_text().split("\n")[:-1]) if path.exists() else set()
