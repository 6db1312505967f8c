"""The `gaitwatch-lab` command."""

import json
from pathlib import Path
from typing import Annotated

import typer

from gaitwatch.cli.common import Overrides
from gaitwatch.cli.main import run_app
from gaitwatch.config import load_config
from gaitwatch.inference.loading import open_estimator
from gaitwatch.types import GaitwatchError
from gaitwatch_lab.schemas import schemas as payload_schemas

try:
    from gaitwatch_lab import (
        endurance,
        fleet,
        fusing,
        killing,
        look_alikes,
        measuring,
        placements,
        speed,
        vision,
    )
    from gaitwatch_lab.evaluation.command import evaluate
    from gaitwatch_lab.training import command as training
    from gaitwatch_lab.victims import Fault
except ModuleNotFoundError as error:
    raise SystemExit(
        f"gaitwatch-lab needs {error.name}; install gaitwatch with its [lab] extra"
    ) from None

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command(
    "evaluate",
    help="Measure the `signature` setting's method on labelled passes, and write a report.",
)(evaluate)
app.command("compare", help="The same for every method, or for each --method.")(evaluate)
app.add_typer(training.app, name="train")


def _show(figures: dict[str, float]) -> None:
    print(json.dumps({name: round(figure, 3) for name, figure in figures.items()}), flush=True)


@app.command()
def masks(folder: Path, overrides: Overrides = None) -> None:
    """Mean IoU with true masks. FOLDER holds masks.npz, and NAME.mp4 for each array in it."""
    _show(vision.mask_overlap(folder, load_config(None, overrides or [])))


@app.command()
def tracks(clip: Path, boxes: Path, overrides: Overrides = None) -> None:
    """IDF1 against true boxes. BOXES has the columns frame, track, left, top, width, height."""
    _show(vision.tracking_accuracy(clip, boxes, load_config(None, overrides or [])))


@app.command()
def bench(
    peer: Annotated[
        bool, typer.Option(help="Also time MediaPipe Pose, which is installed apart for it.")
    ] = True,
    people: Annotated[int, typer.Option(min=1, help="In the gallery.")] = 100,
    overrides: Overrides = None,
) -> None:
    """Processor time, delay, memory and start-up, on one core. It needs Mosquitto."""
    for line in speed.bench(overrides or [], speed.peer_python() if peer else None, people):
        print(json.dumps(line), flush=True)


@app.command()
def strangers(
    enrolled: Annotated[int, typer.Option(min=1)] = 100,
    others: Annotated[int, typer.Option(min=1)] = 100,
) -> None:
    """Who is named, with ENROLLED synthetic walkers in the gallery and OTHERS not."""
    _show(look_alikes.open_set(enrolled, others))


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
    for name in names or placements.PLACEMENTS:
        counts = placements.measure(
            placements.PLACEMENTS[name], enrolled, others, load_config(None, overrides or [])
        )
        print(json.dumps({"placement": name, **counts}), flush=True)


@app.command()
def measures(people: Annotated[int, typer.Option(min=1)] = 6) -> None:
    """Gait types and measures of synthetic walkers, through the real model."""
    for found in measuring.synthetic_errors(people, open_estimator(load_config(None).model)):
        print(json.dumps(found), flush=True)


@app.command()
def metres(folder: Path) -> None:
    """Heights and speeds against a calibration. FOLDER holds a video, boxes.csv, and Tsai's calibration.xml."""
    _show(measuring.against_calibration(folder, open_estimator(load_config(None).model)))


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
    _show(measuring.limps(people, size, open_estimator(load_config(None).model) if model else None))


@app.command()
def witnesses(people: Annotated[int, typer.Option(min=3)] = 40) -> None:
    """Rank 1 of simulated witnesses' descriptions, of gait, and of both."""
    _show(fusing.descriptions(people))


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
    _show(
        fusing.recorded_views(folder, angles) if folder else fusing.synthetic_views(people, angles)
    )


@app.command()
def soak(hours: Annotated[int, typer.Option(min=2)] = 24) -> None:
    """Growth of the daemon's memory over HOURS of small video. It needs ffmpeg and Mosquitto."""
    _show(endurance.soak(hours))


@app.command()
def crowd(
    people: Annotated[int, typer.Option(min=1)] = 50,
    seconds: Annotated[float, typer.Option(min=20)] = 60,
) -> None:
    """The daemon's peak memory with PEOPLE in view at once."""
    _show(endurance.crowd(people, seconds))


@app.command()
def kills(
    count: Annotated[int, typer.Argument(min=1)] = 1000,
    seed: int = 0,
    fault: Annotated[
        Fault | None, typer.Option(help="Break the product, to see a check fail.")
    ] = None,
) -> None:
    """What is lost or damaged by COUNT kills of a box, its broker and its host. It needs Mosquitto."""
    report = killing.run(count, seed, fault)
    print(json.dumps(report, indent=1))
    raise typer.Exit(1 if report["failures"] else 0)


@app.command("fleet")
def converge(
    boxes: Annotated[int, typer.Option(min=1)] = 1000,
    people: Annotated[int, typer.Option(min=1)] = 100,
) -> None:
    """How long simulated BOXES take to sync one more person."""
    _show(fleet.convergence(boxes, people))


@app.command()
def scale(
    sizes: Annotated[
        list[int] | None, typer.Argument(min=1, help="By default 10, 100 and 1000.")
    ] = None,
) -> None:
    """Times and memory of a host and a running box, for galleries of these SIZES."""
    for people in sizes or (10, 100, 1000):
        _show(fleet.scale(people))


@app.command()
def schemas(folder: Path) -> None:
    """Write the JSON Schema of each MQTT payload."""
    folder.mkdir(exist_ok=True)
    for name, schema in payload_schemas().items():
        (folder / f"{name}.json").write_text(json.dumps(schema, indent=1) + "\n")


def main() -> None:
    run_app(app)
