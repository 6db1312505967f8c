"""Ranks people by what witnesses say of someone, by Thurstone's model of comparative judgement.

A witness sees each attribute with some error, and compares it with another person's or with the
usual. A person's score is the log likelihood of all that was said, had it been them. So accounts
add up, and one slip does not rule anyone out.
"""

import math
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from gaitwatch.gallery.records import person_id
from gaitwatch.recognition.attributes import ATTRIBUTES
from gaitwatch.system.settings import suggestion
from gaitwatch.types import Array, GaitwatchError

# For each attribute, the words for more and for less. Each has its comparative after the slash.
_WORDS = {
    "height": ("tall/taller", "short/shorter small/smaller"),
    "build": (
        "heavy/heavier stocky/stockier broad/broader",
        "slim/slimmer thin/thinner slight/slighter",
    ),
    "legs": (
        "long-legs/longer-legs long-legged/longer-legged",
        "short-legs/shorter-legs short-legged/shorter-legged",
    ),
    "pace": ("quick/quicker fast/faster brisk/brisker", "slow/slower"),
    "stride": (
        "long-stride/longer-stride long-steps/longer-steps",
        "short-stride/shorter-stride short-steps/shorter-steps",
    ),
    "arms": (
        "swinging-arms/more-arm-swing big-arm-swing/bigger-arm-swing",
        "still-arms/less-arm-swing small-arm-swing/smaller-arm-swing",
    ),
}
PLAIN, COMPARATIVE = (
    {
        pair.split("/")[form].replace("-", " "): (ATTRIBUTES.index(name), sign)
        for name, both in _WORDS.items()
        for sign, pairs in zip((1, -1), both, strict=True)
        for pair in pairs.split()
    }
    for form in (0, 1)
)
NEVER = re.compile(
    r"man|woman|male|female|boy|girl|old|older|young|younger|elderly|child"
    r"|white|black|asian|angry|sad|happy|drunk"
)
# In standard deviations of the gallery.
NOTICEABLE, MARKED = 0.4, 1.1  # how far from the usual a word means, alone and after "very"
ERROR = 0.8  # of witness and camera together
SLIPS = 0.05  # the share of statements that are a guess
GAIT_WEIGHT = 1.0  # the log likelihood that one point of a gait score is worth
MAX_LENGTH = 2000


class Statement(NamedTuple):
    """One thing that a witness says, such as "much taller than Ana"."""

    attribute: int
    sign: int
    than: int | None  # a person's number, or else the usual
    margin: float


def statements(account: str, people: Sequence[str]) -> list[Statement]:
    """Parses an account. Raises GaitwatchError."""
    if len(account) > MAX_LENGTH:
        raise GaitwatchError(f"an account may be {MAX_LENGTH} characters long at most")
    parts = [part.strip(" .") for part in re.split(r"[,;\n]|\band\b", account)]
    if not any(parts):
        raise GaitwatchError('an account is empty; write it like "tall, slim, slower than Ana"')
    return [_statement(part, people) for part in parts if part]


def _statement(text: str, people: Sequence[str]) -> Statement:
    said, *other = re.split(r"\s+than\s+", text, maxsplit=1, flags=re.IGNORECASE)
    words = " ".join(said.lower().replace("-", " ").split())
    plain = re.sub("^(very|much|far) ", "", words)
    known = COMPARATIVE if other else PLAIN
    if plain not in known:
        raise GaitwatchError(f"{text!r}{_why_unknown(plain, known)}")
    if not other:
        return Statement(*known[plain], None, NOTICEABLE if plain == words else MARKED)
    return Statement(*known[plain], _number_of(other[0], people), 0 if plain == words else MARKED)


def _why_unknown(words: str, known: Collection[str]) -> str:
    if any(map(NEVER.fullmatch, words.split())):
        return ": gaitwatch infers no sex, age, ethnicity, mood or intoxication"
    if words in COMPARATIVE:
        return " is not understood; than whom?"
    hint = suggestion(words, known) or f"; the words are {', '.join(known)}"
    return f" is not understood{hint}"


def _number_of(text: str, people: Sequence[str]) -> int:
    name = person_id(text)
    if name in people:
        return people.index(name)
    alike = [n for n, person in enumerate(people) if person.casefold() == name.casefold()]
    if len(alike) != 1:
        hint = suggestion(name, people)
        raise GaitwatchError(f"no one with a side-on walk is enrolled as {name!r}{hint}")
    return alike[0]


def deviations(attributes: Array) -> Array:
    """Standard scores, within each column."""
    known = np.ma.masked_invalid(attributes)
    return np.asarray(((known - known.mean(0)) / (known.std(0) + 1e-9)).filled(np.nan))


def likelihoods(said: Sequence[Statement], attributes: Array) -> Array:
    """The log likelihood for each person. An unknown attribute counts as an even chance."""
    standard = deviations(attributes)
    total = np.zeros(len(attributes))
    for attribute, sign, than, margin in said:
        compared = 0 if than is None else standard[than, attribute]
        ahead = np.nan_to_num(sign * (standard[:, attribute] - compared) - margin)
        chances = np.array([math.erfc(-each / ERROR / 2**0.5) / 2 for each in ahead])
        if than is not None:
            chances[than] = 0  # no one is taller than themselves
        total += np.log(SLIPS / 2 + (1 - SLIPS) * chances)
    return total


def with_gait(described: Array, gait_scores: Array) -> Array:
    """Those log likelihoods, with a clip's gait scores added."""
    return np.asarray(described + GAIT_WEIGHT * gait_scores)
