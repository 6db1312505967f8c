"""`gaitwatch enrol --live`."""

import time
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property

from gaitwatch.cli import common, onsite
from gaitwatch.cli.enrolment import FAULTS
from gaitwatch.config import Config
from gaitwatch.gait.cycles import cycles_of
from gaitwatch.gait.stretches import stretches_of
from gaitwatch.gallery.records import unpack_bodies
from gaitwatch.gallery.store import Gallery, Observation
from gaitwatch.service.control import Walk, walks_at
from gaitwatch.signatures import STRIPS
from gaitwatch.signatures.method import Arrays, Enrolled, describe_all, nobody_hidden
from gaitwatch.sync.keys import decoded
from gaitwatch.types import Cycle, GaitwatchError


@dataclass
class Take:
    observation: Observation
    time: str

    @cached_property
    def cycles(self) -> list[Cycle]:
        """Those of its best stretch."""
        cycles = cycles_of(self.observation.bodies)
        stretches = stretches_of(cycles)
        best = max(stretches, key=lambda manner: stretches[manner].quality, default=None)
        return [cycle for cycle in cycles if cycle.manner == best]

    @cached_property
    def description(self) -> Arrays:
        return describe_all(STRIPS, self.cycles)

    @property
    def manner(self) -> str:
        return self.cycles[0].manner

    def likeness(self, others: list["Take"]) -> float:
        """Whatever the `signature` setting, since no other method can judge by one person's passes."""
        fitted = STRIPS.fit([Enrolled(0, 0, each.description, each.cycles.copy) for each in others])
        return float(STRIPS.score(fitted, self.description, nobody_hidden(1))[0])


def _whole_cycles(takes: list[Take]) -> int:
    return sum(cycle.steps for take in takes for cycle in take.cycles) // 2


class Sitting:
    """Anyone may walk by meanwhile, even first. So passes are sorted by who they look like, and the most are kept."""

    def __init__(self, settings: Config, person: str, camera: str) -> None:
        self._person, self._camera, self._matching = person, camera, settings.matching
        self._walkers: dict[str, list[list[Take]]] = {}  # by manner, since only like can be compared with like

    @property
    def takes(self) -> list[Take]:
        """In each manner, those of the one who clearly passed most. A single pass beside others proves nothing."""
        most = []
        for walkers in self._walkers.values():
            first, *others = sorted(walkers, key=len, reverse=True)
            most += [first] * all(len(other) < len(first) for other in others)
        alone = len(self._walkers) == 1
        return [take for takes in most if len(takes) > 1 or alone for take in takes]

    def add(self, walk: Walk) -> str | None:
        """Says why, if the pass is left out."""
        if walk.fault or walk.had_company or not walk.bodies:
            return (
                FAULTS[walk.fault]
                if walk.fault
                else "someone else was in view"
                if walk.had_company
                else "it began too early"
            )
        if (like := walk.likeliest) and like.person != self._person and like.score >= self._matching.match_score:
            return f"it looks like {like.person}, who is enrolled already"
        observation = Observation(unpack_bodies(decoded(walk.bodies)), self._camera, walk.frame_size)
        if not (take := Take(observation, time.strftime("%H:%M:%S"))).cycles:
            return FAULTS["no_cycle"]
        enough = (self._matching.match_score + self._matching.unknown_score) / 2
        walkers = self._walkers.setdefault(take.manner, [])
        for takes in sorted(walkers, key=len, reverse=True):
            if take.likeness(takes) >= enough:
                takes.append(take)
                return None
        walkers.append([take])
        if len(walkers) > 1:
            return "it looks like someone other than the earlier passes"
        return None if len(self._walkers) == 1 else "it has another view or gait; it will count once it is repeated"


def enrol_live(
    gallery: Gallery, settings: Config, person: str, camera: str | None, wanted: int, limit_s: float
) -> list[Observation]:
    """What the operator has confirmed. Nothing is written before that."""
    if gallery.folder.exists():
        gallery.read()
    with onsite.running(settings) as state:
        status = onsite.settled_status(state)
        camera = onsite.chosen_camera(status, camera)
        if status.cameras[camera].state in ("lost", "stalled"):
            raise GaitwatchError(f"camera {camera}: {status.problems.get(f'camera {camera}', 'it gives no frames')}")
        sitting = Sitting(settings, person, camera)
        print(f"{person}: walk past {camera}, alone and at your usual pace. You have {limit_s:g} s.", flush=True)
        with closing(walks_at(state, camera, limit_s, bodies=True)) as walks:
            for walk in walks:
                if reason := sitting.add(walk):
                    print(f"That pass is left out: {reason}.", flush=True)
                if (have := _whole_cycles(sitting.takes)) >= wanted:
                    break
                print(f"Walk past again: {have} of {wanted} cycles.", flush=True)
            else:
                print("The time is up.")
    if not sitting.takes:
        cause = "no usable pass was seen, or they looked like different people"
        raise GaitwatchError(f"nothing is saved: {cause}; `gaitwatch doctor` checks where the camera is")
    times = ", ".join(take.time for take in sitting.takes)
    print(f"{common.counted(_whole_cycles(sitting.takes), 'cycle')}, from the passes at {times}.")
    if not common.confirmed(f"Were they all {person}, and shall they be saved?"):
        raise GaitwatchError("not confirmed, so nothing is saved")
    return [take.observation for take in sitting.takes]
