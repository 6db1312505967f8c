"""A dressed figure in motion."""

from dataclasses import dataclass, replace

import numpy as np

from gaitwatch.types import Array
from gaitwatch_lab.modelling import motion, wardrobe
from gaitwatch_lab.modelling.builds import Build
from gaitwatch_lab.modelling.motion import FORWARDS, LEFT, LIMBS, UP, Motion, basis, pitched
from gaitwatch_lab.modelling.params import Manners, Realism
from gaitwatch_lab.modelling.wardrobe import CHEST, MIRROR, PELVIS, RIGHT, Figure

# Where a busy left arm is held: the upper arm, the forearm, and the share of its swing that stays.
HELD = {
    "phoning": ((0.55, -0.8, 0.25), (-0.2, 0.95, -0.2), 0.05),
    "texting": ((0.02, -1, 0.1), (0.9, 0.25, -0.35), 0.05),
    "pocketed": ((-0.3, -0.93, 0.22), (0.55, -0.8, -0.25), 0.15),
    "carrying": ((0, -1, 0.17), (0.1, -1, 0.1), 0.4),
}
HELD_SPREAD = 0.08
LOOKING_DOWN = 0.35
CADENCE_SHARE = 0.5  # of a change of speed; the rest is in the stride's length
STRIDE_PER_REACH = 1.75  # of the distance that one ankle swings through
TOES = 0.012  # they bend, so the tip of a stiff foot may sink this far


@dataclass(frozen=True)
class Gait:
    """A stride, and how long it takes."""

    stride: Array
    stride_s: float

    @classmethod
    def of_person(
        cls,
        recorded: Motion,
        build: Build,
        random: np.random.Generator,
        realism: Realism,
        manners: Manners,
    ) -> "Gait":
        """Someone's usual one."""
        spread = np.exp(realism.spreads[1])

        def own(deviation: float) -> float:
            return float(spread * random.normal(0, deviation))

        stride = recorded.style(random, spread, manners.asymmetry)
        # Markers sit differently on each back, and the build has a posture of its own.
        for channel in (motion.TRUNK, motion.HEAD):
            stride[0, channel] = UP + (stride[0, channel] - recorded.mean[0, channel]) / 2
        leg_swing, arm_swing = realism.swings
        stride[1:, motion.ARMS] *= np.exp(arm_swing + own(manners.arm_swing_spread))
        stride[1:, motion.LEGS] *= np.exp(leg_swing + own(manners.leg_swing_spread))
        stride[0, motion.FEET, 2] += own(manners.toe_out_spread) * np.array([1, -1])
        stride += _correction(realism)
        stoop, nod = realism.posture
        stoop += own(manners.stoop_spread)
        log_pace = own(manners.pace_spread)
        if build.is_old:
            frailty = random.uniform()
            stoop += frailty * manners.old_stoop
            log_pace += frailty * manners.old_log_pace
        turns = np.zeros(len(motion.CHANNELS))
        turns[motion.TRUNK] = -stoop
        turns[motion.HEAD] = -stoop - nod - own(manners.head_spread)
        turns[:PELVIS] = 2 * realism.limbs_forwards
        return cls(pitched(stride, turns), manners.stride_s).faster(recorded, log_pace)

    def faster(self, recorded: Motion, log_speed: float) -> "Gait":
        """As people change when they speed up."""
        stride_s = self.stride_s * np.exp(-CADENCE_SHARE * log_speed)
        return Gait(self.stride + log_speed * recorded.by_log_speed, stride_s)

    def in_one_pass(
        self,
        recorded: Motion,
        figure: Figure,
        random: np.random.Generator,
        realism: Realism,
        manners: Manners,
    ) -> "Gait":
        """No two passes are alike, and what is carried changes the arms."""
        spread = np.exp(realism.spreads[2])
        quirks = recorded.strides[random.integers(len(recorded.strides))]
        stride = self.stride + spread * manners.stride_share * quirks
        stride[1:, motion.ARMS] *= np.exp(spread * random.normal(0, manners.pass_arm_swing_spread))
        stride[1:, motion.LEGS] *= np.exp(random.normal(0, manners.pass_leg_swing_spread))
        turns = np.zeros(len(motion.CHANNELS))
        turns[motion.HEAD] = spread * random.normal(0, manners.pass_head_spread)
        turns[motion.FEET] = -figure.heel
        if "texting" in figure.arms:
            turns[motion.HEAD] -= LOOKING_DOWN
        for side, arm in enumerate(figure.arms):
            if arm in HELD:
                *held, swing = HELD[arm]
                channels = [motion.UPPER_ARMS[side], motion.FOREARMS[side]]
                stride[0, channels] = random.normal(held, HELD_SPREAD) * (MIRROR if side else 1)
                stride[1:, channels] *= swing
        log_speed = random.normal(0, random.choice(manners.pace_changes))
        return replace(self, stride=pitched(stride, turns)).faster(recorded, log_speed)


def _correction(realism: Realism) -> Array:
    """What to add to a stride. The recorded ones were all put on one skeleton, which bends them."""
    left = np.zeros((1 + 2 * motion.HARMONICS, len(motion.CHANNELS), 3))
    left[0, :RIGHT] = np.outer(realism.limbs_outwards, LEFT)
    swings = np.array([UP if limb == "foot" else FORWARDS for limb in LIMBS])
    terms = [1, 2, motion.HARMONICS + 1, motion.HARMONICS + 2]
    left[terms, :RIGHT] = np.reshape(realism.limb_waves, (RIGHT, -1)).T[..., None] * swings
    return np.asarray(left + motion.mirrored(left))


def posed(build: Build, figure: Figure, gait: Gait, phases: Array) -> Array:
    """The figure's points at each phase, as it walks along x on the ground y = 0."""
    channels = np.tensordot(basis(phases), gait.stride, 1)
    turns = _turns(channels)
    origins = np.zeros((*turns.shape[:2], 3))
    origins[:, wardrobe.HEAD] = turns[:, CHEST] @ build.joints["head"]
    for side, sign in ((0, 1), (RIGHT, MIRROR)):
        bearers = PELVIS, side, side + 1, CHEST, side + 3
        for bone, (name, bearer) in enumerate(zip(LIMBS, bearers, strict=True), side):
            origins[:, bone] = origins[:, bearer] + turns[:, bearer] @ (build.joints[name] * sign)
    points = np.einsum("tnij,nj->tni", turns[:, figure.bones], figure.points)
    points += origins[:, figure.bones]

    swing = origins[:, wardrobe.FOOT, 0] - origins[:, RIGHT + wardrobe.FOOT, 0]
    stride_length = STRIDE_PER_REACH * np.sqrt(2 * np.mean(swing**2))
    is_foot = np.isin(figure.bones, motion.FEET)
    ground = points[:, is_foot, 1].min(1) + TOES / 2
    points += (np.outer(phases * stride_length, FORWARDS) - np.outer(ground, UP))[:, None]
    points += channels[:, None, motion.SWAY]
    points[..., 1] = np.maximum(points[..., 1], 0)
    return np.asarray(points)


def _turns(channels: Array) -> Array:
    """Each bone's rotation, by phase."""
    limbs = channels[:, :PELVIS]
    trunk, shoulders = channels[:, motion.TRUNK], channels[:, motion.SHOULDERS]
    ups = np.concatenate([-limbs, np.stack([trunk, trunk, channels[:, motion.HEAD]], 1)], 1)
    lefts = np.broadcast_to(LEFT, ups.shape).copy()
    lefts[:, PELVIS] = channels[:, motion.HIPS]
    lefts[:, CHEST] = shoulders
    toes = limbs[:, motion.FEET]
    ups[:, motion.FEET] = np.cross(LEFT, toes)
    lefts[:, motion.FEET] = np.cross(toes, ups[:, motion.FEET])
    ups /= np.linalg.norm(ups, axis=-1, keepdims=True)
    forwards = np.cross(ups, lefts)
    forwards /= np.linalg.norm(forwards, axis=-1, keepdims=True)
    return np.stack([forwards, ups, np.cross(forwards, ups)], -1)
