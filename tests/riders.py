"""People who get along on wheels, or behind them. Each is a `figure` for a Scene."""

import cmath
import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from gaitwatch.synthetic.figure import Figure

METAL, RUBBER = (120, 60, 30), (30, 30, 30)


def at_speed(walker, metres_a_second):
    return replace(walker, stride=metres_a_second * 120 / walker.cadence / walker.height_m)


def bend(start, end, length, sign):
    """The knee or elbow between two bones of this length."""
    half = (end - start) / 2
    return (
        start + half + sign * 1j * half / abs(half) * math.sqrt(max(length**2 - abs(half) ** 2, 0))
    )


def wheel(hub, radius, left=0):
    rim = hub + radius * np.exp(1j * np.linspace(0, math.tau, 17))
    return [(start, end, left, 0.012, RUBBER) for start, end in pairwise(rim)]


def tubes(*points, left=0):
    return [(start, end, left, 0.01, METAL) for start, end in pairwise(points)]


class Equipped(Figure):
    """Places are complex numbers, ahead + i up, in body heights from the floor beneath the walk."""

    def rods(self):
        """Each is a start, an end, how far it lies to the left, a radius and a colour."""

    def point(self, time_s, place, left=0):
        height = self.walk.walker.height_m
        moment = np.array(time_s)
        forward = cmath.rect(height, float(self.walk.heading(moment)))
        floor = complex(self.walk.position(moment)) + forward * complex(place.real, left)
        return floor, height * place.imag

    def arm(self, shoulder, wrist):
        elbow = bend(shoulder, wrist, 0.155, -1)
        return {
            "elbow": elbow,
            "wrist": wrist,
            "hand": wrist + 0.04,
            "sleeve": shoulder + 0.6 * (elbow - shoulder),
        }

    def seated(self, time_s, seat, lean, wrist, ankles):
        walker = self.walk.walker
        spine = cmath.rect(1 - walker.leg - walker.head - 0.034, math.radians(90 - lean))
        trunk = {
            "pelvis": seat,
            "belly": seat + 0.33 * spine,
            "chest": seat + 0.7 * spine,
            "neck": seat + spine,
        }
        trunk["head"] = seat + spine + 0.03 + 0.095j
        found = {name: self.point(time_s, place) for name, place in trunk.items()}
        for side, sign, ankle in zip(("left", "right"), (1, -1), ankles, strict=True):
            shoulder, knee = seat + 0.87 * spine, bend(seat, ankle, (walker.leg - 0.043) / 2, 1)
            leg = {
                "hip": seat,
                "thigh": seat + 0.4 * (knee - seat),
                "knee": knee,
                "calf": knee + 0.3 * (ankle - knee),
            }
            leg |= {"ankle": ankle, "heel": ankle - 0.018 - 0.025j, "ball": ankle + 0.07 - 0.03j}
            leg["toe"] = ankle + 0.1 - 0.03j
            for limb, left in (
                ({"shoulder": shoulder, **self.arm(shoulder, wrist)}, 0.105),
                (leg, 0.06),
            ):
                found |= {
                    f"{side}_{name}": self.point(time_s, place, sign * left)
                    for name, place in limb.items()
                }
        return {name: found[name] for name in super().skeleton(time_s)}

    def pose(self, time_s, with_shadow=False):
        body, rods = super().pose(time_s, with_shadow), self.rods()
        (origin, _), (ahead, _) = self.point(time_s, 0j), self.point(time_s, 1 + 0j)
        places, lefts = np.array([rod[:2] for rod in rods]), np.array([rod[2:3] for rod in rods])
        floor = origin + (ahead - origin) * (places.real + 1j * lefts)
        height = self.walk.walker.height_m
        radii = height * np.array([[rod[3]] * 2 for rod in rods])
        outlines = self._hulls(
            np.stack([floor.real, height * places.imag, floor.imag], -1), radii, radii
        )
        colours = np.array([rod[4] for rod in rods])
        near = floor.imag.mean(1) < body.z - 0.1
        return body._replace(
            outlines=np.concatenate([outlines[~near], body.outlines, outlines[near]]),
            colours=np.concatenate([colours[~near], body.colours, colours[near]]),
        )


class Cyclist(Equipped):
    lean, turns_a_second = 28, 1.0

    def skeleton(self, time_s):
        crank = cmath.rect(0.095, -math.tau * self.turns_a_second * time_s)
        return self.seated(
            time_s,
            -0.12 + 0.57j,
            self.lean,
            0.21 + 0.62j,
            [0.21j - 0.03 + n * crank for n in (1, -1)],
        )

    def rods(self):
        rear, front = -0.26 + 0.2j, 0.36 + 0.2j
        crank = 0.17j
        saddle = -0.12 + 0.5j
        stem = 0.26 + 0.5j
        frame = tubes(crank, rear, saddle, crank, stem, saddle) + tubes(front, stem, 0.24 + 0.62j)
        return wheel(rear, 0.19) + wheel(front, 0.19) + frame


class UprightCyclist(Cyclist):
    lean, turns_a_second = 10, 0.8


class WheelchairUser(Equipped):
    def skeleton(self, time_s):
        push = cmath.rect(0.17, math.pi / 2 + 0.5 * math.sin(math.tau * time_s))
        return self.seated(time_s, -0.08 + 0.33j, 6, -0.08 + 0.2j + push, [0.2 + 0.1j] * 2)

    def rods(self):
        frame = -0.22 + 0.53j, -0.16 + 0.53j, -0.15 + 0.27j, 0.13 + 0.27j, 0.2 + 0.05j, 0.3 + 0.05j
        return [
            rod
            for left in (0.16, -0.16)
            for rod in wheel(-0.1 + 0.18j, 0.17, left)
            + wheel(0.15 + 0.04j, 0.03, left)
            + tubes(*frame, left=left)
        ]


class TrolleyPusher(Equipped):
    reach = 0.25

    def skeleton(self, time_s):
        found = super().skeleton(time_s)
        for side, sign in (("left", 1), ("right", -1)):
            arm = self.arm(
                0.02 + 1j * found[f"{side}_shoulder"][1] / self.walk.walker.height_m,
                self.reach + 0.6j,
            )
            found |= {
                f"{side}_{name}": self.point(time_s, place, sign * 0.11)
                for name, place in arm.items()
            }
        return found

    def rods(self):
        near, far = self.reach + 0.1, self.reach + 0.55
        rods = []
        for left in (0.14, -0.14):
            rods += tubes(
                self.reach + 0.04 + 0.6j, near + 0.54j, near + 0.08j, far + 0.08j, left=left
            )
            rods += wheel(near + 0.04j, 0.03, left) + wheel(far + 0.04j, 0.03, left)
            for up in np.linspace(0.3, 0.54, 5):
                rods += tubes(near + 1j * up, far + 1j * up, left=left)
            for ahead in np.linspace(near, far, 7):
                rods += tubes(ahead + 0.3j, ahead + 0.54j, left=left)
        return [*rods, (near + 0.12 + 0.4j, far - 0.12 + 0.4j, 0, 0.1, (70, 120, 160))]


class Texter(Equipped):
    """Walks with both hands before the chest, which is no reason to refuse them."""

    def skeleton(self, time_s):
        found = super().skeleton(time_s)
        for side, sign in (("left", 1), ("right", -1)):
            up = 1j * found[f"{side}_shoulder"][1] / self.walk.walker.height_m
            arm = self.arm(0.01 + up, up + 0.17 - 0.11j)
            found |= {
                f"{side}_{name}": self.point(time_s, place, sign * 0.1)
                for name, place in arm.items()
            }
        return found

    def rods(self):
        return [(0.21 + 0.71j, 0.24 + 0.74j, 0, 0.008, RUBBER)]
