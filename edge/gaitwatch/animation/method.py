"""A walk, or a person's average cycle, as the motion of one skeleton.

Nixon and Carter, "Automatic Gait Recognition for Human ID at a Distance" (2004), section 4, hope
for animation from "average motion as well as individual motion", and give no method for it. So
only the aim is theirs:

1. A model's left and right cannot be trusted. One Fourier series is fitted for both sides, half a
   stride apart, by expectation-maximisation over whose each guess is. It is fitted to lines of
   sight, not to their 3D volume, so one view will do, and a hidden limb takes after its twin.
2. What each side does besides is added back: by time for a walk, and by phase for a loop.
3. Each bone gets one length. Feet roll over fixed footprints, and the knees bend to reach them,
   by two-bone inverse kinematics.

x is to the walker's left, y up and z ahead. Lengths are in body heights, and phases in strides.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gaitwatch.animation.bvh import FPS, Joint
from gaitwatch.animation.sightings import PARTS, Sightings, smoothed, turns, unit
from gaitwatch.types import Array


@dataclass(frozen=True)
class AnimationParams:
    """Priors are weighed in sure sightings."""

    harmonics: tuple[int, ...] = 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 5, 5  # in each round of the fit
    first_error: float = 0.05  # of a sighting, as the first round takes it
    last_error: float = 0.018
    outlier_errors: float = 3  # a sighting so far off is as likely to be false
    prior: float = 0.1  # of the usual walk, times the square of the harmonic
    sideways_prior: float = 30  # times that, with two views
    unseen_prior: float = 1e6  # the same with one view, which does not show it
    beat_smoothing_s: float = 0.3
    detail_smoothing: float = 0.04  # in strides
    detail_prior: float = 3
    max_planted_speed: float = 0.6  # of a foot, over the body's
    min_planted_s: float = 0.06
    max_landing_s: float = 0.17  # from the heel's stopping until the foot is flat
    flat_share: float = 0.2  # of the time, in which a foot is slowest, it is taken to be flat
    flat_degrees: float = 3  # a foot that is pitched less is flat
    steep_degrees: float = 12  # from about here, its pitch is left as it was seen
    max_bone_deviation: float = 0.08  # from the usual length, as a share
    max_reach: float = 0.9995  # of a leg's length
    hips_smoothing_s: float = 0.06
    hips_priors: tuple[float, ...] = 0.1, 0.02, 0.1  # against moving them, along each axis
    swing_load: float = 0.3  # the say of a leg in the air, where a planted one's is 1


PARAMS = AnimationParams()
LOOPS = 5  # cycles that are solved in a row, so that the middle one has no ends
PHASE_DELTA = 1e-3  # of a finite difference
X, Y, Z = np.eye(3)
MIRRORS = np.array([[1, 1, 1], [-1, 1, 1]])  # for the left side and the right
SIDES = "Left", "Right"
# Where each left part usually is, how far it swings forwards, and at which phase.
USUAL = {
    "nose": ((0, 0.91, 0.07), 0, 0),
    "shoulder": ((0.095, 0.8, 0.01), 0.01, 0.5),
    "elbow": ((0.115, 0.63, 0), 0.05, 0.5),
    "wrist": ((0.115, 0.5, 0.03), 0.1, 0.5),
    "hip": ((0.05, 0.52, 0), 0.005, 0),
    "knee": ((0.043, 0.28, 0.03), 0.09, -0.08),
    "ankle": ((0.038, 0.06, -0.02), 0.17, 0.03),
    "heel": ((0.036, 0.04, -0.04), 0.17, 0.03),
    "toe": ((0.048, 0.03, 0.07), 0.19, 0.03),
}
SHIN, UPPER_ARM, FOREARM = 0.245, 0.172, 0.148  # usually
# What is too small to be measured. The points of a flat foot are from the floor beneath its ankle.
ANKLE, HEEL, BALL = 0.042 * Y, -0.025 * Z, 0.072 * Z
ANKLE_OVER_HEEL = 0.024  # as the models place it
TOES = 0.03
HAND = 0.08
NECK_ABOVE_SHOULDERS = 0.04
NECK = 0.05
HEAD = 0.11
SPINE_SHARES = 0.25, 0.6  # of the way from the hips to the shoulders


class Cycle(NamedTuple):
    """The stride that both sides of one walk share, and how each sighting departs from it."""

    series: Array  # for each of PARTS, the Fourier coefficients of the left one's place
    phases: Array  # of the sightings, from a strike of the left heel
    # For each sighting, part and side, the normal equations of that departure:
    weights: Array
    pulls: Array
    likelihood: float


class Motion(NamedTuple):
    """Joints at each frame, before there is a skeleton."""

    poses: Array  # for each of PARTS and each side, on the walker's own axes
    places: Array
    headings: Array


def walk_of(seen: Sightings, times_s: Array) -> list[Joint]:
    """The walk as it happened, at these times, which are a frame apart."""
    cycle = _cycle_of(seen)
    phases = np.interp(times_s, seen.times_s, cycle.phases)
    poses = _poses(cycle, seen, phases, phases[:, None] - cycle.phases)
    places = np.column_stack([np.interp(times_s, seen.times_s, each) for each in seen.places.T])
    return _skeleton(Motion(poses, places, np.interp(times_s, seen.times_s, seen.headings)))


def loop_of(walks: Sequence[Sightings]) -> list[Joint]:
    """Their average cycle, along z. The last frame is the first again, one stride further on."""
    cycles = [_cycle_of(seen) for seen in walks]
    strides = np.array([np.ptp(cycle.phases) for cycle in cycles])
    seconds = sum(np.ptp(seen.times_s) for seen in walks)
    travel = sum(np.linalg.norm(np.diff(seen.places, axis=0), axis=1).sum() for seen in walks)
    count = round(FPS * seconds / strides.sum())
    phases = np.arange(LOOPS * count) / count - LOOPS // 2
    poses = [_mean_poses(cycle, seen, phases) for cycle, seen in zip(cycles, walks, strict=True)]
    places = np.outer(phases, Z) * travel / strides.sum()
    motion = Motion(np.average(poses, 0, strides), places, np.zeros(len(phases)))
    first = LOOPS // 2 * count
    return [joint.during(slice(first, first + count + 1)) for joint in _skeleton(motion)]


# The cycle.


def _cycle_of(seen: Sightings) -> Cycle:
    """The beat does not say which heel strikes first. Perspective does: one side is nearer."""
    fits = (_fitted(seen, seen.phases + shift) for shift in (0, 0.5))
    return max(fits, key=lambda cycle: cycle.likelihood)


def _fitted(seen: Sightings, phases: Array) -> Cycle:
    """The first rounds are blunt, so that legs which meet pass each other and do not rebound."""
    across = np.eye(3) - seen.rays[..., None] * seen.rays[..., None, :]  # drops the depth
    series = _usual_series()
    errors = np.geomspace(PARAMS.first_error, PARAMS.last_error, len(PARAMS.harmonics))
    for harmonics, error in zip(PARAMS.harmonics, errors, strict=True):
        cycle = _shared_out(seen, across, series, phases, error)
        series = _refitted(seen, cycle, harmonics)
        phases = _retimed(seen, _shared_out(seen, across, series, phases, error))
    return _from_the_strike(_shared_out(seen, across, series, phases, PARAMS.last_error))


def _usual_series() -> Array:
    series = np.zeros((len(PARTS), 2 * max(PARAMS.harmonics) + 1, 3))
    for row, part in zip(series, PARTS, strict=True):
        row[0], swing, phase = USUAL[part]
        row[1:3, 2] = swing * math.cos(math.tau * phase), swing * math.sin(math.tau * phase)
    return series


def _waves(phases: Array) -> Array:
    """For each phase and side: 1, and then each harmonic's cosine and sine."""
    harmonics = np.arange(1, max(PARAMS.harmonics) + 1)
    angles = math.tau * (phases[:, None] + (0, 0.5))[..., None] * harmonics
    pairs = np.stack([np.cos(angles), np.sin(angles)], -1).reshape(len(phases), 2, -1)
    return np.insert(pairs, 0, 1, axis=-1)


def _at(series: Array, phases: Array) -> Array:
    """Each part and side at each phase."""
    return np.asarray(_waves(phases)[:, None] @ series * MIRRORS)


def _shared_out(
    seen: Sightings, across: Array, series: Array, phases: Array, error: float
) -> Cycle:
    """Each guess is shared among the left part, the right one, and being false."""
    gaps = seen.points[:, :, None] - _at(series, phases)[:, :, :, None]
    misses = np.einsum("npgij,npsgj->npsgi", across, gaps)
    odds = np.exp((PARAMS.outlier_errors**2 - (misses**2).sum(-1) / error**2) / 2)
    totals = 1 + odds.sum(2)
    shares = odds * (seen.confidences / totals)[:, :, None]
    weights = np.einsum("npsg,npgij->npsij", shares, across)
    pulls = np.einsum("npsg,npsgi->npsi", shares, misses)
    return Cycle(series, phases, weights, pulls, float((seen.confidences * np.log(totals)).sum()))


def _priors(seen: Sightings) -> Array:
    return np.array([PARAMS.sideways_prior if seen.height_m else PARAMS.unseen_prior, 1, 1])


def _refitted(seen: Sightings, cycle: Cycle, harmonics: int) -> Array:
    """By ridge regression towards the usual walk."""
    terms = 2 * harmonics + 1
    waves = _waves(cycle.phases)[..., :terms]
    weights = cycle.weights * MIRRORS[:, None] * MIRRORS[..., None]
    normal = np.einsum("nsk,nsl,npsij->pkilj", waves, waves, weights, optimize=True)
    pulls = np.einsum("nsk,npsi->pki", waves, cycle.pulls * MIRRORS)
    orders = np.maximum((np.arange(terms) + 1) // 2, 1)
    priors = PARAMS.prior * np.outer(orders**2, _priors(seen))
    pulls += priors * (_usual_series() - cycle.series)[:, :terms]
    normal = normal.reshape(len(PARTS), 3 * terms, -1) + np.diag(priors.ravel())
    series = cycle.series.copy()
    series[:, :terms] += np.linalg.solve(normal, pulls.reshape(len(PARTS), -1, 1)).reshape(
        pulls.shape
    )
    return series


def _retimed(seen: Sightings, cycle: Cycle) -> Array:
    """One Gauss-Newton step of the phases, which neighbours in time take together."""
    later = _at(cycle.series, cycle.phases + PHASE_DELTA)
    rates = (later - _at(cycle.series, cycle.phases)) / PHASE_DELTA
    early = np.einsum("npsi,npsi->n", rates, cycle.pulls)
    sureness = np.einsum("npsi,npsij,npsj->n", rates, cycle.weights, rates)
    near = _kernel(seen.times_s[:, None] - seen.times_s, PARAMS.beat_smoothing_s)
    return np.asarray(cycle.phases + near @ early / (near @ sureness + PARAMS.prior))


def _from_the_strike(cycle: Cycle) -> Cycle:
    """With phase 0 where the left ankle is furthest ahead, so that walks can be averaged."""
    tried = np.linspace(-0.5, 0.5, 200, endpoint=False)
    strike = tried[_at(cycle.series, tried)[:, PARTS.index("ankle"), 0, 2].argmax()]
    waves = _waves(tried)[:, 0]
    series = np.linalg.pinv(waves) @ _waves(tried + strike)[:, 0] @ cycle.series
    return cycle._replace(series=series, phases=cycle.phases - strike)


def _poses(cycle: Cycle, seen: Sightings, phases: Array, gaps: Array) -> Array:
    """The cycle at these phases, moved towards the sightings whose `gaps` from them are small."""
    near = _kernel(gaps, PARAMS.detail_smoothing)
    weights = np.tensordot(near, cycle.weights, 1) + PARAMS.detail_prior * np.diag(_priors(seen))
    details = np.linalg.solve(weights, np.tensordot(near, cycle.pulls, 1)[..., None])[..., 0]
    return np.asarray(_at(cycle.series, phases) + details)


def _mean_poses(cycle: Cycle, seen: Sightings, shares: Array) -> Array:
    """At these shares of a stride's time. A limp hurries through one step, and lingers in one."""
    stride_s = np.ptp(seen.times_s) / np.ptp(cycle.phases)
    even = smoothed(seen.times_s, cycle.phases, stride_s, seen.times_s)
    wobble = np.linalg.lstsq(_waves(even)[:, 0, :3], cycle.phases - even, rcond=None)[0]
    phases = shares + (_waves(shares) - _waves(np.zeros(1)))[:, 0, :3] @ wobble
    return _poses(cycle, seen, phases, (phases[:, None] - cycle.phases + 0.5) % 1 - 0.5)


def _kernel(gaps: Array, width: float) -> Array:
    return np.asarray(np.exp(-((gaps / width) ** 2) / 2))


# The feet.


class Foot(NamedTuple):
    """One foot at each frame, on the floor's axes."""

    ankles: Array
    turns: Array
    toe_turns: Array
    is_planted: Array


def _planted(ankles: Array, soles: Array, motion: Motion) -> Foot:
    """A foot that does not slide. `soles` are from heel to toe, on the walker's axes."""
    pace = np.linalg.norm(np.gradient(motion.places, axis=0), axis=1)
    speeds = np.linalg.norm(np.gradient(ankles, axis=0), axis=1) / pace
    stillest = speeds <= np.quantile(speeds, PARAMS.flat_share)
    pitches = np.unwrap(np.arctan2(-soles[:, 1], soles[:, 2]))  # toes down
    pitches -= np.median(pitches[stillest])
    flat = math.radians(PARAMS.flat_degrees)
    pitches -= np.clip(pitches, -flat, flat) * _kernel(pitches, math.radians(PARAMS.steep_degrees))
    yaws = motion.headings + np.median(np.arctan2(soles[stillest, 0], soles[stillest, 2]))

    # With its roll taken off, a foot on the floor stays at one footprint.
    prints = ankles - _turned(turns(1, yaws), _rolled(pitches))
    slips = np.linalg.norm(np.gradient(prints, axis=0), axis=1) / pace
    stances = _stances(slips < PARAMS.max_planted_speed)
    for stance in stances:
        pitches[stance] = _heel_to_toe(pitches[stance])
    held, is_planted = _held(np.column_stack([prints, yaws]), stances)
    prints, headed = held[:, :3], turns(1, held[:, 3])
    prints[:, 1] = np.maximum(prints[:, 1], 0)

    # Toes lie on the floor until the ball has left it, and straighten over twice their length.
    toe_pitches = np.minimum(pitches, np.arcsin(np.minimum(prints[:, 1] / TOES / 2, 1)))
    ankles = prints + _turned(headed, _rolled(pitches))
    return Foot(ankles, headed @ turns(0, pitches), headed @ turns(0, toe_pitches), is_planted)


def _rolled(pitches: Array) -> Array:
    """Where the ankle is from its footprint, as the foot rocks on its heel or on its ball."""
    pivots = np.where(pitches[:, None] > 0, BALL, HEEL)
    return np.asarray(pivots + _turned(turns(0, pitches), ANKLE - pivots))


def _heel_to_toe(pitches: Array) -> Array:
    """The pitches of one stance, without flapping: the toes come down, and then the heel rises."""
    landing = np.maximum(1 - np.arange(len(pitches)) / FPS / PARAMS.max_landing_s, 0)
    toes_up = np.maximum.accumulate(np.clip(pitches, min(pitches[0], 0) * landing, 0))
    heel_up = np.minimum.accumulate(np.maximum(pitches, 0)[::-1])[::-1]
    return np.asarray(toes_up + heel_up)


def _held(free: Array, stances: list[Array]) -> tuple[Array, Array]:
    """Each frame's x, y, z and yaw, fixed on the floor in each stance; and which are in one."""
    frames = np.arange(len(free))
    if not stances:
        return free, np.zeros(len(free), bool)
    planted = np.concatenate(stances)
    shifts = np.vstack([np.median(free[each], 0) * (1, 0, 1, 1) - free[each] for each in stances])
    faded = [np.interp(frames, planted, each) for each in shifts.T]  # from one stance to the next
    return free + np.transpose(faded), np.isin(frames, planted)


def _stances(flags: Array) -> list[Array]:
    """The frames of each stance, through any flicker."""
    least = round(PARAMS.min_planted_s * FPS)
    frames = np.flatnonzero(flags)
    runs = np.split(frames, np.flatnonzero(np.diff(frames) > 2 * least) + 1)
    return [np.arange(run[0], run[-1] + 1) for run in runs if len(run) >= least]


def _turned(rotations: Array, vectors: Array) -> Array:
    return np.asarray((rotations @ vectors[..., None])[..., 0])


# The skeleton.


def _skeleton(motion: Motion) -> list[Joint]:
    """Every joint, each after its parent. At rest it stands in a T, facing along z."""
    own = dict(zip(PARTS, motion.poses.transpose(1, 2, 0, 3), strict=True))  # by side and frame
    facing = turns(1, motion.headings)
    at = {part: motion.places + _turned(facing, points) for part, points in own.items()}
    lefts = facing[..., 0]
    sockets = _length(at["hip"][0], at["hip"][1], 2 * USUAL["hip"][0][0]) / 2 * X * MIRRORS
    # Clothes hide the hips, and models put them too low. A thigh is as long as its shin.
    bone = _length(at["knee"], at["heel"], SHIN + ANKLE_OVER_HEEL) - ANKLE_OVER_HEEL
    at["hip"] = at["hip"] + (bone - _length(at["hip"], at["knee"])) * Y
    feet = [_planted(at["ankle"][n], own["toe"][n] - own["heel"][n], motion) for n in (0, 1)]
    hips = at["hip"].mean(0) + _turned(facing, sockets[:, None])
    seen_legs = unit(at["hip"] - at["knee"]) + unit(at["knee"] - at["ankle"])
    hips += _shifts(hips, bone * np.linalg.norm(seen_legs, axis=-1), feet, bone)
    joints = [Joint("Hips", None, np.zeros(3), facing, hips.mean(0))]
    joints += _trunk(hips.mean(0), at, lefts)
    for n, side in enumerate(SIDES):
        thighs, shins = _leg(hips[n], feet[n].ankles, lefts, bone)
        joints += [
            Joint(f"{side}UpLeg", "Hips", sockets[n], thighs),
            Joint(f"{side}Leg", f"{side}UpLeg", -bone * Y, shins),
            Joint(f"{side}Foot", f"{side}Leg", -bone * Y, feet[n].turns),
            Joint(f"{side}ToeBase", f"{side}Foot", BALL - ANKLE, feet[n].toe_turns, tip=TOES * Z),
        ]
    return joints


def _length(starts: Array, ends: Array, usual: float | None = None) -> float:
    """Of a bone: one for all frames and both sides, and not far from any `usual` one."""
    length = float(np.median(np.linalg.norm(ends - starts, axis=-1)))
    limit = PARAMS.max_bone_deviation
    return usual * min(max(length / usual, 1 - limit), 1 + limit) if usual else length


def _frame(up: Array, across: Array) -> Array:
    """The rotations that take y to `up`, and x as near to `across` as that allows."""
    up, ahead = unit(up), unit(np.cross(across, up))
    return np.stack([np.cross(up, ahead), up, ahead], -1)


def _shifts(hips: Array, spans: Array, feet: list[Foot], bone: float) -> Array:
    """How to move the hips, so that each leg has its span if it can, and always reaches its foot.

    Near full stretch, a centimetre of span bends a knee by fifteen degrees.
    """
    ankles = np.array([foot.ankles for foot in feet])
    loads = np.where([foot.is_planted for foot in feet], 1, PARAMS.swing_load)
    frames = np.arange(hips.shape[1])
    near = _kernel(frames[:, None] - frames, PARAMS.hips_smoothing_s * FPS)
    along = unit(hips - ankles)
    short = spans - np.linalg.norm(hips - ankles, axis=-1)
    normal = np.einsum("tf,sf,sfi,sfj->tij", near, loads, along, along)
    pulls = np.einsum("tf,sf,sfi->ti", near, loads * short, along)
    shifts = np.linalg.solve(normal + np.diag(PARAMS.hips_priors), pulls[..., None])[..., 0]

    legs = hips + shifts - ankles
    reach = 2 * bone * PARAMS.max_reach
    highest = np.sqrt(np.maximum(reach**2 - legs[..., 0] ** 2 - legs[..., 2] ** 2, 0))
    excess = np.maximum(legs[..., 1] - highest, 0).max(0)
    return np.asarray(shifts - np.outer((near * excess).max(1), Y))


def _leg(hips: Array, ankles: Array, lefts: Array, bone: float) -> list[Array]:
    """The turns of the thigh and the shin, with the knee a hinge that bends forwards."""
    bends = np.arccos(np.minimum(np.linalg.norm(hips - ankles, axis=1) / 2 / bone, 1))
    straight = _frame(hips - ankles, lefts)
    return [straight @ turns(0, -bends), straight @ turns(0, bends)]


def _trunk(hips: Array, at: dict[str, Array], lefts: Array) -> list[Joint]:
    """The spine, the head and the arms."""
    shoulders = at["shoulder"].mean(0)
    back = _length(hips, shoulders)
    waist = _frame(shoulders - hips, lefts)
    chest = _frame(shoulders - hips, at["shoulder"][0] - at["shoulder"][1])
    nose = at["nose"].mean(0) - shoulders
    usual = np.subtract(USUAL["nose"][0], USUAL["shoulder"][0])
    head = _frame(nose, lefts) @ turns(0, np.array(-math.atan2(usual[2], usual[1])))
    low, high = back * np.array(SPINE_SHARES)
    joints = [
        Joint("Spine", "Hips", low * Y, waist),
        Joint("Spine1", "Spine", (high - low) * Y, chest),
        Joint("Neck", "Spine1", (back - high + NECK_ABOVE_SHOULDERS) * Y, head),
        Joint("Head", "Neck", NECK * Y, head, tip=HEAD * Y),
    ]
    collar = _length(at["shoulder"][0], at["shoulder"][1], 2 * USUAL["shoulder"][0][0]) / 4
    upper = _length(at["shoulder"], at["elbow"], UPPER_ARM)
    lower = _length(at["elbow"], at["wrist"], FOREARM)
    for n, side in enumerate(SIDES):
        out = X * MIRRORS[n]
        lowered = turns(2, np.array(-out[0] * math.pi / 2))
        arm = _frame(at["shoulder"][n] - at["elbow"][n], lefts) @ lowered
        forearm = _frame(at["elbow"][n] - at["wrist"][n], lefts) @ lowered
        joints += [
            Joint(f"{side}Shoulder", "Spine1", collar * out + (back - high) * Y, chest),
            Joint(f"{side}Arm", f"{side}Shoulder", collar * out, arm),
            Joint(f"{side}ForeArm", f"{side}Arm", upper * out, forearm),
            Joint(f"{side}Hand", f"{side}ForeArm", lower * out, forearm, tip=HAND * out),
        ]
    return joints
