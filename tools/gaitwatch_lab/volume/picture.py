"""A picture of the volume with the thighs drawn on it, beside their angles through the pass."""

import io
import math
from collections.abc import Sequence

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gaitwatch.gait.space import SIDES
from gaitwatch.types import Array
from gaitwatch_lab.volume.method import REACH_M, Legs, Volume

# Degrees from ahead of the walker towards their left, and half the width that is shown.
VIEWPOINTS = {"from the right": (-90, 0.65), "at a slant": (-40, 0.55), "from ahead": (0, 0.45)}
COLOURS = "#0072b2", "#d55e00"
PIXEL_M = 0.01
STEP_M = 0.025  # along a line of sight
HEAD_ROOM = 2.05  # the picture's height, over the hips'
LIGHT = np.array([-0.4, 0.5, 0.77])  # rightwards, upwards and towards the eye
SHADES = 0.4, 0.9  # facing away from the light, and facing it


def volume_picture(passes: Sequence[Legs]) -> bytes:
    """As PNG: the longest pass, at the widest stride in the middle half of it."""
    legs = max(passes, key=lambda each: len(each.volumes))
    quarter = len(legs.volumes) // 4
    moment = quarter + int(np.ptp(legs.thighs[quarter:-quarter], axis=1).argmax())
    figure = Figure((10, 3.8), layout="constrained")
    widths = [*(half_m for _, half_m in VIEWPOINTS.values()), 1.2]
    *panels, chart = figure.subplots(1, len(widths), width_ratios=widths)
    for panel, (title, viewpoint) in zip(panels, VIEWPOINTS.items(), strict=True):
        _draw_volume(panel, legs, moment, *viewpoint)
        panel.set_title(title)
        panel.tick_params(labelleft=panel is panels[0])
    panels[0].set_ylabel("metres")
    _draw_angles(chart, legs, moment)
    volume = legs.volumes[moment]
    figure.suptitle(f"The volume from {len(volume.views)} views, at {volume.time_s:.2f} s")
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=100, metadata={"Software": None})
    return content.getvalue()


def _draw_volume(panel: Axes, legs: Legs, moment: int, degrees: float, half_m: float) -> None:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    axes = np.array([[-sin, cos, 0], [0, 0, 1], [cos, sin, 0]]) @ legs.axes[moment]  # as LIGHT's
    hips = legs.joints[moment, :, 0].mean(0)
    origin, top_m = hips * (1, 1, 0), HEAD_ROOM * hips[2]
    shades = _shaded(legs.volumes[moment], origin, axes, half_m, top_m)
    panel.imshow(shades, "gray", vmin=0, vmax=1, origin="lower", extent=(-half_m, half_m, 0, top_m))
    for leg, colour in zip((legs.joints[moment] - origin) @ axes.T, COLOURS, strict=True):
        panel.plot(*leg[:2, :2].T, "o-", color=colour, linewidth=4)
        panel.plot(*leg[1:, :2].T, color=colour, linewidth=1)
    panel.set_xticks([])
    panel.spines[["top", "right"]].set_visible(False)


def _shaded(volume: Volume, origin: Array, axes: Array, half_m: float, top_m: float) -> Array:
    """The volume's lit surface, on white."""
    across, up = np.arange(-half_m, half_m, PIXEL_M), np.arange(0, top_m, PIXEL_M)
    nearness = np.arange(REACH_M, -REACH_M, -STEP_M)
    points = np.stack(np.meshgrid(across, up, nearness), -1) @ axes + origin
    depths = volume.depths(points.reshape(len(up), -1, 3)).reshape(points.shape[:3])
    first = (depths > 0).argmax(2)[..., None]
    outer, inner = (np.take_along_axis(depths, n, 2)[..., 0] for n in (first - 1, first))
    is_hit = inner > 0
    surface = nearness[first[..., 0]] + STEP_M * inner / np.maximum(inner - outer, 1e-6)
    surface = cv2.GaussianBlur(np.where(is_hit, surface, -REACH_M), (3, 3), 0)
    rise, run = np.gradient(surface, PIXEL_M)
    normals = np.stack([-run, -rise, np.ones_like(run)], -1)
    lit = normals @ LIGHT / np.linalg.norm(normals, axis=-1)
    return np.where(is_hit, np.interp(lit, (0, 1), SHADES), 1)


def _draw_angles(chart: Axes, legs: Legs, moment: int) -> None:
    for side, angles, colour in zip(SIDES, legs.thighs.T, COLOURS, strict=True):
        chart.plot(legs.times_s, angles, ".-", color=colour, label=f"{side} thigh")
    chart.axvline(legs.times_s[moment], color="grey", linestyle=":")
    chart.set(xlabel="seconds", ylabel="degrees ahead of straight down")
    chart.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    chart.spines[["top", "right"]].set_visible(False)
