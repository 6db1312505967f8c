"""Thresholds for a rate of false names, from the scores of strangers and of enrolled people."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from gaitwatch.gait.cycles import cycles_of
from gaitwatch.gallery.records import PassRecord
from gaitwatch.gallery.store import Gallery
from gaitwatch.recognition import rates
from gaitwatch.recognition.decision import MatchingSettings
from gaitwatch.recognition.index import Index, Snapshot
from gaitwatch.recognition.locale import Locale
from gaitwatch.recognition.probe import verdicts
from gaitwatch.recognition.strangers import PASSES_A_STRANGER
from gaitwatch.signatures.method import Method
from gaitwatch.types import Cycle

FOLDS = 5
LOWEST_MATCH_SCORE = 2.0
MARGIN = 0.1  # above the highest score that must not be named
CALLED_STRANGERS = 0.03  # the share of enrolled passes that may be


@dataclass
class Trials:
    """Scores alone: nothing in it says whose they are."""

    strangers: list[float] = field(default_factory=list)  # the highest after any cycle of a pass
    enrolled: list[float] = field(default_factory=list)  # or minus infinity if another came first


def held_out(gallery: Gallery, method: Method, wanted: Callable[[PassRecord], bool]) -> Trials:
    """Cross-validation: a fifth of the people at a time play strangers to the rest.

    The rest each have a pass kept back too. The gallery is fitted again each time, since it
    would flatter anyone whose passes it had seen.
    """
    trials = Trials()
    tried: dict[tuple[str, str], list[Index]] = defaultdict(list)  # by person and digest
    with gallery.reading() as manifest:
        people = manifest.without(gallery.barred()).people
        passes = {name: each.passes for name, each in sorted(people.items()) if each.passes}
        for fold in range(FOLDS if len(passes) > 1 else 0):
            probes, absent = _split(passes, fold, wanted)
            if probes:
                index = Snapshot([gallery], method, absent).index()
                for person, stored in probes:
                    tried[person, stored.sha256].append(index)
        for person, own in passes.items():
            for stored in own:
                indexes = tried[person, stored.sha256]
                cycles = cycles_of(gallery.bodies(stored.sha256, person)) if indexes else []
                for index in indexes:
                    locale = Locale((stored.camera,), stored.frame_size)
                    _score(trials, index, person, cycles, locale)
    return trials


def _split(
    passes: dict[str, list[PassRecord]], fold: int, wanted: Callable[[PassRecord], bool]
) -> tuple[list[tuple[str, PassRecord]], set[str]]:
    """The probes, each a person and a pass; and the digests to leave out of the gallery."""
    probes, absent = [], set()
    for number, (person, own) in enumerate(passes.items()):
        eligible = list(filter(wanted, own))
        if number % FOLDS == fold:
            chosen = eligible[-PASSES_A_STRANGER:]
            absent |= {each.sha256 for each in own}
        else:
            chosen = eligible[fold : fold + 1] if len(own) > 1 else []
            absent |= {each.sha256 for each in chosen}
        probes += [(person, each) for each in chosen]
    return probes, absent


def _score(trials: Trials, index: Index, person: str, cycles: list[Cycle], locale: Locale) -> None:
    found = verdicts(index, cycles, MatchingSettings(), locale)
    firsts = [verdict.ranking[0] for verdict in found if verdict.ranking]
    if not firsts:
        return
    if person not in index.people:
        trials.strangers.append(max(each.score for each in firsts))
    else:
        trials.enrolled.append(firsts[-1].score if firsts[-1].person == person else -math.inf)


def thresholds(trials: Trials, rate: float) -> MatchingSettings:
    """The default, lowered only as far as the strangers prove safe, or raised if one reaches it."""
    default = MatchingSettings()
    highest = sorted(trials.strangers, reverse=True)
    allowed = _allowed(len(highest), rate)
    if allowed is None:
        match = max(default.match_score, max(highest, default=-math.inf) + MARGIN)
    else:
        match = max(highest[allowed] + MARGIN, LOWEST_MATCH_SCORE)
    unknown = min(default.unknown_score, match)
    # Passes from the day of enrolment flatter, so they can lower this one and never raise it.
    if own := sorted(filter(math.isfinite, trials.enrolled)):
        unknown = min(unknown, own[int(CALLED_STRANGERS * len(own))])
    return MatchingSettings(match_score=round(match, 2), unknown_score=round(unknown, 2))


def _allowed(strangers: int, rate: float) -> int | None:
    """How many may be named, with the true rate still under `rate`. None if they are too few."""
    counts = range(int(strangers * rate), -1, -1)
    return next((count for count in counts if rates.upper_bound(count, strangers) <= rate), None)
