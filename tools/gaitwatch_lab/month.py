"""A simulated month at one camera: do an owner's answers, or a face recogniser, get everyone named?

The walkers are the population's, whose silhouettes go straight to the cycle finder. Review,
learning, the gallery and the decision are the real ones.
"""

import uuid
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from gaitwatch.events import Event
from gaitwatch.gait.cycles import cycles_of
from gaitwatch.gallery.records import CLIP_CAMERA
from gaitwatch.gallery.store import Gallery, NewPass
from gaitwatch.recognition.decision import MatchingSettings
from gaitwatch.recognition.fusion import Report, Weighed
from gaitwatch.recognition.index import Index
from gaitwatch.recognition.probe import Verdict, final_verdict
from gaitwatch.review.desk import Desk
from gaitwatch.review.learner import LEARNT, Confirmed, Learner
from gaitwatch.review.settings import LearningSettings, ReviewSettings
from gaitwatch.signatures import STRIPS
from gaitwatch.system.clock import DAY_S
from gaitwatch_lab.modelling.params import Siting
from gaitwatch_lab.modelling.sites import MaskErrors, Viewpoint
from gaitwatch_lab.modelling.walkers import Generator

RESIDENTS, OUTFITS, ENROLLED_PASSES = 4, 6, 4
DAYS, LAST_WEEK = 30, 7
PASSES_A_DAY, STRANGERS_A_DAY = 4, 20  # of each resident; and strangers, of whom half are regulars
REGULARS = 15
ANSWERS_A_DAY = 3
FACE_ERRORS, FACE_SCORE = 0.05, 0.9
FIRST_PERSON = 500_000  # far from those that the models learnt from
SITING = Siting(frames=(26, 34), strides=(1.9, 2.3), height_px=(90, 160))
PORCH = Viewpoint(azimuth=1.4, pitch=0.35, distance=3.5, off_axis=0, roll=0.02, barrel=0.5)
OTHER_PATH = 0.25  # as a share of the difference between two places
SIZE = 640, 360
THRESHOLDS = MatchingSettings()


class Walked(NamedTuple):
    """One pass."""

    resident: str | None
    new_pass: NewPass


@dataclass
class _Porch:
    """Who comes by."""

    generator: Generator
    seed: int

    def __post_init__(self) -> None:
        self._random = np.random.default_rng(self.seed)
        self._errors = MaskErrors.random(self._random, SITING)

    def walk(self, number: int, outfit: int) -> Walked:
        person = self.generator.person(FIRST_PERSON + 10_000 * self.seed + number)
        figure = self.generator.outfit(person, 100 * person.seed + outfit)
        viewpoint = PORCH.nearby(self._random, SITING, OTHER_PATH)
        (cycle,) = self.generator.walk(person, figure, viewpoint, self._errors, self._random)
        name = f"resident {number}" if number < RESIDENTS else None
        return Walked(name, NewPass(cycle.bodies, CLIP_CAMERA, SIZE))

    def day(self) -> Iterator[Walked]:
        random = self._random
        passing = [(n, random.integers(OUTFITS)) for n in range(RESIDENTS)] * PASSES_A_DAY
        for stranger in range(STRANGERS_A_DAY):
            number = RESIDENTS + int(random.integers(REGULARS if stranger % 2 else 9000))
            passing.append((number, random.integers(OUTFITS)))
        for number, outfit in random.permutation(np.array(passing)).tolist():
            yield self.walk(number, outfit)


class _Box:
    """A gallery, with a desk and a learner, on a clock that is given."""

    def __init__(self, folder: Path) -> None:
        self.now_s = 1.8e9
        self.gallery = Gallery(folder / "gallery")
        self.index = Index(STRIPS)
        self.truth: dict[str, str | None] = {}
        review = ReviewSettings(hours=72)
        self.desk = Desk(
            folder / "review", review, self.gallery, lambda: self.index, THRESHOLDS, self.now
        )
        people = [f"resident {n}" for n in range(RESIDENTS)]
        self.learner = Learner(LearningSettings(people=people), self.gallery, self.now)

    def now(self) -> float:
        return self.now_s

    def reload(self) -> None:
        self.index = Index.load([self.gallery], STRIPS)

    def see(self, walked: Walked) -> tuple[str, Verdict]:
        """By the gait alone."""
        self.now_s += DAY_S / (RESIDENTS * PASSES_A_DAY + STRANGERS_A_DAY)
        self.truth[pass_id := str(uuid.uuid4())] = walked.resident
        return pass_id, final_verdict(self.index, cycles_of(walked.new_pass.bodies), THRESHOLDS)

    def keep(self, pass_id: str, walked: Walked, verdict: Verdict) -> None:
        unknown = {"source": "", "start_s": 0, "end_s": 0, "cycles": 0, "gait": None}
        fields = Weighed(verdict).fields(candidates=1) | unknown
        known = {"type": "pass", "id": pass_id, "camera": CLIP_CAMERA, "gallery_version": 0}
        event = Event.model_validate(fields | known)
        if verdict.segment:
            self.desk.keep(event, walked.new_pass.bodies, SIZE)

    def answer(self) -> int:
        """The owner knows a resident when they see one, and takes each group as it is offered."""
        for answers in range(ANSWERS_A_DAY):
            theirs = (each for each in self.desk.groups() if self.truth[each.passes[0].id])
            group = max(theirs, key=lambda each: len(each.passes), default=None)
            if not group:
                return answers
            self.desk.teach(
                [each.id for each in group.passes], self.truth[group.passes[0].id] or ""
            )
            self.reload()
        return ANSWERS_A_DAY

    def hear_face(
        self, pass_id: str, walked: Walked, verdict: Verdict, random: np.random.Generator
    ) -> None:
        """When it is wrong, it names a resident who is not there."""
        said = walked.resident
        if random.uniform() < FACE_ERRORS:
            said = str(random.choice(sorted(self.index.people.keys() - {said})))
        reports = [Report("face", said, FACE_SCORE)]
        confirmed = Confirmed(pass_id, walked.new_pass, verdict, reports, THRESHOLDS)
        if self.learner.offer(confirmed, self.index):
            self.reload()

    def learnt(self) -> dict[str, bool]:
        """For each pass that is in the gallery by itself, whether it is someone else's."""
        return {
            stored.source: self.truth[stored.source.removeprefix(LEARNT)] != person
            for person, record in self.index.records.items()
            for stored in record.passes
            if stored.source and stored.source.startswith(LEARNT)
        }


def month(generator: Generator, seed: int, *, has_faces: bool) -> Counter[str]:
    """Counts. Residents' passes are those of the last week; strangers' are of the whole month."""
    porch = _Porch(replace(generator, siting=SITING), seed)
    random = np.random.default_rng(seed)
    counts = Counter[str]()
    learnt: dict[str, bool] = {}
    with TemporaryDirectory() as folder:
        box = _Box(Path(folder))
        for number in range(RESIDENTS):
            walks = [porch.walk(number, 0).new_pass for _ in range(ENROLLED_PASSES)]
            box.gallery.add(f"resident {number}", walks)
        box.reload()
        for day in range(DAYS):
            for walked in porch.day():
                pass_id, verdict = box.see(walked)
                counts.update(_tally(walked, verdict.decision.person, day))
                if has_faces:
                    box.hear_face(pass_id, walked, verdict, random)
                    learnt |= box.learnt()
                elif not verdict.decision.person:
                    box.keep(pass_id, walked, verdict)
            if not has_faces:
                counts["answers"] += box.answer()
    counts.update(learnt=len(learnt), learnt_wrongly=sum(learnt.values()))
    return counts


def _tally(walked: Walked, named: str | None, day: int) -> dict[str, int]:
    if not walked.resident:
        return {"strangers": 1, "strangers_named": named is not None}
    counts = {"wrong_names": int(named not in (None, walked.resident))}
    for week, is_in in (("first_day", day == 0), ("last_week", day >= DAYS - LAST_WEEK)):
        if is_in:
            counts |= {week: 1, f"{week}_named": named == walked.resident}
    return counts
