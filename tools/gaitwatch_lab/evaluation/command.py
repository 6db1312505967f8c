"""`gaitwatch-lab evaluate` and `compare`."""

import json
import os
from pathlib import Path
from typing import Annotated

import typer

from gaitwatch.cli import common
from gaitwatch.config import load_config
from gaitwatch.pipeline import PipelineSettings
from gaitwatch.signatures import NAMES
from gaitwatch.system.files import write_atomically
from gaitwatch.system.release import RELEASE
from gaitwatch.types import GaitwatchError
from gaitwatch_lab.evaluation import opengait, report, trials
from gaitwatch_lab.evaluation.figures import Figures, figures_of
from gaitwatch_lab.evaluation.passes import read_source
from gaitwatch_lab.evaluation.portraits import main_cycles, portrait
from gaitwatch_lab.evaluation.protocol import Protocol, column_named, protocol_of, refuse_overlap
from gaitwatch_lab.evaluation.tracks import Tracks, tracked
from gaitwatch_lab.evaluation.work import in_parallel, workers

MOST_VALUES = 12  # of a column that is broken down unasked
SHOWN = "rank1", "eer", "named", "strangers_named", "no_signature"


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
    export: Annotated[
        bool, typer.Option("--opengait", help="Also save the silhouettes for OpenGait.")
    ] = False,
    jobs: Annotated[int | None, typer.Option(min=1, help="By default, one for each core.")] = None,
    dask: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Work on this scheduler's cluster.")
    ] = None,
    fps: common.Fps = 25,
    silhouettes: common.Silhouettes = False,
    overrides: common.Overrides = None,
) -> None:
    settings = load_config(None, overrides or [])
    names = methods or (NAMES if context.info_name == "compare" else [settings.signature])
    each_method = {
        name: load_config(None, [*(overrides or []), f"signature={name}"]) for name in names
    }
    source = read_source(path.absolute())
    protocol = protocol_of(source, enrol, probe, within)
    columns = (
        [column_named(name, source.passes[0].columns) for name in by]
        if by
        else _few_valued(protocol)
    )
    wanted, given = [*protocol.enrolled, *protocol.probes], silhouettes or source.silhouettes
    out.mkdir(0o700, parents=True, exist_ok=True)
    with workers(jobs, dask):
        tracks = tracked(
            source.passes,
            wanted,
            settings,
            (cache or out / "cache").absolute(),
            fps,
            given,
            protocol.enrolled,
        )
        cycles = {each: main_cycles(own) for each, own in tracks.load().items()}
        # Again, now that copies of one recording are known.
        refuse_overlap(
            protocol, lambda each: [(tracks.digests[(r := each.request).clip], r.start_s, r.end_s)]
        )
        if not any(cycles[each] for each in protocol.enrolled):
            raise GaitwatchError(
                "no one walks in the enrolled passes"
                + "; if they are masks, add --silhouettes" * (not given)
            )
        found = in_parallel(
            "Scoring",
            _figures,
            [(each, protocol, tracks, columns) for each in each_method.values()],
        )
    summary = {
        "source": os.fsencode(path.absolute().name).decode(errors="replace"),
        "release": RELEASE,
        "people": len({each.person for each in protocol.enrolled}),
        "enrolled": len(protocol.enrolled),
        "probes": len(protocol.probes),
        "within": protocol.within,
        "methods": dict(zip(each_method, found, strict=True)),
    }
    write_atomically(out / "report.json", json.dumps(summary, ensure_ascii=False).encode())
    seen = {each: cycles[each] for each in wanted if cycles[each]}
    page = report.page(summary, protocol, {each: portrait(own) for each, own in seen.items()})
    write_atomically(out / "report.html", page.encode())
    if export:
        opengait.export(seen, out / "opengait")
    rows = [
        [name, *(_percent(own[key]) for key in SHOWN)]
        for name, own in zip(each_method, found, strict=True)
    ]
    common.show_table(["method", *(f"{report.HEADINGS[key]}, %" for key in SHOWN)], rows)
    print(f"Saved {out / 'report.html'} and report.json.")


def _figures(
    settings: PipelineSettings, protocol: Protocol, tracks: Tracks, columns: list[str]
) -> Figures:
    return figures_of(trials.run(settings, protocol, tracks), protocol, columns)


def _few_valued(protocol: Protocol) -> list[str]:
    counts = {
        name: len({each.columns[name] for each in protocol.probes})
        for name in protocol.probes[0].columns
    }
    return [
        name
        for name, count in counts.items()
        if 1 < count <= MOST_VALUES and name not in ("person", "take")
    ]


def _percent(figure: Figures | None) -> str:
    return (
        f"{100 * figure['value']:.1f} ({100 * figure['low']:.0f}–{100 * figure['high']:.0f})"
        if figure
        else ""
    )
