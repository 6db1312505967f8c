"""Which pixels differ from the empty scene. Works on a small copy of each frame."""

from typing import Literal, Protocol

import cv2
import numpy as np
from pydantic import Field

from gaitwatch.system.settings import Settings
from gaitwatch.types import Array, Box

FOREGROUND, SHADOW = 255, 80

LEARN_EVERY_S = 0.2
MEDIAN_LEVELS_PER_S = 15
MIXTURE_MEMORY_S = 40
SHADOW_DARKEST = 0.6  # of the lit brightness
SHADOW_TINT = 0.12
BLACK = 6  # a mean level under this shows nothing
NEW_SCENE_SHARE = 0.35
MAX_GAIN = 1.4
SOFT_EDGE = 0.45  # of a change's full depth, the most that a pool of light gains in three pixels


class BackgroundSettings(Settings):
    method: Literal["median", "mog2"] = "median"
    size: int = Field(default=320, ge=80, le=1920)
    min_contrast: int = Field(default=16, ge=1, le=255)


class Subtractor(Protocol):
    def differs(self, image: Array, scene: Array) -> Array: ...

    def learn(self, image: Array, scene: Array, elapsed_s: float) -> None: ...

    def replace(self, scene: Array) -> None:
        """Parts of the scene have been redrawn."""


def _largest_channel(image: Array) -> Array:
    blue, green, red = cv2.split(image)
    return cv2.max(cv2.max(blue, green), red)


class RunningMedian:
    """Distance from the median picture, against a running median of each pixel's own noise."""

    def __init__(self, scene: Array, min_contrast: int) -> None:
        self.min_contrast = min_contrast
        self.noise = np.zeros(scene.shape[:2], np.float32)
        self.threshold: Array = np.full(scene.shape[:2], min_contrast, np.uint8)

    def differs(self, image: Array, scene: Array) -> Array:
        return cv2.compare(_largest_channel(cv2.absdiff(image, scene)), self.threshold, cv2.CMP_GT)

    def learn(self, image: Array, scene: Array, elapsed_s: float) -> None:
        self.noise += np.sign(
            _largest_channel(cv2.absdiff(image, scene)) - self.noise
        ) * np.float32(2 * elapsed_s)
        self.threshold = np.clip(3 * self.noise, self.min_contrast, 255).astype(np.uint8)

    def replace(self, scene: Array) -> None:
        pass


class GaussianMixture:
    """Several Gaussians a pixel (Zivkovic's MOG2), for scenes with moving leaves or water."""

    def __init__(self, scene: Array, min_contrast: int) -> None:
        self.mixture = cv2.createBackgroundSubtractorMOG2(varThreshold=25, detectShadows=False)
        variance = 3 * min_contrast**2 / 25
        self.mixture.setVarMin(variance)
        self.mixture.setVarInit(variance)
        self.mixture.setVarMax(8 * variance)
        self.mixture.apply(scene, learningRate=1)

    def differs(self, image: Array, scene: Array) -> Array:
        return self.mixture.apply(image, learningRate=0)

    def learn(self, image: Array, scene: Array, elapsed_s: float) -> None:
        self.mixture.apply(image, learningRate=elapsed_s / MIXTURE_MEMORY_S)

    def replace(self, scene: Array) -> None:
        self.mixture.apply(scene, learningRate=0.5)


class Background:
    """Keeps a median picture of the scene under either method: exposure, shadows and ghosts are judged against it."""

    def __init__(self, settings: BackgroundSettings, image: Array, time_s: float) -> None:
        self._settings = settings
        self._restart(cv2.blur(image, (3, 3)), time_s)

    def _restart(self, scene: Array, time_s: float) -> None:
        self.image: Array = scene  # the latest frame, at the scene's exposure
        self.scene: Array = scene.copy()
        self._latest_gain = 1.0
        self.started_s = self._learnt_s = time_s
        self._guessed: Array = np.zeros(scene.shape[:2], np.uint8)
        method = RunningMedian if self._settings.method == "median" else GaussianMixture
        self._subtractor: Subtractor = method(self.scene, self._settings.min_contrast)

    def subtract(self, image: Array, time_s: float, people: Array) -> Array:
        """FOREGROUND, SHADOW or 0 for each pixel. `people` marks where they are; it is not learnt."""
        image = cv2.blur(image, (3, 3))
        nothing = np.zeros(image.shape[:2], np.uint8)
        if sum(cv2.mean(image[::8])) < 3 * BLACK:
            return nothing
        gain = self._gain(image, people)
        if not 1 / MAX_GAIN < gain < MAX_GAIN:
            self._rescale(gain)
            gain = 1
        self.image, self._latest_gain = cv2.convertScaleAbs(image, alpha=gain), gain
        changed = self._subtractor.differs(self.image, self.scene)
        if cv2.countNonZero(cv2.subtract(changed, people)) > NEW_SCENE_SHARE * changed.size:
            self._restart(image, time_s)
            return nothing
        if time_s - self._learnt_s >= LEARN_EVERY_S:
            self._learn(people, min(time_s - self._learnt_s, 1))
            self._learnt_s = time_s
        return self._mark_shadows(cv2.medianBlur(changed, 3))

    def as_exposed(self) -> Array:
        """The scene, as bright as the camera now shows it."""
        return cv2.convertScaleAbs(self.scene, alpha=1 / self._latest_gain)

    def paint_out(self, person: Array) -> None:
        """Someone stood here when the scene was first seen. Guess what is behind them until they move."""
        hole = cv2.dilate(person, np.ones((5, 5), np.uint8))
        self.scene = cv2.inpaint(self.scene, hole, 3, cv2.INPAINT_TELEA)
        self._guessed |= hole
        self._subtractor.replace(self.scene)

    def absorb_if_ghost(self, region: tuple[slice, slice], blob: Array) -> bool:
        """A blob whose outline is in the scene and not in the frame is where something used to be."""
        kernel = np.ones((3, 3), np.uint8)
        outline = cv2.morphologyEx(blob, cv2.MORPH_GRADIENT, kernel)
        now, before = (
            sum(cv2.mean(cv2.morphologyEx(picture[region], cv2.MORPH_GRADIENT, kernel), outline))
            for picture in (self.image, self.scene)
        )
        if before <= 1.8 * now:
            return False
        np.copyto(
            self.scene[region], self.image[region], where=cv2.dilate(blob, kernel)[..., None] > 0
        )
        self._subtractor.replace(self.scene)
        return True

    def is_light(self, box: Box) -> bool:
        """A pool of light or shade fades in, where a thing has an edge."""
        region = box.padded(2, 2).region()
        change = _largest_channel(cv2.absdiff(self.image[region], self.scene[region]))
        steepness = cv2.morphologyEx(change, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        return bool(np.percentile(steepness, 95) < SOFT_EDGE * np.percentile(change, 95))

    def _gain(self, image: Array, people: Array) -> float:
        free = people[::8, ::8] == 0
        if not free.any():
            return 1
        ratios = np.sort((self.scene[::8, ::8, 1][free] + 1.0) / (image[::8, ::8, 1][free] + 1.0))
        return float(ratios[len(ratios) // 2])

    def _rescale(self, gain: float) -> None:
        started_s = self.started_s
        self._restart(cv2.convertScaleAbs(self.scene, alpha=1 / gain), self._learnt_s)
        self.started_s = started_s

    def _learn(self, people: Array, elapsed_s: float) -> None:
        if cv2.countNonZero(revealed := cv2.subtract(self._guessed, people)):
            cv2.copyTo(self.image, revealed, self.scene)
            self._guessed &= people
            self._subtractor.replace(self.scene)
        empty = cv2.copyTo(self.scene, people, self.image.copy())
        self._subtractor.learn(empty, self.scene, elapsed_s)
        step = np.full_like(empty, round(MEDIAN_LEVELS_PER_S * elapsed_s))
        self.scene = cv2.min(
            cv2.max(empty, cv2.subtract(self.scene, step)), cv2.add(self.scene, step)
        )

    def _mark_shadows(self, changed: Array) -> Array:
        """A shadow dims every channel alike. So do grey clothes, which is why it is marked and not removed."""
        if not cv2.countNonZero(changed):
            return changed
        where = np.flatnonzero(changed > 0)
        blue, green, red = np.divide(
            *(
                each.reshape(-1, 3).take(where, 0) + np.float32(1)
                for each in (self.image, self.scene)
            )
        ).T
        dimmed = (green > SHADOW_DARKEST) & (green < 1)
        changed.flat[
            where[dimmed & (abs(blue - green) < SHADOW_TINT) & (abs(red - green) < SHADOW_TINT)]
        ] = SHADOW
        return changed
