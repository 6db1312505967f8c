"""Checks that a pass is of the person it is about to be enrolled as."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, reduce
from itertools import combinations, product

from gaitwatch.events import Candidate
from gaitwatch.gait.cycles import cycles_of
from gaitwatch.gait.segments import Segment, segments_of
from gaitwatch.gallery.store import NewPass
from gaitwatch.recognition.decision import MatchingSettings
from gaitwatch.recognition.index import Index, Roll
from gaitwatch.recognition.probe import Verdict, final_verdict
from gaitwatch.signatures import STRIPS
from gaitwatch.signatures.method import MATCH_SCORE, UNKNOWN_SCORE, Arrays
from gaitwatch.types import Cycle, View

# Two passes of one recording that score under this against each other are of two people.
APART_SAME_WAY = 2.5  # the clothes and the view are the same
APART_OTHER_WAY = UNKNOWN_SCORE  # the camera sees their other side, and a bag may hang on it
WELL_SEEN = 0.5  # the quality of a pass that is worth comparing
# A list tries everyone against all the rest, so chance alone would reach a match.
NEWCOMER_MARGIN = 1.0
BLOCK = 32  # passes of newcomers that are fitted together


class Take:
    """A pass that is offered for enrolment."""

    def __init__(self, new_pass: NewPass) -> None:
        self.new_pass = new_pass
        self.cycles = cycles_of(new_pass.bodies)
        self.segments = segments_of(self.cycles)
        self.manner = max(self.segments, key=lambda each: self.segments[each].quality, default="")

    @property
    def segment(self) -> Segment:
        """Its best one."""
        return self.segments[self.manner]

    @property
    def whole_cycles(self) -> int:
        """As the gallery will count them."""
        return sum(segment.cycles for segment in self.segments.values())

    @cached_property
    def best_cycles(self) -> list[Cycle]:
        return [cycle for cycle in self.cycles if cycle.manner == self.manner]

    @cached_property
    def descriptions(self) -> list[Arrays]:
        """Of the best cycles, by strips: no other method can judge by one person's passes."""
        return [STRIPS.describe(cycle) for cycle in self.best_cycles]

    @cached_property
    def description(self) -> Arrays:
        """Of them all together."""
        return reduce(STRIPS.combine, self.descriptions)

    @cached_property
    def alone(self) -> Index:
        """A gallery of nothing but this pass."""
        return index_of([("", self)])

    def ranking(self, index: Index) -> list[Candidate]:
        """Of its best segment, among those in an index from `index_of`."""
        return final_verdict(index, self.best_cycles, MatchingSettings(), self.descriptions).ranking


def index_of(takes: Sequence[tuple[str, Take]]) -> Index:
    """An index of passes that are in no gallery."""
    roll = Roll()
    for person, take in sorted(takes, key=lambda each: each[0]):
        roll.add(person, take.segment.gait, take.segment.view, take.description)
    return Index(
        STRIPS,
        people=roll.people,
        fitted=STRIPS.fit(roll.enrolled),
        numbered=tuple(roll.people),
    )


def disagreements(takes: Sequence[Take]) -> list[tuple[list[Take], list[Take]]]:
    """Pairs of sets of passes from one recording, where none of one set is like any of the other.

    Only passes that are well seen, with the same gait and view, can be compared.
    """
    kinds: dict[tuple[str, View], dict[frozenset[str], list[Take]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for take in takes:
        if take.segments and take.segment.quality >= WELL_SEEN:
            kinds[take.manner, take.segment.view][frozenset(take.segment.directions)].append(take)
    found = []
    for by_way in kinds.values():
        for directions, same_way in by_way.items():
            least = APART_SAME_WAY if len(directions) == 1 else APART_OTHER_WAY
            most, *others = _walkers(same_way, least)
            found += [(most, other) for other in others]
        for one, other in combinations(by_way.values(), 2):
            if not _are_linked(one, other, APART_OTHER_WAY):
                found.append((one, other))
    return found


def _walkers(takes: Sequence[Take], least: float) -> list[list[Take]]:
    """Single-linkage clusters, the largest first."""
    walkers: list[list[Take]] = []
    for take in takes:
        linked = [walker for walker in walkers if _are_linked(walker, [take], least)]
        walkers = [walker for walker in walkers if walker not in linked]
        walkers.append([*(each for walker in linked for each in walker), take])
    return sorted(walkers, key=len, reverse=True)


def _are_linked(some: Sequence[Take], others: Sequence[Take], least: float) -> bool:
    pairs = (*product(some, others), *product(others, some))
    return any(probe.ranking(enrolled.alone)[0].score >= least for enrolled, probe in pairs)


def mistaken_for(person: str, ranking: Sequence[Candidate], match_score: float) -> str | None:
    """Who else a pass with these scores would be named as, though it is offered as `person`."""
    best = max(ranking, key=lambda each: each.score, default=None)
    return best.person if best and best.person != person and best.score >= match_score else None


class Lookalikes:
    """Finds who else a pass looks like: in the gallery as it was, or among those added since.

    Newcomers are fitted in small blocks, apart from the gallery, so a long list stays quick.
    """

    def __init__(self, index: Index, thresholds: MatchingSettings) -> None:
        self._index, self._thresholds = index, thresholds
        self._full: list[Index] = []
        self._latest: list[tuple[str, Take]] = []
        self._latest_index: Index | None = None

    def verdict(self, take: Take) -> Verdict:
        """Of recognition, by the gallery as it was."""
        cycles = take.cycles if self._index.people else []
        return final_verdict(self._index, cycles, self._thresholds)

    def of(self, person: str, take: Take) -> str | None:
        """Who else the pass would be named as, though it is offered as `person`."""
        verdict = self.verdict(take)
        if verdict.decision.person not in (None, person):
            return verdict.decision.person
        if not take.segments:
            return None
        blocks = self._full.copy()
        if any(newcomer != person for newcomer, _ in self._latest):
            blocks.append(self._fit_latest())
        ranking = [each for block in blocks for each in take.ranking(block)]
        ranking += [each for each in verdict.ranking if each.person == person]
        needed = max(self._thresholds.match_score, MATCH_SCORE) + NEWCOMER_MARGIN
        return mistaken_for(person, ranking, needed)

    def add(self, person: str, takes: Sequence[Take]) -> None:
        """Once they have been enrolled."""
        self._latest += [(person, take) for take in takes if take.segments]
        self._latest_index = None
        if len(self._latest) >= BLOCK:
            self._full.append(self._fit_latest())
            self._latest, self._latest_index = [], None

    def _fit_latest(self) -> Index:
        if not self._latest_index:
            self._latest_index = index_of(self._latest)
        return self._latest_index


class Sitting:
    """Live enrolment. Anyone may walk by, even first, so it keeps whoever passed most.

    To leave a pass out costs only another walk. So each must be shown to be like the rest, where
    a clip's need only not be shown to differ.
    """

    def __init__(self, thresholds: MatchingSettings) -> None:
        self._alike = (thresholds.match_score + thresholds.unknown_score) / 2
        # By manner, since only like can be compared with like.
        self._walkers: dict[str, list[list[Take]]] = {}

    @property
    def takes(self) -> list[Take]:
        """In each manner, those of whoever clearly passed most. One among others proves nothing."""
        most = []
        for walkers in self._walkers.values():
            first, *others = sorted(walkers, key=len, reverse=True)
            if all(len(other) < len(first) for other in others):
                most.append(first)
        alone = len(self._walkers) == 1
        return [take for takes in most if len(takes) > 1 or alone for take in takes]

    @property
    def whole_cycles(self) -> int:
        return sum(take.whole_cycles for take in self.takes)

    def add(self, take: Take) -> str | None:
        """Says why, if the pass does not count yet."""
        walkers = self._walkers.setdefault(take.manner, [])
        for takes in sorted(walkers, key=len, reverse=True):
            if take.ranking(index_of([("", each) for each in takes]))[0].score >= self._alike:
                takes.append(take)
                return None
        walkers.append([take])
        if len(walkers) > 1:
            return "it looks like someone other than the earlier passes"
        if len(self._walkers) > 1:
            return "it has another view or gait; it will count once it is repeated"
        return None
