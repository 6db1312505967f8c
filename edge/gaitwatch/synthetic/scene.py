"""Walks before a camera: as video, as silhouettes and as true masks."""

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from gaitwatch.synthetic.backdrop import backdrop
from gaitwatch.synthetic.camera import Mount, Pinhole
from gaitwatch.synthetic.figure import Figure, Pose
from gaitwatch.synthetic.paint import coverage, paint, shade
from gaitwatch.synthetic.walk import Walk
from gaitwatch.types import Array, Frame, GaitwatchError

_TAIL_S = 0.5
_NEAREST_WALL_M = 13.0
_WALL_BEHIND_M = 1.5  # the farthest walk
_POST_HEIGHT_M = 4.0
_POST_COLOUR = (105, 112, 108)
_NOISE_OFFSETS = 100_000


class Scene:
    """Walks in a yard, seen by one camera.

    `size` is (width, height), `noise` a deviation in grey levels, and each post (x, z, width) in
    metres. `seed` sets the background and the noise. With no `duration_s`, it ends half a second
    after the last walk. `figure` gives each walk its body.
    """

    def __init__(
        self,
        walks: Sequence[Walk],
        size: tuple[int, int] = (640, 360),
        fps: float = 25.0,
        seed: int = 0,
        noise: float = 2.0,
        shadows: bool = True,
        posts: Sequence[tuple[float, float, float]] = (),
        duration_s: float | None = None,
        figure: Callable[[Walk, Pinhole], Figure] = Figure,
        mount: Mount | None = None,
    ) -> None:
        has_bad_post = any(z <= 0 or width <= 0 for _, z, width in posts)
        if min(size) < 1 or fps <= 0 or noise < 0 or has_bad_post:
            raise ValueError(
                "size, fps and each post's z and width must be above zero, and noise zero or more"
            )
        self.walks = tuple(walks)
        self.size = size
        self.fps = fps
        self.seed = seed
        self.noise = noise
        self.shadows = shadows
        self.posts = tuple(posts)
        last_s = max((walk.end_s for walk in self.walks), default=0.0)
        self.duration_s = last_s + _TAIL_S if duration_s is None else duration_s
        self.camera = Pinhole(*size, mount or Mount())
        self._figures = [figure(walk, self.camera) for walk in self.walks]
        self._posts = [self._post(*post) for post in self.posts]

    def frames(self) -> Iterator[Frame]:
        """The video, in colour."""
        rng = np.random.default_rng(self.seed)
        farthest_m = max((z for walk in self.walks for _, z in walk.path), default=0.0)
        empty = backdrop(self.camera, max(_NEAREST_WALL_M, farthest_m + _WALL_BEHIND_M), rng)
        # Fresh noise would cost more than the drawing, so each frame takes a window on one run.
        grain = np.rint(self.noise * rng.standard_normal(empty.size + _NOISE_OFFSETS, np.float32))
        brighter, darker = (np.clip(sign * grain, 0, 255).astype(np.uint8) for sign in (1, -1))
        del grain
        for time_s in self._times():
            image = empty.copy()
            layers = self._layers(time_s, self.shadows)
            for _, pose in layers:
                if pose.shadow is not None:
                    shade(image, pose.shadow)
            for _, pose in layers:
                paint(image, pose.outlines, pose.colours)
            offset = rng.integers(_NOISE_OFFSETS)
            window = slice(offset, offset + image.size)
            cv2.add(image, brighter[window].reshape(image.shape), dst=image)
            cv2.subtract(image, darker[window].reshape(image.shape), dst=image)
            yield Frame(image, time_s)

    def masks(self, time_s: float) -> list[Array]:
        """For each walk, in order, the pixels in which it is seen: none while it is absent."""
        masks = [np.zeros(self.size[::-1], bool) for _ in self.walks]
        hidden = np.zeros(self.size[::-1], bool)
        for index, pose in reversed(self._layers(time_s)):
            if drawn := coverage(hidden.shape, pose.outlines):
                box, covered = drawn
                if index is not None:
                    masks[index][box] = covered & ~hidden[box]
                hidden[box] |= covered
        return masks

    def silhouettes(self) -> Iterator[Frame]:
        """The video with people in white, and all else in black."""
        for time_s in self._times():
            image = np.zeros(self.size[::-1], np.uint8)
            for index, pose in self._layers(time_s):
                if drawn := coverage(image.shape, pose.outlines):
                    box, covered = drawn
                    image[box][covered] = 0 if index is None else 255
            yield Frame(cv2.cvtColor(image, cv2.COLOR_GRAY2BGR), time_s)

    def write(self, path: str | Path) -> None:
        """Save the frames as an mp4."""
        codec = cv2.VideoWriter.fourcc(*"mp4v")
        writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, codec, self.fps, self.size)
        if not writer.isOpened():
            raise GaitwatchError(
                f"cannot write {path}: it needs a writable folder and a name such as clip.mp4"
            )
        try:
            for frame in self.frames():
                writer.write(frame.image)
        finally:
            writer.release()
        # The writer does not report a full disk, but the file that it leaves then has no index.
        reader = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG)
        written = reader.get(cv2.CAP_PROP_FRAME_COUNT)
        reader.release()
        if written < 1:
            raise GaitwatchError(f"cannot write {path}: no frames were saved")

    def _times(self) -> Iterator[float]:
        return (index / self.fps for index in range(math.ceil(self.duration_s * self.fps - 1e-9)))

    def _layers(self, time_s: float, shadows: bool = False) -> list[tuple[int | None, Pose]]:
        """Everyone present, with their walk's index, and every post, farthest first."""
        layers: list[tuple[int | None, Pose]] = [(None, post) for post in self._posts]
        for index, (walk, figure) in enumerate(zip(self.walks, self._figures, strict=True)):
            if walk.start_s <= time_s <= walk.end_s:
                layers.append((index, figure.pose(time_s, shadows)))
        return sorted(layers, key=lambda layer: -layer[1].z)

    def _post(self, x: float, z: float, width: float) -> Pose:
        left, right = x - width / 2, x + width / 2
        top = _POST_HEIGHT_M
        corners = [(left, 0, z), (right, 0, z), (right, top, z), (left, top, z)]
        return Pose(z, self.camera.project(np.array([corners])), np.array([_POST_COLOUR]))
