"""Compare a probe with enrolled people, and give the cues that a likelihood ratio is made of."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gaitwatch.signatures.likelihood import Cues
from gaitwatch.signatures.method import Arrays, Average
from gaitwatch.signatures.population import BLOCK_SIZES, EMBEDDED, STRIPS, Signature, by_block
from gaitwatch.types import Array

LEVELS = 127  # directions are kept in 8 bits
LEAST_EXPECTED = 0.1  # of someone in a view where others have been seen, and they never have
OTHER_BEAT = np.pi / 4  # the gap in view that it amounts to, if only one was timed by the sway
_UPPER = np.arange(STRIPS) < STRIPS // 2
# From blocks to four regions: the whitened upper and lower body, and then the embedded ones.
_WHITENED = np.concatenate([np.tile([1, 1], STRIPS), np.zeros(STRIPS)]) > 0
_IS_UPPER = np.concatenate([_UPPER.repeat(2), _UPPER])
_REGIONS = np.array(
    [kind & half for kind in (_WHITENED, ~_WHITENED) for half in (_IS_UPPER, ~_IS_UPPER)]
)
REGIONS = (_REGIONS / _REGIONS.sum(1, keepdims=True)).T.astype(np.float32)
_EMBEDDED_REGIONS = REGIONS[:, 2:]
_BY_BLOCK = REGIONS.mean(1)
_OVERALL = _BY_BLOCK.repeat(BLOCK_SIZES)


@dataclass(frozen=True)
class ComparisonParams:
    """How passes are blended. The scale is fitted on top of these, and makes up for a change."""

    temperature: float = 0.15  # a pass whose cosine is this much lower counts 1/e as much
    view_width: float = 0.5  # likewise for the angle between two views, in radians
    prior_people: float = 1.5  # that the population's average is worth, beside a site's own people
    max_quality: float = 2.0  # a longer pass says little more of how someone looks on another day


class Templates(NamedTuple):
    """For each of some people, their passes blended to suit one probe."""

    directions: Array
    lengths: Array
    view_gaps: Array
    log_steps_s: Array
    hazes: Array
    qualities: Array
    has_gait: Array


def packed(signatures: Sequence[Signature], owners: Sequence[int]) -> Arrays:
    """Everyone's passes, a row each, in the order of their owners."""
    levels = np.array([np.rint(LEVELS * each.direction).astype(np.int8) for each in signatures])
    return {
        "levels": levels,
        "sketches": levels[:, EMBEDDED].astype(np.float32),
        "lengths": np.array([each.lengths for each in signatures]),
        "views": np.array([each.view for each in signatures]),
        "summaries": np.array([each.summary for each in signatures]),
        "starts": np.searchsorted(owners, np.arange(owners[-1] + 2)),
    }


def in_order(passes: Arrays, probe: Signature, hidden: Array) -> Array:
    """The people who are not hidden, the likeliest first, by the embedding alone."""
    by_pass = passes["sketches"] @ probe.direction[EMBEDDED]
    nearest = np.maximum.reduceat(by_pass, passes["starts"][:-1])
    order = np.argsort(-nearest)
    return np.asarray(order[~hidden[order]])


def cues_of(
    passes: Arrays,
    probe: Signature,
    people: Array,
    averages: Sequence[Average],
    params: ComparisonParams,
) -> Cues:
    """How the probe compares with each of these people."""
    templates = _templates(passes, probe, people, params)
    in_view = np.exp(-((templates.view_gaps / params.view_width) ** 2))
    centres, known = _centres(templates, in_view, probe, averages, params)
    theirs = templates.directions - centres
    own = probe.direction - centres
    cosines = by_block(theirs * own) / np.sqrt(by_block(theirs**2) * by_block(own**2))

    energies = by_block(templates.directions**2)
    shared = by_block(templates.directions * probe.direction) * templates.lengths * probe.lengths
    squares = np.maximum(energies * templates.lengths**2 + probe.lengths**2 - 2 * shared, 1e-3)
    log_sizes = np.log(templates.lengths * probe.lengths)
    qualities = np.empty((len(people), 3))
    qualities[:, :2] = probe.summary.quality, probe.summary.observations
    qualities[:, 2] = templates.qualities
    return Cues(
        cosines=cosines @ REGIONS,
        log_distances=(np.log(squares) - log_sizes) @ _EMBEDDED_REGIONS / 2,
        remoteness=log_sizes @ _BY_BLOCK / 2,
        people=np.full(len(people), len(people)),
        pace_gaps=abs(templates.log_steps_s - probe.summary.log_step_s),
        known=known,
        crowding=(centres * templates.directions) @ _OVERALL,
        rivalry=centres @ (probe.direction * _OVERALL),
        coherence=energies @ _BY_BLOCK,
        pitches=np.full(len(people), probe.view[1]),
        view_gaps=templates.view_gaps,
        expected=np.maximum(1 - in_view.max() + in_view, LEAST_EXPECTED),
        qualities=qualities,
        haze=probe.summary.haze - np.maximum(templates.hazes, templates.hazes.mean()),
        is_run=np.full(len(people), probe.summary.is_run),
        has_gait=templates.has_gait,
    )


def _templates(
    passes: Arrays, probe: Signature, people: Array, params: ComparisonParams
) -> Templates:
    """The passes that are most like the probe count most, so each outfit and view has its say."""
    firsts = passes["starts"][people]
    counts = passes["starts"][people + 1] - firsts
    owners = np.repeat(np.arange(len(people)), counts)
    starts = counts.cumsum() - counts
    rows = (firsts - starts)[owners] + np.arange(len(owners))

    levels = passes["levels"][rows].astype(np.float32)
    qualities, _, log_steps_s, hazes, is_run, is_head_on = passes["summaries"][rows].T
    qualities = np.minimum(qualities, params.max_quality)
    view_gaps = np.hypot(*(passes["views"][rows] - probe.view).T)
    view_gaps = np.hypot(view_gaps, OTHER_BEAT * (is_head_on != probe.summary.is_head_on))
    is_same_gait = is_run == probe.summary.is_run
    suitability = levels @ (probe.direction * _OVERALL) / (LEVELS * params.temperature)
    in_view = np.exp(-((view_gaps / params.view_width) ** 2))
    suitability = np.exp(suitability) * in_view
    suitability *= np.where(is_same_gait, 1, 1e-30)  # counts only if they have no other
    suitability /= np.maximum.reduceat(suitability, starts)[owners]
    weights = (owners == np.arange(len(people))[:, None]) * (suitability * qualities)
    totals = weights.sum(1)
    weights = (weights / totals[:, None]).astype(np.float32)
    return Templates(
        directions=weights / LEVELS @ levels,
        lengths=weights @ passes["lengths"][rows],
        view_gaps=weights @ view_gaps,
        log_steps_s=weights @ log_steps_s,
        hazes=weights @ hazes,
        qualities=totals,
        has_gait=np.maximum.reduceat(is_same_gait, starts),
    )


def _centres(
    templates: Templates,
    in_view: Array,
    probe: Signature,
    averages: Sequence[Average],
    params: ComparisonParams,
) -> tuple[Array, Array]:
    """For each person, the average walker at this site, and the share of it that was seen there.

    A camera's lens and masks move everyone alike, away from the population's average. The other
    people who are enrolled show which way, and so do the strangers that `calibrate` was given.
    """
    others = templates.has_gait * in_view
    weights = others * (1 - np.eye(len(others)))
    sums = weights.astype(np.float32) @ templates.directions
    people = weights.sum(1)
    for average in () if probe.summary.is_run else averages:
        gap = np.hypot(*(average.view - probe.view))
        worth = average.people * np.exp(-((gap / params.view_width) ** 2))
        sums += np.float32(worth) * average.direction
        people += worth
    everyone = people + params.prior_people
    return sums / everyone[:, None].astype(np.float32), people / everyone
