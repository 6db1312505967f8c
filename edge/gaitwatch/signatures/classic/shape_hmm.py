"""Shapes in a hidden Markov model: Kale and others, "Identification of humans using gait" (2004).

Each person has five stances, which follow one another through a step. They are Gaussians over the
rows' edges and widths, as in the paper's direct approach, where they are exemplar frames.
"""

from gaitwatch.signatures.classic.common import Cue, outlines
from gaitwatch.signatures.classic.common.markov import Markov

PHASES = 10

CUE = Cue(lambda samples: samples.steps(PHASES), outlines.profile, Markov(states=5))
