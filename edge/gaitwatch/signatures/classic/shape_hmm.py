"""Shapes in a hidden Markov model: Kale and others, "Identification of humans using gait" (2004).

Each person has five stances, which follow one another through a step. They are Gaussians over the rows' edges and
widths, as in the paper's direct approach, where they are exemplar frames.
"""

from gaitwatch.signatures import shapes
from gaitwatch.signatures.classic.common.cues import Cue
from gaitwatch.signatures.classic.common.markov import Markov
from gaitwatch.signatures.classic.common.outlines import profile

CUE = Cue(
    lambda cycle: profile(shapes.aligned(cycle)), lambda looks: looks.steps(10), Markov(states=5)
)
