"""Spend a frame's looks on the people and candidates in it, each by the cheapest model that will do."""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace

from gaitwatch.types import Array, Body, Box, Frame
from gaitwatch.vision.budget import GLANCE, Budget
from gaitwatch.vision.candidates import Candidate, Candidates
from gaitwatch.vision.follower import colours_of
from gaitwatch.vision.graph import wipe
from gaitwatch.vision.masks import blended
from gaitwatch.vision.model import HOPELESS, PRESENCE_TO_ENTER, PRESENCE_TO_STAY, Estimator, GivenMasks, ModelSettings
from gaitwatch.vision.people import People, Person
from gaitwatch.vision.small import small_model

VERIFY_EVERY_S, VERIFY_WALKERS_EVERY_S = 1.5, 3.0
GLANCES, DECIDED_GLANCES = 15, 12.5  # a second, for each person
# About a long shot in which the small model sees no one, since they may be seated. At the side, most are coming in.
ASK_ANYWAY_S, ASK_AT_THE_SIDE_S = 0.5, 1.2
STILL_AFTER_S = 1.0
MAX_PEOPLE = 32
TOO_SMALL = 32  # pixels; far too few for a name, so not worth a walker's run
INSIDE = 0.15  # heights from the frame's side to a figure's middle; nearer, too little of it shows
SECOND_OPINION = 0.25  # the small model's share of an enrolled mask
UPRIGHT = 0.85  # width over height, at full stride


class Lookout:
    """The small model glances at those in `decided`, or at everyone if it `leads`. The borrowed one says who is a
    person, and takes the looks that the small one cannot."""

    def __init__(self, estimator: Estimator, settings: ModelSettings) -> None:
        self.decided: set[int] = set()
        self.leads = settings.small == "always"
        self.needs_sides = False  # only the borrowed model tells a left joint from a right one
        self.blends = False  # both models' masks, which is steadier and dearer
        given = isinstance(estimator, GivenMasks)
        self.budget = Budget(math.inf if given else settings.max_rate)
        self.small = None if given or settings.small == "never" else small_model()
        self.people, self.candidates = People(), Candidates()
        self._estimator, self._numbers = estimator, itertools.count(1)
        self._runs = self._glances = 0
        self._background: Callable[[], Array] | None = None

    def look(self, frame: Frame, background: Callable[[], Array] | None) -> list[Body]:
        """Returns the people who were found."""
        now, people, self._background = frame.time_s, self.people, background
        clear = [person for person in people if person.is_new or not person.overlapped]
        walkers = [person for person in clear if now - person.moved_s < STILL_AFTER_S and person.refusals < 3]
        others = [person for person in people if person not in walkers and people.is_in_front(person)]
        glanced = [person for person in walkers if self._suits_small(frame, person)]
        for person in people:
            is_cheap = person in glanced and not (person.baffles_small or self.needs_sides)
            person.cost = GLANCE if is_cheap else 1
        due = [each for each in self.candidates.due(now, frame.view) if not people.is_scrap(each.box)]
        for candidate in due:
            candidate.is_long_shot |= bool(walkers) and candidate.box.height < TOO_SMALL
            candidate.cost = GLANCE if self.small and candidate.is_long_shot and candidate.area else 1
        chosen = self.budget.choose(now, walkers, others, due[: MAX_PEOPLE - len(people)])
        self._runs = self._glances = 0
        trusted = [each for each in people if each in chosen and each not in glanced and not _is_to_verify(each, now)]
        outlines = dict(zip(trusted, self._outlines(frame, trusted), strict=True))
        found: list[Body] = []
        for demand in chosen:
            demand.looked_s = now
            if isinstance(demand, Candidate):
                found += filter(None, [self._look_at_candidate(frame, demand)])
            elif isinstance(demand, Person) and demand in outlines:
                self._observe(frame, demand, outlines[demand])
            elif isinstance(demand, Person) and not (demand in glanced and self._glance_at(frame, demand)):
                self._look_at_person(frame, demand)
        self.budget.settle(sum(demand.cost for demand in chosen), self._runs, self._glances)
        wipe()
        return found

    def _suits_small(self, frame: Frame, person: Person) -> bool:
        return bool(self.small) and (self.leads or person.id in self.decided) and _is_on_foot(frame, person)

    def _glance(self, frame: Frame, box: Box) -> Body | None:
        if not (self.small and self._background):
            return None
        self._glances += 1
        return self.small.glance(frame, box, self._background())

    def _find(self, frame: Frame, box: Box) -> tuple[Body | None, float]:
        self._runs += 1
        return self._estimator.find(frame, box)

    def _outlines(self, frame: Frame, people: list[Person]) -> list[Body | None]:
        self._runs += len(people)
        return self._estimator.outlines(frame, [person.follower.aim for person in people]) if people else []

    def _glance_at(self, frame: Frame, person: Person) -> bool:
        """Says whether the small model could manage."""
        now, body = frame.time_s, self._glance(frame, person.follower.aim)
        every_s = 1 / (DECIDED_GLANCES if person.id in self.decided else GLANCES)
        person.due_s = max(person.due_s, now - every_s / 2) + every_s
        person.baffles_small = not (body and _fits(body, person.box, 1.35))
        if not body or person.baffles_small:
            return False
        if self.needs_sides and (sided := self._outlines(frame, [person])[0]):
            body = replace(body, joints=sided.joints)
        presence = None
        if person.refusals or now - person.verified_s > VERIFY_WALKERS_EVERY_S:
            self._runs += 1
            presence = self._estimator.presence(frame, person.follower.aim)
        self._observe(frame, person, body, presence)
        return True

    def _look_at_person(self, frame: Frame, person: Person) -> None:
        if person.overlapped and not person.is_new:  # the mask may hold both people, so only its height is of use
            body, presence = self._find(frame, person.box)
            if body and presence > PRESENCE_TO_ENTER and _fits(body, person.box, 1.25):
                person.follower.resize(body)
        elif _is_to_verify(person, frame.time_s):
            self._observe(frame, person, *self._find(frame, person.follower.aim))
        else:
            self._observe(frame, person, self._outlines(frame, [person])[0])

    def _observe(self, frame: Frame, person: Person, body: Body | None, presence: float | None = None) -> None:
        """Without a `presence`, it is taken on trust to be a person."""
        is_doubted = presence is not None and presence < (PRESENCE_TO_ENTER if person.is_new else PRESENCE_TO_STAY)
        fits = body and _fits(body, person.box, 1.35 if presence is None else 2)
        if not body or not fits or is_doubted or self.people.owner(body, but=person):
            person.refusals += 1
            return
        if self.blends and body.origin == "model" and _is_on_foot(frame, person):
            glanced = self._glance(frame, body.box)
            body = blended(body, glanced, SECOND_OPINION) if glanced and _fits(glanced, body.box, 1.1) else body
        if person.crossed:
            self.people.undo_swap(person, colours_of(body, frame.image))
        person.follower.observe(body, frame.image)
        person.body, person.seen_s, person.refusals = body, frame.time_s, 0
        person.sightings += 1
        if presence is not None:
            person.verified_s = frame.time_s

    def _look_at_candidate(self, frame: Frame, candidate: Candidate) -> Body | None:
        now, people, glanced = frame.time_s, self.people, self._glance_at_blob(frame, candidate)
        is_at_side = candidate.box.left <= 1 or candidate.box.right >= frame.view.right - 1
        may_wait = now - candidate.asked_s < (ASK_AT_THE_SIDE_S if is_at_side else ASK_ANYWAY_S)
        may_wait |= candidate.cost < 1 and self.budget.walkers > 0  # it was given no more than a glance
        is_urgent = any(person.refusals for person in people)  # it may be one of them, who has fallen
        if self.small and not glanced and candidate.is_long_shot and may_wait and not is_urgent:
            return None
        candidate.asked_s = now
        if candidate.cost < 1:
            self.budget.spend_on_long_shot()
        body, presence = self._find(frame, glanced.box if glanced else candidate.box)
        if body and not self._is_apart(frame, body):
            body = None
        if not body or presence < PRESENCE_TO_ENTER or not _fits(body, candidate.box, 1.4):
            # The model is sure only of a person in the middle of its crop, so a hint earns a better aimed look.
            self.candidates.refuse(candidate, hint=body.box if body and presence > HOPELESS else None)
            return None
        self.candidates.accept(candidate)
        if glanced and self.leads and _fits(glanced, body.box, 1.1):
            body = replace(glanced, joints=body.joints)
        lost = people.part_of(body) or people.lost_one_like(body, frame)
        people.drop(lambda person: person is lost)
        people.append(Person(lost.id if lost else next(self._numbers), body, frame.image))
        people[-1].sightings += bool(lost and not lost.is_new)
        return body

    def _glance_at_blob(self, frame: Frame, candidate: Candidate) -> Body | None:
        """A candidate with no area is only a place, where the background may hold the person too."""
        box = candidate.box
        body = self._glance(frame, box) if candidate.area and _is_inside(frame, box.x, box.height) else None
        return body if body and self._is_apart(frame, body) and _fits(body, box, 1.4) else None

    def _is_apart(self, frame: Frame, body: Body) -> bool:
        """From those who are tracked, and from the frame's sides. A track that holds only a leg gives way."""
        is_known = self.people.owner(body, but=self.people.part_of(body)) or self.people.is_scrap(body.box)
        return not is_known and _is_inside(frame, body.x, body.box.height)


def _is_on_foot(frame: Frame, person: Person) -> bool:
    """Whole, upright and walking, which is all that the small model has learnt."""
    box = person.body.box
    is_whole = box.top > 0.3 and box.bottom < len(frame.image) - 0.3 and box.width < UPRIGHT * box.height
    return is_whole and person.follower.may_be_walking


def _is_inside(frame: Frame, x: float, height: float) -> bool:
    return bool(min(x, frame.image.shape[1] - x) >= INSIDE * height)


def _is_to_verify(person: Person, now: float) -> bool:
    every_s = VERIFY_WALKERS_EVERY_S if person.follower.may_be_walking else VERIFY_EVERY_S
    return person.is_new or person.overlapped or person.refusals > 0 or now - person.verified_s > every_s


def _fits(body: Body, expected: Box, limit: float) -> bool:
    return 1 / limit < body.box.height / expected.height < limit and expected.overlap(body.box) > 0.3
