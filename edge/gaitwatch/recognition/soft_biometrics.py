"""Rank people by what witnesses say of someone, with Thurstone's model of comparative judgement.

A witness sees each attribute with some error, and compares it with another person's or with the usual. A person's score
is the log likelihood of all that was said, had it been them. So accounts add up, and one slip does not rule anyone out.
"""

import math
import re
from collections.abc import Sequence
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
NEVER = {
    "man",
    "woman",
    "male",
    "female",
    "boy",
    "girl",
    "old",
    "older",
    "young",
    "younger",
    "elderly",
    "child",
}
NEVER |= {"white", "black", "asian", "angry", "sad", "happy", "drunk"}
# In deviations of the gallery: how far from the usual a word means, and the errors of witness and camera together.
NOTICEABLE, MARKED, ERROR = 0.4, 1.1, 0.8
SLIPS = 0.05
GAIT_WEIGHT = 1.0  # the log likelihood that one point of a gait score is worth
MAX_LENGTH = 2000


class Statement(NamedTuple):
    attribute: int
    sign: int
    than: int | None  # a person's number, or else the usual
    margin: float


def statements(account: str, people: Sequence[str]) -> list[Statement]:
    if len(account) > MAX_LENGTH:
        raise GaitwatchError(f"an account may be {MAX_LENGTH} characters long at most")
    if not (
        parts := [
            part.strip(" .") for part in re.split(r"[,;\n]|\band\b", account) if part.strip(" .")
        ]
    ):
        raise GaitwatchError('an account is empty; write it like "tall, slim, slower than Ana"')
    return [_statement(part, people) for part in parts]


def _statement(text: str, people: Sequence[str]) -> Statement:
    said, *other = re.split(r"\s+than\s+", text, maxsplit=1, flags=re.IGNORECASE)
    words = " ".join(said.lower().replace("-", " ").split())
    plain = re.sub("^(very|much|far) ", "", words)
    if plain not in (known := COMPARATIVE if other else PLAIN):
        if NEVER & set(plain.split()):
            raise GaitwatchError(
                f"{text!r}: gaitwatch infers no sex, age, ethnicity, mood or intoxication"
            )
        hint = (
            "; than whom?"
            if plain in COMPARATIVE
            else suggestion(plain, known) or f"; the words are {', '.join(known)}"
        )
        raise GaitwatchError(f"{text!r} is not understood{hint}")
    if not other:
        return Statement(*known[plain], None, NOTICEABLE if plain == words else MARKED)
    name = person_id(other[0])
    if (
        len(
            alike := [name]
            if name in people
            else [each for each in people if each.casefold() == name.casefold()]
        )
        != 1
    ):
        raise GaitwatchError(
            f"no one with a side-on walk is enrolled as {name!r}{suggestion(name, people)}"
        )
    return Statement(*known[plain], people.index(alike[0]), 0 if plain == words else MARKED)


def deviations(attributes: Array) -> Array:
    known = np.ma.masked_invalid(attributes)
    return np.asarray(((known - known.mean(0)) / (known.std(0) + 1e-9)).filled(np.nan))


def likelihoods(said: Sequence[Statement], attributes: Array) -> Array:
    """Logs, for each person. An attribute that is not known counts as an even chance."""
    standard, total = deviations(attributes), np.zeros(len(attributes))
    for attribute, sign, than, margin in said:
        ahead = (
            sign * (standard[:, attribute] - (0 if than is None else standard[than, attribute]))
            - margin
        )
        chances = np.array(
            [0.5 if math.isnan(each) else math.erfc(-each / ERROR / 2**0.5) / 2 for each in ahead]
        )
        if than is not None:
            chances[than] = 0  # no one is taller than themselves
        total += np.log(SLIPS / 2 + (1 - SLIPS) * chances)
    return total


def with_gait(described: Array, gait_scores: Array) -> Array:
    return np.asarray(described + GAIT_WEIGHT * gait_scores)
