"""Background subtraction: which pixels of a small frame differ from the empty scene."""

from typing import Literal, Protocol

import cv2
import numpy as np
from pydantic import Field

from gaitwatch.foreground.light import denoised, dimming
from gaitwatch.foreground.params import BackgroundParams
from gaitwatch.system.settings import Settings
from gaitwatch.types import Array, Box

PARAMS = BackgroundParams()
FOREGROUND = 255
SHADOW = 80
OUTLINE_PX = 2  # around a blob, so that a 3×3 gradient sees its whole outline
DUSK_BLUR_PX = 1.3
SPARSE = slice(None, None, 8)  # rows or columns enough to judge the exposure by
_3X3 = np.ones((3, 3), np.uint8)


class BackgroundSettings(Settings):
    """The user's `[background]` table."""

    method: Literal["median", "mog2"] = "median"
    size: int = Field(default=320, ge=80, le=1920)
    min_contrast: int = Field(default=16, ge=1, le=255)


class Subtractor(Protocol):
    """A model of how each pixel of the empty scene varies."""

    def differs(self, image: Array, scene: Array, contrast: float) -> Array:
        """A mask of the pixels that the model does not explain, by at least `contrast`."""

    def learn(self, image: Array, scene: Array, elapsed_s: float) -> None:
        """Adapts to an image with no one in it."""

    def replace(self, scene: Array) -> None:
        """Adapts to a scene of which parts have been redrawn."""


class RunningMedian:
    """Sigma-delta: distance from the median picture, against each pixel's median noise."""

    def __init__(self, scene: Array) -> None:
        self._noise = np.zeros(scene.shape[:2], np.float32)
        self._threshold: Array = np.zeros(scene.shape[:2], np.uint8)

    def differs(self, image: Array, scene: Array, contrast: float) -> Array:
        threshold = cv2.max(self._threshold, round(contrast))
        return cv2.compare(_distance(image, scene), threshold, cv2.CMP_GT)

    def learn(self, image: Array, scene: Array, elapsed_s: float) -> None:
        step = np.float32(PARAMS.noise_levels_per_s * elapsed_s)
        self._noise += np.sign(_distance(image, scene) - self._noise) * step
        self._threshold = cv2.convertScaleAbs(self._noise, alpha=PARAMS.noise_factor)

    def replace(self, scene: Array) -> None:
        pass


class GaussianMixture:
    """Several Gaussians a pixel (Zivkovic's MOG2), for scenes with moving leaves or water."""

    def __init__(self, scene: Array) -> None:
        self._mixture = cv2.createBackgroundSubtractorMOG2(
            varThreshold=PARAMS.mixture_threshold, detectShadows=False
        )
        self._first: Array | None = scene

    def differs(self, image: Array, scene: Array, contrast: float) -> Array:
        # At this variance, `contrast` in all three channels just reaches the threshold.
        variance = 3 * contrast**2 / PARAMS.mixture_threshold
        self._mixture.setVarMin(variance)
        self._mixture.setVarInit(variance)
        self._mixture.setVarMax(PARAMS.mixture_variance_ratio * variance)
        if self._first is not None:
            self._mixture.apply(self._first, learningRate=1)
            self._first = None
        return self._mixture.apply(image, learningRate=0)

    def learn(self, image: Array, scene: Array, elapsed_s: float) -> None:
        self._mixture.apply(image, learningRate=elapsed_s / PARAMS.mixture_memory_s)

    def replace(self, scene: Array) -> None:
        self._mixture.apply(scene, learningRate=PARAMS.mixture_redraw_rate)


class Background:
    """Learns the empty scene, and subtracts it.

    Under either method it keeps an approximate median picture, against which exposure, shadows
    and ghosts are judged.
    """

    scene: Array
    image: Array  # the latest frame, at the scene's exposure
    contrast: float  # the least change that counts, in this light and this noise

    def __init__(self, settings: BackgroundSettings, image: Array, time_s: float) -> None:
        self._settings = settings
        self.started_s = time_s
        self._learnt_s = time_s
        self._is_dusk = dimming(image) < PARAMS.dusk_dimming
        self._reset(self._smoothed(image))

    def subtract(self, image: Array, time_s: float, people: Array) -> Array:
        """FOREGROUND, SHADOW or 0 for each pixel. What the mask `people` covers is not learnt."""
        nothing = np.zeros(image.shape[:2], np.uint8)
        if sum(cv2.mean(image[SPARSE])) < 3 * PARAMS.black_level:
            return nothing
        if not cv2.countNonZero(people):
            self._follow_dusk(image)
        image = self._smoothed(image)
        self._match_exposure(image, people)
        self._match_contrast()
        changed = self._subtractor.differs(self.image, self.scene, self.contrast)
        if cv2.countNonZero(cv2.subtract(changed, people)) > PARAMS.new_scene_share * changed.size:
            self._reset(image)
            self.started_s = self._learnt_s = time_s
            return nothing
        elapsed_s = time_s - self._learnt_s
        if elapsed_s >= PARAMS.learn_every_s:
            self._learn(people, min(elapsed_s, PARAMS.max_learning_s))
            self._learnt_s = time_s
        return self._mark_shadows(cv2.medianBlur(changed, 3))

    def as_exposed(self) -> Array:
        """The scene, as bright as the camera now shows it."""
        return cv2.convertScaleAbs(self.scene, alpha=1 / self._gain)

    def paint_out(self, person: Array) -> None:
        """Inpaints someone who stood in the first picture, until they move and reveal the scene."""
        side = 2 * PARAMS.inpaint_margin_px + 1
        hole = cv2.dilate(person, np.ones((side, side), np.uint8))
        radius = PARAMS.inpaint_radius_px
        self.scene = cv2.inpaint(self.scene, hole, radius, cv2.INPAINT_TELEA)
        self._inpainted |= hole
        self._subtractor.replace(self.scene)

    def absorb_if_ghost(self, region: tuple[slice, slice], blob: Array) -> bool:
        """Takes a blob into the scene if it is a ghost: the place where something used to be.

        A ghost's outline is in the scene, and not in the frame.
        """
        outline = _gradient(blob)
        in_frame = sum(cv2.mean(_gradient(self.image[region]), outline))
        in_scene = sum(cv2.mean(_gradient(self.scene[region]), outline))
        if in_scene <= PARAMS.ghost_edge_ratio * in_frame:
            return False
        ghost = cv2.dilate(blob, _3X3)[..., None] > 0
        np.copyto(self.scene[region], self.image[region], where=ghost)
        self._subtractor.replace(self.scene)
        return True

    def is_light(self, box: Box) -> bool:
        """Whether a change is a pool of light or shade, which fades in where a thing has edges."""
        region = box.padded(OUTLINE_PX, OUTLINE_PX).region()
        change = _distance(self.image[region], self.scene[region])
        steepness = _quantile(_gradient(change), PARAMS.edge_quantile)
        depth = _quantile(change, PARAMS.edge_quantile)
        return bool(steepness < PARAMS.soft_edge_share * depth)

    def _follow_dusk(self, image: Array) -> None:
        """With hysteresis, as each change starts the scene afresh."""
        limit = PARAMS.dusk_dimming * (PARAMS.max_gain if self._is_dusk else 1)
        if self._is_dusk != (dimming(image) < limit):
            self._is_dusk = not self._is_dusk
            self._reset(self._smoothed(image))

    def _smoothed(self, image: Array) -> Array:
        return denoised(image, DUSK_BLUR_PX) if self._is_dusk else cv2.blur(image, (3, 3))

    def _reset(self, scene: Array) -> None:
        self.image = scene
        self.scene = scene.copy()
        self._gain = 1.0
        self._inpainted: Array = np.zeros(scene.shape[:2], np.uint8)
        method = RunningMedian if self._settings.method == "median" else GaussianMixture
        self._subtractor: Subtractor = method(self.scene)
        self._match_contrast()

    def _match_contrast(self) -> None:
        """Dim light lowers everyone's contrast, and a sensor's noise hides what is under it."""
        self._dimming = dimming(self.scene)
        distances = _distance(self.image[SPARSE, SPARSE], self.scene[SPARSE, SPARSE])
        grain = min(_quantile(distances, 0.5), PARAMS.max_grain * self._dimming)
        self.contrast = max(
            self._dimming * self._settings.min_contrast, PARAMS.grain_factor * grain
        )

    def _match_exposure(self, image: Array, people: Array) -> None:
        """Gain compensation, by the median ratio of the green channels."""
        self._gain = 1.0
        free = people[SPARSE, SPARSE] == 0
        if free.any():
            usual = self.scene[SPARSE, SPARSE, 1][free] + 1.0
            ratios = np.sort(usual / (image[SPARSE, SPARSE, 1][free] + 1.0))
            self._gain = float(ratios[len(ratios) // 2])
        if not 1 / PARAMS.max_gain < self._gain < PARAMS.max_gain:
            self._reset(self.as_exposed())
        self.image = cv2.convertScaleAbs(image, alpha=self._gain)

    def _learn(self, people: Array, elapsed_s: float) -> None:
        revealed = cv2.subtract(self._inpainted, people)
        if cv2.countNonZero(revealed):
            cv2.copyTo(self.image, revealed, self.scene)
            self._inpainted &= people
            self._subtractor.replace(self.scene)
        empty = cv2.copyTo(self.scene, people, self.image.copy())
        self._subtractor.learn(empty, self.scene, elapsed_s)
        levels = PARAMS.scene_levels_per_s * self._dimming * elapsed_s
        step = np.full_like(empty, max(1, round(levels)))
        lowest = cv2.subtract(self.scene, step)
        highest = cv2.add(self.scene, step)
        self.scene = cv2.min(cv2.max(empty, lowest), highest)

    def _mark_shadows(self, changed: Array) -> Array:
        """A shadow dims every channel alike. So do grey clothes, so it is only marked."""
        if not cv2.countNonZero(changed):
            return changed
        where = np.flatnonzero(changed > 0)
        now = self.image.reshape(-1, 3).take(where, 0) + np.float32(1)
        lit = self.scene.reshape(-1, 3).take(where, 0) + np.float32(1)
        blue, green, red = (now / lit).T
        tint = PARAMS.max_shadow_tint
        dimmed = (green > PARAMS.min_shadow_ratio) & (green < 1)
        untinted = (abs(blue - green) < tint) & (abs(red - green) < tint)
        changed.flat[where[dimmed & untinted]] = SHADOW
        return changed


def _quantile(levels: Array, share: float) -> float:
    """Far quicker than numpy's, on so few bytes."""
    return float(np.sort(levels, None, "stable")[int(share * (levels.size - 1))])


def _distance(image: Array, scene: Array) -> Array:
    """In the channel that differs most."""
    blue, green, red = cv2.split(cv2.absdiff(image, scene))
    return cv2.max(cv2.max(blue, green), red)


def _gradient(image: Array) -> Array:
    return cv2.morphologyEx(image, cv2.MORPH_GRADIENT, _3X3)
