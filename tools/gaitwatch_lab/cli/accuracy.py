"""Commands that measure how right each stage is."""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from gaitwatch.cli.common import Overrides
from gaitwatch.config import load_config
from gaitwatch.types import GaitwatchError
from gaitwatch_lab import (
    animating,
    fusing,
    hazards,
    look_alikes,
    measuring,
    placements,
    vision,
)
from gaitwatch_lab.cli.shared import MotionFile, default_model, show
from gaitwatch_lab.training import run as training

app = typer.Typer()


@app.command()
def masks(folder: Path, overrides: Overrides = None) -> None:
    """Mean IoU with true masks. FOLDER holds masks.npz, and NAME.mp4 for each array in it."""
    show(vision.mask_overlap(folder, load_config(None, overrides or [])))


@app.command()
def tracks(clip: Path, boxes: Path, overrides: Overrides = None) -> None:
    """IDF1 against true boxes. BOXES has the columns frame, track, left, top, width, height."""
    show(vision.tracking_accuracy(clip, boxes, load_config(None, overrides or [])))


@app.command()
def strangers(
    enrolled: Annotated[int, typer.Option(min=1)] = 100,
    others: Annotated[int, typer.Option(min=1)] = 100,
) -> None:
    """Who is named, with ENROLLED synthetic walkers in the gallery and OTHERS not."""
    show(look_alikes.open_set(enrolled, others))


@app.command("placements")
def places(
    names: Annotated[
        list[str] | None, typer.Argument(help=f"Of {', '.join(placements.PLACEMENTS)}.")
    ] = None,
    enrolled: Annotated[int, typer.Option(min=1)] = 8,
    others: Annotated[int, typer.Option(min=0)] = 8,
    overrides: Overrides = None,
) -> None:
    """Counts of passes at cameras mounted in different ways, on synthetic walkers."""
    if unknown := set(names or ()) - placements.PLACEMENTS.keys():
        raise GaitwatchError(f"there is no placement {unknown.pop()}; see --help")
    settings = load_config(None, overrides or [])
    for name in names or placements.PLACEMENTS:
        counts = placements.measure(placements.PLACEMENTS[name], enrolled, others, settings)
        print(json.dumps({"placement": name, **counts}), flush=True)


@app.command()
def measures(people: Annotated[int, typer.Option(min=1)] = 6) -> None:
    """Gait types and measures of synthetic walkers, through the real model."""
    for found in measuring.synthetic_errors(people, default_model()):
        print(json.dumps(found), flush=True)


@app.command()
def metres(folder: Path) -> None:
    """Heights and speeds against a calibration.

    FOLDER holds a video, boxes.csv, and Tsai's calibration.xml.
    """
    show(measuring.against_calibration(folder, default_model()))


@app.command()
def animation(
    people: Annotated[int, typer.Option(min=1)] = 12,
    first: Annotated[int, typer.Option(min=0, help="The seed of the first walker.")] = 400,
) -> None:
    """Errors of the joints in BVH files of synthetic walkers, as pybvh reads them."""
    for figures in animating.errors(range(first, first + people)):
        print(json.dumps(figures), flush=True)


@app.command()
def limp(
    people: Annotated[int, typer.Option(min=1)] = 50,
    size: Annotated[
        float, typer.Option(min=0.01, max=0.5, help="The asymmetry of the steps' times.")
    ] = 0.15,
    model: Annotated[
        bool, typer.Option("--model", help="Use the real model, not true silhouettes.")
    ] = False,
) -> None:
    """Notices of change, on synthetic walkers who begin to limp and who do not."""
    show(measuring.limps(people, size, default_model() if model else None))


@app.command()
def falls(
    passes: Annotated[int, typer.Option(min=4, help="Under an overhead camera.")] = 200,
    fallers: Annotated[int, typer.Option(min=1, help="Of each hard kind.")] = 30,
) -> None:
    """False falls under an overhead camera, and hard ones that are found, in drawn scenes."""
    show(hazards.falls(default_model(), passes, fallers))


@app.command()
def weather(minutes: Annotated[float, typer.Option(min=0.1)] = 60) -> None:
    """Passes that are reported in empty scenes with snow, noise, wind and changing light."""
    show(hazards.empty_scenes(default_model(), minutes))


@app.command()
def month(motion: MotionFile, households: Annotated[int, typer.Option(min=1)] = 3) -> None:
    """A simulated month of teaching by the owner, and of learning from a face recogniser."""
    training.require("torch", "anny")
    from gaitwatch_lab.modelling import run  # torch takes seconds to load
    from gaitwatch_lab.month import month as simulated

    walkers = run.generator(motion, run.REALISM)
    for has_faces in (False, True):
        months = (simulated(walkers, seed, has_faces=has_faces) for seed in range(households))
        print(json.dumps({"faces": has_faces, **sum(months, Counter())}), flush=True)


@app.command()
def witnesses(people: Annotated[int, typer.Option(min=3)] = 40) -> None:
    """Rank 1 of simulated witnesses' descriptions, of gait, and of both."""
    show(fusing.descriptions(people))


@app.command()
def views(
    angles: Annotated[
        tuple[float, float], typer.Argument(help="CASIA-B's two views; or degrees from side-on.")
    ],
    folder: Annotated[
        Path | None, typer.Option(help="In CASIA-B's layout; without it, synthetic walkers.")
    ] = None,
    people: Annotated[int, typer.Option(min=1)] = 16,
) -> None:
    """Counts of passes ranked first and named: from each of two views, and fused."""
    if folder:
        show(fusing.recorded_views(folder, angles))
    else:
        show(fusing.synthetic_views(people, angles))
