"""`gaitwatch-lab population`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from gaitwatch.cli import common
from gaitwatch.signatures.population import SHIPPED
from gaitwatch_lab.cli.shared import Cache, MotionFile
from gaitwatch_lab.evaluation.work import workers
from gaitwatch_lab.modelling.plan import Plan
from gaitwatch_lab.training import run as training

app = typer.Typer(no_args_is_help=True, help="Make the model of the population.")

PlanFile = Annotated[Path, typer.Argument(metavar="SITES.toml", help="Lists real recordings.")]
ModelFolder = Annotated[Path, typer.Option(metavar="DIR", help="By default, the shipped model.")]
Parameters = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The generator's; by default the shipped ones.")
]


@app.command()
def realism(
    motion: MotionFile,
    plan: PlanFile,
    out: Annotated[Path, typer.Argument(metavar="OUT.json")],
    parameters: Parameters = None,
    model: ModelFolder = SHIPPED,
    cache: Cache = Path("population-cache"),
) -> None:
    """Fit the generator of walkers to real people's average silhouette and spread."""
    common.require_new(out, ".json")
    sites = Plan.read(plan)
    training.require("torch", "anny")
    from gaitwatch_lab.modelling import run  # torch takes seconds to load

    with workers(None, None):
        walkers = run.generator(motion, parameters or run.REALISM)
        fitted = run.fit_generator(walkers, sites, model, cache.absolute(), print)
    common.save_new(out, fitted.model_dump_json(indent=1).encode(), ".json")


@app.command("learn")
def learn_population(
    motion: MotionFile,
    out: Annotated[Path, typer.Argument(metavar="DIR")],
    parameters: Parameters = None,
    blocks: Annotated[int, typer.Option(min=1, help="Of 200 people each.")] = 32,
    steps: Annotated[int, typer.Option(min=20)] = 9000,
    cache: Cache = Path("population-cache"),
) -> None:
    """Train population.onnx and population.npz, on synthetic walkers alone."""
    training.require("torch", "anny")
    from gaitwatch_lab.modelling import run

    out.mkdir(parents=True, exist_ok=True)
    with workers(None, None):
        walkers = run.generator(motion, parameters or run.REALISM)
        run.learn(walkers, blocks, steps, out.absolute(), cache.absolute())
    print(f"Saved the model in {out}. Calibrate it before it is used.")


@app.command()
def gaits(plan: PlanFile, cache: Cache = Path("population-cache")) -> None:
    """Print how healthy walks spread, to set the limits of the gait types by."""
    from gaitwatch_lab.modelling.healthy import spread_of

    with workers(None, None):
        print(json.dumps(spread_of(Plan.read(plan).walks(cache.absolute()))))


@app.command("calibrate")
def calibrate_population(
    plan: PlanFile,
    out: Annotated[Path, typer.Argument(metavar="OUT.json")],
    model: ModelFolder = SHIPPED,
    cache: Cache = Path("population-cache"),
) -> None:
    """Fit the score's scale and thresholds, and give households' figures with people left out."""
    common.require_new(out, ".json")
    sites = Plan.read(plan)
    training.require("torch")
    from gaitwatch_lab.modelling import run

    with workers(None, None):
        trials, scale = run.calibration_trials(sites, model, cache.absolute())
    common.save_new(out, scale.model_dump_json(indent=1).encode(), ".json")
    for left_out, by_site in run.left_out(trials, scale):
        for site, figures in by_site.items():
            print(json.dumps({"left_out": left_out, "site": site, **figures}), flush=True)
