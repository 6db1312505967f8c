"""Commands that measure methods on labelled passes."""

import json
from pathlib import Path
from typing import Annotated

import typer

from gaitwatch.cli import common
from gaitwatch.cli.common import Overrides
from gaitwatch.config import load_config
from gaitwatch.signatures import NAMES
from gaitwatch_lab.evaluation import run as evaluation
from gaitwatch_lab.evaluation.figures import Figures
from gaitwatch_lab.evaluation.report import HEADINGS
from gaitwatch_lab.posts import compared

app = typer.Typer()

SHOWN = "rank1", "eer", "named", "strangers_named", "no_signature"  # of the figures


def _percent(figure: Figures | None) -> str:
    if not figure:
        return ""
    return f"{100 * figure['value']:.1f} ({100 * figure['low']:.0f}–{100 * figure['high']:.0f})"


@app.command("compare", help="The same for every method, or for each --method.")
@app.command()
def evaluate(
    context: typer.Context,
    path: Annotated[
        Path, typer.Argument(metavar="PASSES", help="A list, or a folder in a CASIA layout.")
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="For report.html and report.json.")
    ] = Path("report"),
    methods: Annotated[
        list[str] | None, typer.Option("--method", metavar="NAME", help="May be repeated.")
    ] = None,
    enrol: Annotated[
        str | None, typer.Option(metavar="TESTS", help="Such as 'condition=normal,take<=2'.")
    ] = None,
    probe: Annotated[
        str | None, typer.Option(metavar="TESTS", help="By default, all the rest.")
    ] = None,
    within: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Make a gallery for each value.")
    ] = None,
    by: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Break the figures down by it.")
    ] = None,
    cache: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For the cycles; by default in --out.")
    ] = None,
    opengait: Annotated[
        bool, typer.Option("--opengait", help="Also save the silhouettes for OpenGait.")
    ] = False,
    jobs: Annotated[int | None, typer.Option(min=1, help="By default, one for each core.")] = None,
    dask: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Work on this scheduler's cluster.")
    ] = None,
    fps: common.Fps = 25,
    silhouettes: common.Silhouettes = False,
    overrides: Overrides = None,
) -> None:
    """Measure the `signature` setting's method on labelled passes, and write a report."""
    overrides = overrides or []
    settings = load_config(None, overrides)
    usual = NAMES if context.info_name == "compare" else [settings.signature]
    each_method = {
        name: load_config(None, [*overrides, f"signature={name}"]) for name in methods or usual
    }
    options = evaluation.Options(
        out=out,
        enrol=enrol,
        probe=probe,
        within=within,
        by=by or [],
        cache=(cache or out / "cache").absolute(),
        opengait=opengait,
        jobs=jobs,
        dask=dask,
        fps=fps,
        silhouettes=silhouettes,
    )
    figures = evaluation.evaluate(path.absolute(), settings, each_method, options)
    rows = [[name, *(_percent(own[key]) for key in SHOWN)] for name, own in figures.items()]
    common.show_table(["method", *(f"{HEADINGS[key]}, %" for key in SHOWN)], rows)
    print(f"Saved {out / 'report.html'} and report.json.")


@app.command()
def posts(people: Annotated[int, typer.Option(min=2)] = 20) -> None:
    """Thigh angles and rank 1 of three model-based methods, behind a post and under speckle."""
    for row in compared(people):
        print(json.dumps(row), flush=True)
