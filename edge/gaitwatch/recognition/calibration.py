"""Thresholds for a rate of false names, from the scores of strangers and of enrolled people."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from gaitwatch.gait.cycles import cycles_of
from gaitwatch.gallery.records import PassRecord
from gaitwatch.gallery.store import Gallery
from gaitwatch.recognition import rates
from gaitwatch.recognition.decision import MatchingSettings
from gaitwatch.recognition.index import Index, Snapshot
from gaitwatch.recognition.probe import verdicts
from gaitwatch.signatures.method import Method

FOLDS = 5
PASSES_A_STRANGER = 4  # more of one person's passes say nothing new
LOWEST_MATCH_SCORE = 2.0
MARGIN = 0.1  # above the highest score that must not be named
CALLED_STRANGERS = 0.05


@dataclass
class Trials:
    """Scores alone: nothing in it says whose they are."""

    strangers: list[float] = field(default_factory=list)  # the highest at any look in each pass
    enrolled: list[float] = field(
        default_factory=list
    )  # their own, or minus infinity if another's was higher


def held_out(gallery: Gallery, method: Method, wanted: Callable[[PassRecord], bool]) -> Trials:
    """A fifth of the people at a time play strangers to the rest, who each have a pass kept back too.

    The metric is fitted again each time. It would flatter anyone whose passes it had seen.
    """
    trials = Trials()
    with gallery.reading() as manifest:
        people = sorted(person for person, record in manifest.people.items() if record.passes)
        for fold in range(FOLDS if len(people) > 1 else 0):
            strangers, probes, absent = people[fold::FOLDS], [], set()
            for person in people:
                passes = manifest.people[person].passes
                eligible = list(filter(wanted, passes))
                chosen = (
                    eligible[-PASSES_A_STRANGER:]
                    if person in strangers
                    else eligible[fold:][: len(passes) > 1]
                )
                probes += [(person, each.sha256) for each in chosen]
                absent |= {each.sha256 for each in (passes if person in strangers else chosen)}
            if probes:
                index = Snapshot([gallery], method, absent).index()
                for person, digest in probes:
                    _score(trials, index, person, list(_looks(gallery, index, person, digest)))
    return trials


def _looks(gallery: Gallery, index: Index, person: str, digest: str) -> Iterator[tuple[str, float]]:
    """The likeliest person and their score, as the evidence adds up."""
    for verdict in verdicts(index, cycles_of(gallery.bodies(digest, person)), MatchingSettings()):
        yield from ((best.person, best.score) for best in verdict.ranking[:1])


def _score(trials: Trials, index: Index, person: str, looks: list[tuple[str, float]]) -> None:
    if looks and person in index.people:
        trials.enrolled.append(looks[-1][1] if looks[-1][0] == person else -float("inf"))
    elif looks:
        trials.strangers.append(max(score for _, score in looks))


def thresholds(trials: Trials, rate: float) -> MatchingSettings:
    """The default is lowered only as far as the strangers prove safe, and raised if one of them reaches it."""
    default, highest = MatchingSettings(), sorted(trials.strangers, reverse=True)
    if (allowed := _allowed(len(highest), rate)) is not None:
        match = max(highest[allowed] + MARGIN, LOWEST_MATCH_SCORE)
    else:
        match = max([default.match_score, *(score + MARGIN for score in highest[:1])])
    # Passes from the day of enrolment flatter, so they can lower this one and never raise it.
    unknown = min(
        default.unknown_score,
        match,
        *_low_end([score for score in trials.enrolled if score > -1e9]),
    )
    return MatchingSettings(match_score=round(match, 2), unknown_score=round(unknown, 2))


def _allowed(strangers: int, rate: float) -> int | None:
    """How many may be named, with the true rate still under `rate`. None if they are too few to tell."""
    counts = range(int(strangers * rate), -1, -1)
    return next((count for count in counts if rates.upper_bound(count, strangers) <= rate), None)


def _low_end(scores: Sequence[float]) -> list[float]:
    return sorted(scores)[int(CALLED_STRANGERS * len(scores)) :][:1]
