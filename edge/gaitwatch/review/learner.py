"""Learning by itself, from passes that a face or a badge confirms. Never from gait alone."""

import logging
import time
from collections import defaultdict, deque
from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from typing import NamedTuple

from gaitwatch.enrolment.vetting import Take
from gaitwatch.gallery.store import Gallery, NewPass
from gaitwatch.recognition.decision import MatchingSettings
from gaitwatch.recognition.fusion import Report
from gaitwatch.recognition.index import Index
from gaitwatch.recognition.probe import MISTAKEN, Verdict
from gaitwatch.review.likeness import Sketch, are_one_walker, keep_varied
from gaitwatch.review.settings import LearningSettings
from gaitwatch.system.clock import DAY_S

log = logging.getLogger("gaitwatch")

LEARNT = "learnt "  # begins the source of a pass that was
NOTHING_NEW = 1.5  # over `match_score`
LIKE_ANOTHER = 0.5  # under it
# A face recogniser's mistake lasts for a visit, so its word is taken only on a second one.
APART_S = 600
AWAITS_S = 14 * DAY_S
MAX_AWAITING = 12  # of one person


class Confirmed(NamedTuple):
    """A pass of someone who was alone, with what was said of it."""

    id: str
    new_pass: NewPass
    gait: Verdict
    reports: Sequence[Report]
    thresholds: MatchingSettings


class _Awaiting(NamedTuple):
    seen_s: float
    sketch: Sketch
    new_pass: NewPass


class Learner:
    """A pass that the gait cannot vouch for waits in memory, until another like it is confirmed."""

    def __init__(
        self, settings: LearningSettings, gallery: Gallery, now: Callable[[], float] = time.time
    ) -> None:
        self.settings = settings
        self._gallery = gallery
        self._now = now
        self._awaiting: dict[str, deque[_Awaiting]] = defaultdict(
            lambda: deque(maxlen=MAX_AWAITING)
        )

    def offer(self, confirmed: Confirmed, index: Index) -> int:
        """Gives how many passes this adds to the gallery."""
        person = self._person(confirmed, index)
        new_pass = replace(confirmed.new_pass, source=f"{LEARNT}{confirmed.id}")
        take = Take(new_pass)
        if not person or not take.whole_cycles:
            return 0
        passes = [new_pass]
        if confirmed.gait.decision.person != person:
            passes = self._seconded(person, take)
        if passes:
            keep_varied(self._gallery, person, LEARNT, self.settings.max_passes, len(passes))
            self._gallery.add(person, passes)
            log.info("learning: pass %s is learnt", confirmed.id[:8])
        return len(passes)

    def expire(self) -> None:
        for awaiting in self._awaiting.values():
            while awaiting and abs(self._now() - awaiting[0].seen_s) > AWAITS_S:
                awaiting.popleft()

    def erase_all_but(self, kept: Container[str]) -> None:
        for person in [each for each in self._awaiting if each not in kept]:
            del self._awaiting[person]

    def _person(self, confirmed: Confirmed, index: Index) -> str | None:
        """Whom all the reports name, if the gait does not object and has something to learn."""
        said = {each.person for each in confirmed.reports if each.credit(index.params.fusion)}
        person = said.pop() if len(said) == 1 else None
        if not person or person not in index.people or not confirmed.gait.ranking:
            return None
        if not self.settings.covers(person, index.records[person]):
            return None
        best, needed = confirmed.gait.ranking[0], confirmed.thresholds.match_score
        decision = confirmed.gait.decision
        if decision.outcome == "unknown" or decision == MISTAKEN or confirmed.gait.is_torn:
            return None
        limit = needed + NOTHING_NEW if best.person == person else needed - LIKE_ANOTHER
        return person if best.score < limit else None

    def _seconded(self, person: str, take: Take) -> list[NewPass]:
        """This pass and an earlier one like it; or none, and it waits."""
        self.expire()
        awaiting, now_s, sketch = self._awaiting[person], self._now(), Sketch.of(take)
        for earlier in awaiting:
            if now_s - earlier.seen_s >= APART_S and are_one_walker(earlier.sketch, sketch):
                awaiting.remove(earlier)
                return [earlier.new_pass, take.new_pass]
        awaiting.append(_Awaiting(now_s, sketch, take.new_pass))
        return []
