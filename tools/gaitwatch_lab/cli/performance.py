"""Commands that measure time, memory and endurance."""

import json
from pathlib import Path
from typing import Annotated

import typer

from gaitwatch.cli import main as gaitwatch
from gaitwatch.cli.common import Overrides
from gaitwatch_lab import (
    cameras,
    commands,
    endurance,
    fleet,
    footage,
    history_speed,
    killing,
    speed,
)
from gaitwatch_lab.cli.shared import show
from gaitwatch_lab.victims import Fault

app = typer.Typer()


@app.command()
def bench(
    clips: Annotated[
        list[Path] | None, typer.Argument(metavar="[CLIP]...", help="Real recordings.")
    ] = None,
    listed: Annotated[
        Path | None, typer.Option("--enrol", metavar="LIST.csv", help="The clips' residents.")
    ] = None,
    peer: Annotated[
        bool, typer.Option(help="Also time MediaPipe Pose, which is installed apart for it.")
    ] = True,
    people: Annotated[int, typer.Option(min=1, help="In the gallery.")] = 100,
    drawn: Annotated[bool, typer.Option(help="Time every drawn scene, not just a walker.")] = True,
    overrides: Overrides = None,
) -> None:
    """Processor time, delay, memory and start-up, on one core. It needs Mosquitto."""
    mediapipe = speed.peer_python() if peer else None
    scenes = footage.DRAWN if drawn else ["walker"]
    for line in speed.bench(overrides or [], mediapipe, people, clips or [], listed, scenes):
        print(json.dumps(line), flush=True)


@app.command("cameras")
def several_cameras(rounds: Annotated[int, typer.Option(min=1)] = 3) -> None:
    """Four cameras on two slowed cores, and two cameras against one. It needs a quiet machine."""
    for name, figures in cameras.benchmark(rounds).items():
        print(json.dumps({"trial": name, **figures}), flush=True)


@app.command("commands")
def time_commands(
    people: Annotated[int, typer.Option(min=1)] = 1000,
    waiting: Annotated[int, typer.Option(min=1, help="Passes that await review.")] = 200,
    events: Annotated[int, typer.Option(min=1, help="In the history.")] = 100_000,
) -> None:
    """The time of each command and page, on a small box and on one of this size."""
    for row in commands.measure(people, waiting, events):
        print(json.dumps(row), flush=True)


@app.command()
def soak(hours: Annotated[int, typer.Option(min=2)] = 24) -> None:
    """Growth of the daemon's memory over HOURS of small video. It needs ffmpeg and Mosquitto."""
    show(endurance.soak(hours))


@app.command()
def crowd(
    people: Annotated[int, typer.Option(min=1)] = 50,
    seconds: Annotated[float, typer.Option(min=20)] = 60,
) -> None:
    """The daemon's peak memory with PEOPLE in view at once."""
    show(endurance.crowd(people, seconds))


@app.command()
def kills(
    count: Annotated[int, typer.Argument(min=1)] = 1000,
    seed: int = 0,
    fault: Annotated[
        Fault | None, typer.Option(help="Break the product, to see a check fail.")
    ] = None,
) -> None:
    """What COUNT kills of a box, its broker and its host lose or damage. It needs Mosquitto."""
    report = killing.run(gaitwatch.main, count, seed, fault)
    print(json.dumps(report, indent=1))
    raise typer.Exit(1 if report["failures"] else 0)


@app.command("history")
def time_history() -> None:
    """Each filter's time over ten thousand events and over a million. It needs 1 GB of disk."""
    print(json.dumps(history_speed.measure(), indent=1))


@app.command("fleet")
def converge(
    boxes: Annotated[int, typer.Option(min=1)] = 1000,
    people: Annotated[int, typer.Option(min=1)] = 100,
) -> None:
    """How long simulated BOXES take to sync one more person, and then to run a new rule."""
    show(fleet.convergence(boxes, people))


@app.command()
def scale(
    sizes: Annotated[
        list[int] | None, typer.Argument(min=1, help="By default 10, 100 and 1000.")
    ] = None,
) -> None:
    """Times and memory of a host and a running box, for galleries of these SIZES."""
    for people in sizes or (10, 100, 1000):
        show(fleet.scale(people))
