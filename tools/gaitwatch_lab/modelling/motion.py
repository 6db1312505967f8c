"""Ways of walking, drawn from motion capture.

A stride is a Fourier series of each segment's direction: forwards, up and to the left. Its axes
are the term, the channel and those three.
"""

import io
import tarfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.signal import find_peaks

from gaitwatch.types import Array, GaitwatchError

HARMONICS = 5
LIMBS = "thigh", "shin", "foot", "upper_arm", "forearm"
CHANNELS = (*LIMBS, *LIMBS, "trunk", "head", "hips", "shoulders", "sway")  # left, then right
LEGS, ARMS = np.array([0, 1, 2, 5, 6, 7]), np.array([3, 4, 8, 9])
FEET, UPPER_ARMS, FOREARMS = np.array([2, 7]), np.array([3, 8]), np.array([4, 9])
TRUNK, HEAD, HIPS, SHOULDERS, SWAY = range(10, 15)
GROUPS = LEGS, ARMS, np.array([TRUNK, HEAD]), np.array([HIPS, SHOULDERS, SWAY])
FORWARDS, UP, LEFT = np.eye(3)

# A stride is used only if it is straight, level and at a walking pace. The files are in cm.
STRIDE_S = 0.8, 1.6
MIN_STRIDE_CM = 80
MAX_CLIMB_CM = 3
MAX_TURN = 0.25
BODY_CM = 165
MID_STANCE = 0.22  # of a stride, when the foot lies flat


def basis(phases: Array) -> Array:
    """The value of each term, by phase of the stride."""
    angles = 2 * np.pi * np.outer(phases, np.arange(1, HARMONICS + 1))
    return np.hstack([np.ones((len(phases), 1)), np.cos(angles), np.sin(angles)])


def pitched(vectors: Array, angle: float | Array) -> Array:
    """Turned about the body's left, so that what hangs down swings forwards."""
    forwards, up, left = np.moveaxis(vectors, -1, 0)
    cosine, sine = np.cos(angle), np.sin(angle)
    return np.stack([forwards * cosine - up * sine, forwards * sine + up * cosine, left], -1)


def mirrored(stride: Array) -> Array:
    """With left and right exchanged, half a stride later."""
    signs = (-1.0) ** np.array([0, *range(1, HARMONICS + 1), *range(1, HARMONICS + 1)])
    other = stride[:, [5, 6, 7, 8, 9, 0, 1, 2, 3, 4, *range(10, 15)]] * (1, 1, -1)
    other[:, [HIPS, SHOULDERS]] *= -1  # they point to the left
    return np.asarray(other * signs[:, None, None])


@dataclass(frozen=True)
class Motion:
    """The average stride, and how it differs between people, between strides and with speed."""

    mean: Array
    people: Array
    strides: Array
    by_log_speed: Array

    @classmethod
    def read(cls, archive: Path) -> "Motion":
        """From a tar of SUBJECT_TRIAL.npz, each with `pos`, `rot`, `joints` and `fps`."""
        if not tarfile.is_tarfile(archive):
            raise GaitwatchError(f"{archive}: it is not a tar of motion-captured walks")
        subjects: dict[str, list[tuple[float, Array]]] = defaultdict(list)
        with tarfile.open(archive) as members:
            for member in members:
                if member.name.endswith(".npz") and (file := members.extractfile(member)):
                    take = dict(np.load(io.BytesIO(file.read())))
                    subjects[Path(member.name).name.partition("_")[0]] += _strides(take)
        found = [own for _, own in sorted(subjects.items()) if own]
        if not found:
            raise GaitwatchError(f"{archive}: it holds no straight walk")

        speeds = [np.array([speed for speed, _ in own]) for own in found]
        strides = [np.array([stride for _, stride in own]) for own in found]
        faster = np.concatenate([each - each.mean() for each in speeds])
        changes = np.concatenate([each - each.mean(0) for each in strides])
        slope = np.tensordot(faster, changes, 1) / (faster @ faster + 1e-9)
        slope = (slope + mirrored(slope)) / 2
        means = np.array([each.mean(0) for each in strides])
        mean = (means.mean(0) + mirrored(means.mean(0))) / 2
        return cls(mean, means - mean, changes - np.multiply.outer(faster, slope), slope)

    def style(self, random: np.random.Generator, spread: float, asymmetry: float) -> Array:
        """One person's usual stride. Legs, arms and trunk each mix the subjects differently."""
        departure = np.zeros_like(self.mean)
        for group in GROUPS:
            weights = random.normal(size=len(self.people)) / np.sqrt(len(self.people))
            departure[:, group] = np.tensordot(weights, self.people, 1)[:, group]
        lopsided = (departure - mirrored(departure)) / 2
        return np.asarray(self.mean + spread * (departure - (1 - asymmetry) * lopsided))


def _strides(take: dict[str, Array]) -> Iterator[tuple[float, Array]]:
    """The log speed and the series of each usable stride, from one left heel strike to the next."""
    names = take["joints"].tolist()
    at = {name: take["pos"][1:, number] for number, name in enumerate(names)}  # 0 is a T-pose
    turns = take["rot"][1:] @ take["rot"][0].swapaxes(1, 2)
    across = _unit((at["lThigh"] - at["rThigh"]) * (1, 0, 1))
    lead = ((at["lFoot"] - at["rFoot"]) * np.cross(across, UP)).sum(1)
    strikes, _ = find_peaks(lead, prominence=MIN_STRIDE_CM / 4)
    for first, last in pairwise(strikes):
        own = slice(first, last + 1)
        travel = at["hip"][last] - at["hip"][first]
        length, duration_s = np.linalg.norm(travel), (last - first) / take["fps"]
        is_walk = STRIDE_S[0] < duration_s < STRIDE_S[1] and length > MIN_STRIDE_CM
        is_straight = np.linalg.norm(across[last] - across[first]) < MAX_TURN
        if not (is_walk and is_straight and abs(travel[1]) < MAX_CLIMB_CM):
            continue
        forwards = _unit(travel * (1, 0, 1))
        axes = np.array([forwards, UP, np.cross(UP, forwards)])
        phases = np.linspace(0, 1, last - first + 1)
        wave = lead[own][:-1] @ np.exp(2j * np.pi * phases[:-1])
        phases -= np.angle(wave) / (2 * np.pi)  # to a fraction of a frame
        channels = _channels(at, {name: turns[:, n] for n, name in enumerate(names)})[own] @ axes.T
        channels[:, SWAY] = (channels[:, SWAY] - channels[:, SWAY].mean(0)) * LEFT
        series = np.linalg.lstsq(basis(phases), channels.reshape(len(phases), -1), rcond=None)[0]
        yield float(np.log(length / duration_s)), _flat_footed(series.reshape(len(series), -1, 3))


def _channels(at: dict[str, Array], turned: dict[str, Array]) -> Array:
    """In the room's axes, in which the T-pose faces along z."""
    channels = []
    for side in "lr":
        channels += [
            at[f"{side}Shin"] - at[f"{side}Thigh"],
            at[f"{side}Foot"] - at[f"{side}Shin"],
            turned[f"{side}Foot"][..., 2],
            at[f"{side}ForeArm"] - at[f"{side}Shldr"],
            at[f"{side}Hand"] - at[f"{side}ForeArm"],
        ]
    channels += [at["neck"] - at["hip"], turned["head"][..., 1]]
    channels += [at["lThigh"] - at["rThigh"], at["lShldr"] - at["rShldr"]]
    return np.stack([*map(_unit, channels), at["hip"] / BODY_CM], 1)


def _flat_footed(stride: Array) -> Array:
    """Markers sit differently on each shoe, so each foot is turned to lie flat in mid-stance."""
    for foot, phase in zip(FEET, (MID_STANCE, MID_STANCE + 0.5), strict=True):
        forwards, up, _ = basis(np.array([phase]))[0] @ stride[:, foot]
        stride[:, foot] = pitched(stride[:, foot], -np.arctan2(up, forwards))
    return stride


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))
