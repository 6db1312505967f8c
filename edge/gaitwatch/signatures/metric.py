"""Learn how one person varies, and whiten waves so that this counts for little in a distance."""

from collections.abc import Sequence
from statistics import mode

import numpy as np

from gaitwatch.signatures.caution import caution, unsteadiness
from gaitwatch.signatures.method import Arrays, Enrolled, prefixed
from gaitwatch.signatures.params import MetricParams, StripsParams, WhiteningParams
from gaitwatch.signatures.parts import PARTS, Part
from gaitwatch.signatures.waves import HARMONIC_OF_TERM, HARMONICS, histograms, terms, waves_of
from gaitwatch.types import Array, Cycle


def learnt(enrolled: Sequence[Enrolled], params: StripsParams) -> Arrays:
    """Each part's whitening, and the gallery's caution. It reads a sample of the gallery."""
    metric = params.metric
    variations = {
        part.name: _Variation(part, enrolled, whitening)
        for part, whitening in zip(PARTS, metric.parts, strict=True)
    }
    chosen = np.random.default_rng(0).permutation(len(enrolled))[: metric.augmented_segments]
    rounds = 2 if 2 * len(chosen) <= metric.augmented_segments else 1
    within_passes = []
    origins = []
    for number in chosen:
        cycles = enrolled[number].cycles()[: metric.augmented_cycles]
        within_passes.append(unsteadiness(cycles))
        origins += [body.origin for cycle in cycles for body in cycle.bodies]
        for variation in variations.values():
            variation.augment(cycles, rounds, 1 / len(chosen), metric)
    noise = metric.segmenter_noise if mode(origins) == "foreground" else 1
    whitenings = prefixed((name, each.whitening(noise)) for name, each in variations.items())
    return whitenings | {"caution": np.array(caution(within_passes, enrolled, params.caution))}


def whitened(whitening: Arrays, waves: Array) -> Array:
    """Apply one part's whitening to waves by pass, term, strip and feature."""
    result = np.empty_like(waves)
    for harmonic, own in enumerate((slice(0, 1), slice(1, 3), slice(3, 5))):
        # A row at a time: for one probe that is quicker than a product of matrices.
        rows = waves[:, own, :, None]
        damped = whitening["damped"][harmonic]
        kept = rows - rows @ damped @ damped.swapaxes(1, 2)
        result[:, own] = kept[..., 0, :] * whitening["gains"][harmonic]
    return result


class _Variation:
    """One part's scatter within a person: between passes, between frames and under augmentation."""

    def __init__(self, part: Part, enrolled: Sequence[Enrolled], params: WhiteningParams) -> None:
        self._part = part
        self._params = params
        self._random = np.random.default_rng(0)
        width = part.waves(enrolled[0].description).shape[-1]
        self._scatter = np.zeros((HARMONICS, part.strips, width, width), np.float32)
        for batch in part.batches(enrolled):
            deviations = np.concatenate([passes - passes.mean(0) for _, passes in batch])
            self._add(deviations, len(deviations) / len(enrolled))

    def augment(
        self, cycles: Sequence[Cycle], rounds: int, weight: float, metric: MetricParams
    ) -> None:
        """Add one segment's scatter between frames, and under each augmentation."""
        masks = np.concatenate([self._part.masks(cycle) for cycle in cycles])
        phases = np.concatenate([cycle.phases for cycle in cycles])
        rows = histograms(masks)
        plain = waves_of(rows, phases)
        jitter = rows - terms(phases).T @ plain
        self._scatter += weight * self._params.jitter_weight * self._scatter_of(jitter)
        changes = [
            waves_of(histograms(changed), phases) - plain
            for _ in range(rounds)
            for changed in self._part.augmented(masks, self._random, metric)
        ]
        self._add(np.array(changes), weight * self._params.augmentation_weight)

    def whitening(self, noise: float) -> Arrays:
        """Damp the few directions that vary most, and scale the rest alike.

        In full, it would take four times as long to apply. `noise` is the masks' own, as a share
        of the usual.
        """
        rank = self._params.rank
        *places, width, _ = self._scatter.shape
        variances = np.empty((*places, width), np.float32)
        directions = np.empty((*places, width, rank), np.float32)
        for place in np.ndindex(*places):  # all at once would set the daemon's peak of memory
            variances[place], every = np.linalg.eigh(self._scatter[place])
            directions[place] = every[:, -rank:]
        variances += noise * self._params.shrinkage * variances.mean(-1, keepdims=True) + 1e-9
        floor = variances[..., :-rank].mean(-1, keepdims=True)
        damping = np.sqrt(np.maximum(1 - np.sqrt(floor / variances[..., -rank:]), 0))
        return {"damped": directions * damping[..., None, :], "gains": floor**-0.5}

    def _add(self, deviations: Array, weight: float) -> None:
        for harmonic, scatter in enumerate(self._scatter):
            scatter += weight * self._scatter_of(deviations[:, harmonic == HARMONIC_OF_TERM])

    def _scatter_of(self, deviations: Array) -> Array:
        by_strip = deviations.reshape(-1, *self._scatter.shape[1:3]).transpose(1, 0, 2)
        return np.asarray(by_strip.transpose(0, 2, 1) @ by_strip / by_strip.shape[1])
