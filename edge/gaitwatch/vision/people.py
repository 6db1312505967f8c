"""The people in view, and which of them a figure is."""

import math
from collections.abc import Callable

from gaitwatch.types import Array, Body, Box, Frame
from gaitwatch.vision.budget import CHECK_EVERY_S, Demand
from gaitwatch.vision.follower import Follower, colours_of

LOST_AFTER_S = 2.0
MAX_OVERLAP = 0.05


class Person(Demand):
    def __init__(self, number: int, body: Body, image: Array) -> None:
        super().__init__(looked_s=body.time_s - CHECK_EVERY_S / 2)  # a newcomer is checked sooner
        self.id = number
        self.follower = Follower(body, image)
        self.body = body
        self.seen_s = self.moved_s = self.verified_s = body.time_s
        self.refusals = 0
        self.baffles_small = False  # at its latest try
        self.sightings = 1
        self.overlapped = False
        self.crossed: list[Person] = []  # since the last clear look

    @property
    def box(self) -> Box:
        return self.follower.box

    @property
    def is_new(self) -> bool:
        """The model is wrong now and then, but seldom twice running."""
        return self.sightings < 2

    @property
    def is_doubted(self) -> bool:
        return self.refusals >= 2

    def is_lost(self, now: float) -> bool:
        return now - self.seen_s > LOST_AFTER_S or (self.is_new and self.is_doubted)

    def has_left(self, view: Box, now: float) -> bool:
        box = self.box
        margin = 0.12 * box.height
        heading = self.follower.velocity[0]
        gone_sideways = (box.x < margin and heading <= 0) or (box.x > view.right - margin and heading >= 0)
        at_edge = box.left < 1 or box.right > view.right - 1
        return gone_sideways or not 0 < box.y < view.bottom or (at_edge and now - self.seen_s > 0.5)


class People(list[Person]):
    def drop(self, gone: Callable[[Person], bool]) -> None:
        self[:] = [person for person in self if not gone(person)]

    def mark_overlaps(self) -> None:
        for person in self:
            touching = [
                other
                for other in self
                if other is not person
                and not (other.is_doubted or other.is_new)
                and person.box.overlap(other.box) > MAX_OVERLAP
            ]
            person.overlapped = bool(touching)
            person.crossed = [other for other in self if other in touching or other in person.crossed]

    def undo_swap(self, person: Person, colours: Array) -> None:
        """After two people cross, their clothes say whether each track kept its own."""
        present = [other for other in person.crossed if other in self]
        other = min(present, key=lambda other: other.follower.difference(colours), default=person)
        if other.follower.difference(colours) < 0.5 * person.follower.difference(colours) - 0.05:
            person.id, other.id = other.id, person.id
            person.follower.colours, other.follower.colours = other.follower.colours, person.follower.colours
        person.crossed = []

    def is_in_front(self, person: Person) -> bool:
        return not any(
            other.box.bottom > person.box.bottom and not other.refusals and person.box.overlap(other.box) > 0.4
            for other in self
        )

    def is_scrap(self, box: Box) -> bool:
        """A foot, a bag or a shadow at the side of someone who is tracked."""
        return any(
            box.height < 0.55 * person.box.height and person.box.padded(0.3 * person.box.height, 2).overlap(box)
            for person in self
        )

    def part_of(self, body: Body) -> Person | None:
        parts = (person for person in self if person.box.height < 0.7 * body.box.height)
        return next((person for person in parts if person.box.overlap(body.box) > 0.7), None)

    def owner(self, body: Body, but: Person | None = None) -> Person | None:
        """The tracked person whom the model has found again, when it was asked about something beside them."""
        for person in self:
            box = person.box
            here = abs(body.x - box.x) < 0.15 * box.height and box.overlap(body.box) > 0.6
            if person is not but and here and body.time_s - person.seen_s < 0.3 and not person.refusals:
                return person
        return None

    def lost_one_like(self, body: Body, frame: Frame) -> Person | None:
        colours = colours_of(body, frame.image)

        def cost(person: Person) -> float:
            gone_s = body.time_s - person.seen_s
            distance = math.dist((body.x, body.box.y), (person.box.x, person.box.y)) / person.box.height
            resized = abs(math.log(body.box.height / person.box.height))
            unlike = resized + person.follower.difference(colours)
            return distance / (1 + gone_s) + unlike * (1 - 0.5 * person.box.overlap(body.box))

        lost = [person for person in self if person.seen_s < body.time_s or person.refusals]
        # Someone else may step out from where a person vanished. Where the two coincide, it is a change of pose.
        alike = [each for each in lost if each.follower.difference(colours) < 0.5 or each.box.overlap(body.box) > 0.7]
        best = min(alike, key=cost, default=None)
        return best if best and cost(best) < 1.2 else None
