"""The report's pictures, as PNG files' bytes."""

import io
from collections.abc import Sequence
from statistics import NormalDist

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gaitwatch.signatures.classic.common import legs
from gaitwatch.signatures.shapes import COLUMNS, HEIGHT, TOP
from gaitwatch.types import Array
from gaitwatch_lab.evaluation.figures import Figures
from gaitwatch_lab.evaluation.portraits import Portrait, f_statistics, main_variation

matplotlib.rcParams |= {
    "font.size": 9,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
DET_TICKS = np.array([0.1, 1, 5, 20, 50, 80])
MOST_LABELS = 40
BONES = [
    (legs.HEAD, legs.SHOULDER),
    (legs.SHOULDER, legs.HIP),
    *((legs.HIP, knee) for knee in legs.KNEES),
]
BONES += zip(legs.KNEES, legs.ANKLES, strict=True)


def _canvas(
    width: float, height: float, rows: int = 1, columns: int = 1
) -> tuple[Figure, list[Axes]]:
    figure = Figure((width, height), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


def _png(figure: Figure) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=100, metadata={"Software": None})
    return content.getvalue()


def _deviates(shares: Array) -> list[float]:
    return [NormalDist().inv_cdf(each) for each in np.clip(shares, 5e-4, 0.9995)]


def curves(methods: dict[str, Figures]) -> bytes:
    """CMC, ROC, DET and open-set curves, with a line for each method."""
    figure, (cmc, roc, det, naming) = _canvas(11, 8, 2, 2)
    for number, (name, found) in enumerate(methods.items()):
        colour = f"C{number % 10}"
        dashes = ("-", "--", ":", "-.")[number // 10 % 4]
        false, true = np.array(found["roc"])
        strangers, named = np.array(found["open"])
        by_rank = np.array(found["cmc"])
        cmc.plot(range(1, len(by_rank) + 1), 100 * by_rank, dashes, color=colour, label=name)
        roc.plot(100 * false, 100 * true, dashes, color=colour)
        det.plot(_deviates(false), _deviates(1 - true), dashes, color=colour)
        naming.plot(100 * strangers, 100 * named, dashes, color=colour, drawstyle="steps-post")
    cmc.set(title="CMC", xlabel="rank", ylabel="found by that rank, %", ylim=(0, 101))
    cmc.locator_params("x", integer=True)
    roc.set(title="ROC", xlabel="false accepts, %", ylabel="true accepts, %")
    det.set(title="DET", xlabel="false accepts, %", ylabel="false rejects, %")
    naming.set(
        title="Half of the people enrolled", xlabel="strangers named, %", ylabel="people named, %"
    )
    for axes in (roc, naming):
        axes.set_xscale("function", functions=(np.cbrt, lambda root: root**3))
        axes.set(xlim=(0, 100), ylim=(0, 101), xticks=[0, 1, 5, 10, 25, 50, 100])
    for axis in (det.xaxis, det.yaxis):
        axis.set_ticks(_deviates(DET_TICKS / 100), [f"{tick:g}" for tick in DET_TICKS])
    for axes in figure.axes:
        axes.grid(alpha=0.25)
    figure.legend(loc="outside right upper", frameon=False)
    return _png(figure)


def matrices(found: Figures) -> bytes:
    """One method's distance and confusion matrices."""
    figure, both = _canvas(11, 5, 1, 2)
    people = [person[:16] for person in found["people"]]
    shown = (
        ("distance", "Distance: the best mean score less this one", "Blues_r"),
        ("confusion", "Ranked first", "Blues"),
    )
    for axes, (name, title, colours) in zip(both, shown, strict=True):
        figure.colorbar(axes.imshow(np.array(found[name], float), cmap=colours), shrink=0.7)
        axes.set(title=title, xlabel="enrolled", ylabel="who walked")
        if len(people) <= MOST_LABELS:
            axes.set_xticks(range(len(people)), people, rotation=90)
            axes.set_yticks(range(len(people)), people)
    return _png(figure)


def potency(portraits: Sequence[Portrait], people: list[str]) -> bytes:
    """Which pixels and joints tell people apart. `people` says whose each portrait is."""
    figure, (pixels, components, joints) = _canvas(11, 4.2, 1, 3)
    images = np.array([each.energy for each in portraits])
    points = np.array([each.joints for each in portraits])
    variation, explained = main_variation(images)
    by_pixel = f_statistics(images, people)
    heat = pixels.imshow(by_pixel, cmap="Oranges", vmax=np.quantile(by_pixel, 0.98))
    figure.colorbar(heat, label="F", extend="max")
    figure.colorbar(components.imshow(variation, cmap="Oranges"), label="deviation")
    joints.imshow(images.mean(0), cmap="Greys", vmax=4)
    pose = points.mean(0)[0] * HEIGHT + complex(COLUMNS / 2 - 0.5, TOP - 0.5)
    for bone in BONES:
        joints.plot(pose[list(bone)].real, pose[list(bone)].imag, color="0.4", zorder=1)
    strengths = f_statistics(points, people).mean(0)
    dots = joints.scatter(pose.real, pose.imag, 160, strengths, cmap="Oranges", edgecolors="k")
    figure.colorbar(dots, label="F")
    titles = (
        "ANOVA of the energy image",
        f"PCA: {explained:.0%} of the variance",
        "ANOVA of the joints' paths",
    )
    for axes, title in zip((pixels, components, joints), titles, strict=True):
        axes.contour(images.mean(0), [0.4], colors="0.3", linewidths=0.6)
        axes.set_title(title)
        axes.set_axis_off()
    return _png(figure)
