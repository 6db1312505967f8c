"""The people in view, and which of them a body is."""

import itertools
import math
from collections.abc import Callable

from gaitwatch.tracking.params import TrackerParams
from gaitwatch.tracking.state import TrackState
from gaitwatch.tracking.template import colours_of
from gaitwatch.types import Array, Body, Box


class TrackSet(list[TrackState]):
    """The tracks of one camera."""

    def __init__(self, params: TrackerParams) -> None:
        self._all_params = params
        self._params = params.association
        self._numbers = itertools.count(1)

    def start(self, body: Body, image: Array) -> None:
        """A new track, which takes the place of an old one if it is of the same person."""
        lost = self.part_of(body) or self._reidentify(body, image)
        track = TrackState(lost.id if lost else next(self._numbers), body, image, self._all_params)
        if lost:
            track.carry_on(lost)
            self.remove(lost)
        self.append(track)

    def drop(self, is_gone: Callable[[TrackState], bool]) -> None:
        self[:] = [track for track in self if not is_gone(track)]

    def mark_overlaps(self) -> None:
        firm = [
            track for track in self if not (track.is_doubted or track.is_tentative or track.denials)
        ]
        for track in self:
            touching = [
                other
                for other in firm
                if other is not track
                and track.box.overlap(other.box) > self._params.touching_overlap
            ]
            track.note_touching(touching, self)

    def undo_swap(self, track: TrackState, colours: Array) -> None:
        """After two people cross, their clothes say whether each track kept its own."""

        def distance(each: TrackState) -> float:
            return each.template.colour_distance(colours)

        present = [other for other in track.crossed if other in self]
        other = min(present, key=distance, default=track)
        if distance(other) < self._params.swap_factor * distance(track) - self._params.swap_margin:
            track.swap_with(other)

    def is_hidden(self, track: TrackState) -> bool:
        box = track.box
        nearer = (each.box for each in self if each.box.bottom > box.bottom and not each.misses)
        return any(box.overlap(other) > self._params.hiding_overlap for other in nearer)

    def is_scrap(self, box: Box) -> bool:
        """A foot, a bag or a shadow beside someone who is tracked, or their image in the floor."""
        for track in self:
            own = track.box
            highest, lowest = self._params.mirrored_down
            is_in_line = abs(box.x - own.x) < self._params.mirrored_across * own.height
            if is_in_line and highest < (box.top - own.bottom) / own.height < lowest:
                return True
            is_small = box.height < self._params.scrap_ratio * own.height
            if is_small and own.padded(self._params.scrap_margin * own.height, 2).overlap(box):
                return True
        return False

    def part_of(self, body: Body) -> TrackState | None:
        """A track that holds only a part of this body."""
        for track in self:
            is_small = track.box.height < self._params.part_ratio * body.box.height
            if is_small and track.box.overlap(body.box) > self._params.part_overlap:
                return track
        return None

    def has_owner(self, body: Body, but: TrackState | None) -> bool:
        """Whether the model has found a tracked person, when asked about something beside them."""
        for track in self:
            if track is but or track.misses or not track.is_current(body.time_s):
                continue
            box = track.box
            is_near = abs(body.x - box.x) < self._params.same_place_offset * box.height
            if is_near and box.overlap(body.box) > self._params.same_place_overlap:
                return True
        return False

    def _reidentify(self, body: Body, image: Array) -> TrackState | None:
        """The lost track that is most like this body, if any is like it."""
        params = self._params
        colours = colours_of(body, image)
        best, least_cost = None, params.max_reidentify_cost
        for track in self:
            if track.seen_s >= body.time_s and not track.misses:
                continue
            box = track.box
            unlike = track.template.colour_distance(colours)
            overlap = box.overlap(body.box)
            # Someone else may step out from where a person vanished. Where the two coincide, it is
            # a change of pose.
            if unlike >= params.max_colour_distance and overlap <= params.coinciding_overlap:
                continue
            gone_s = body.time_s - track.seen_s
            distance = math.dist((body.x, body.box.y), (box.x, box.y)) / box.height
            resized = abs(math.log(body.box.height / box.height))
            discount = 1 - params.overlap_discount * overlap
            cost = distance / (1 + gone_s) + (resized + unlike) * discount
            if cost < least_cost:
                best, least_cost = track, cost
        return best
