"""What counted against the nearest person, for the owner to read. It decides nothing."""

import numpy as np

from gaitwatch.events import Doubt
from gaitwatch.recognition.index import Index
from gaitwatch.signatures.comparison import cues_of
from gaitwatch.signatures.method import Arrays, Local
from gaitwatch.signatures.strips import Strips

UNLIKE = 0.45  # a cosine, halfway from a stranger's to someone's own in the same clothes
WRONG_HEIGHT = -0.5  # a log-likelihood ratio
FEW_STEPS = 0.8  # a quality, under that of one well-seen cycle
HAZY = 0.3


def doubts_about(index: Index, person: str, description: Arrays, local: Local) -> tuple[Doubt, ...]:
    """Only the default method can say."""
    method = index.method
    if not isinstance(method, Strips):
        return ()
    number = index.numbered.index(person)
    probe = method.population.signature(description)
    cues = cues_of(index.fitted, probe, np.array([number]), local.averages, method.params)
    upper, lower = cues.cosines[0].reshape(2, 2).mean(0)
    found: dict[Doubt, bool] = {
        "stature": local.log_ratios is not None and local.log_ratios[number] < WRONG_HEIGHT,
        "upper_body": upper < UNLIKE,
        "legs": lower < UNLIKE,
        "few_steps": probe.summary.quality < FEW_STEPS,
        "haze": cues.haze[0] > HAZY,
        "view": cues.view_gaps[0] > method.params.view_width,
    }
    return tuple(doubt for doubt, holds in found.items() if holds)
