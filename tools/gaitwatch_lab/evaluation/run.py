"""A whole evaluation: from labelled passes to a report on each method."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from gaitwatch.pipeline import PipelineSettings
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


@dataclass(frozen=True, kw_only=True)
class Options:
    """Those of `gaitwatch-lab evaluate`, which its help explains."""

    out: Path
    enrol: str | None
    probe: str | None
    within: str | None
    by: list[str]
    cache: Path
    opengait: bool
    jobs: int | None
    dask: str | None
    fps: float
    silhouettes: bool


def evaluate(
    path: Path,
    settings: PipelineSettings,
    methods: Mapping[str, PipelineSettings],
    options: Options,
) -> dict[str, Figures]:
    """Tracks the passes at `path` under `settings`, scores each method, and saves the report."""
    source = read_source(path)
    protocol = protocol_of(source, options.enrol, options.probe, options.within)
    columns = [column_named(name, source.passes[0].columns) for name in options.by]
    columns = columns or _few_valued(protocol)
    wanted = [*protocol.enrolled, *protocol.probes]
    given = options.silhouettes or source.silhouettes
    options.out.mkdir(0o700, parents=True, exist_ok=True)
    with workers(options.jobs, options.dask):
        tracks = tracked(
            source.passes, wanted, settings, options.cache, options.fps, given, protocol.enrolled
        )
        cycles = {each: main_cycles(own) for each, own in tracks.load().items()}
        refuse_overlap(protocol, tracks.digests)  # again, now that copies of a recording are known
        if not any(cycles[each] for each in protocol.enrolled):
            hint = "" if given else "; if they are masks, add --silhouettes"
            raise GaitwatchError(f"no one walks in the enrolled passes{hint}")
        jobs = [(each, protocol, tracks, columns) for each in methods.values()]
        figures = dict(zip(methods, in_parallel("Scoring", _figures, jobs), strict=True))
    summary = {
        "source": os.fsencode(path.name).decode(errors="replace"),
        "release": RELEASE,
        "people": len({each.person for each in protocol.enrolled}),
        "enrolled": len(protocol.enrolled),
        "probes": len(protocol.probes),
        "within": protocol.within,
        "methods": figures,
    }
    write_atomically(options.out / "report.json", json.dumps(summary, ensure_ascii=False).encode())
    seen = {each: cycles[each] for each in wanted if cycles[each]}
    page = report.page(summary, protocol, {each: portrait(own) for each, own in seen.items()})
    write_atomically(options.out / "report.html", page.encode())
    if options.opengait:
        opengait.export(seen, options.out / "opengait")
    return figures


def _figures(
    settings: PipelineSettings, protocol: Protocol, tracks: Tracks, columns: list[str]
) -> Figures:
    return figures_of(trials.run(settings, protocol, tracks), protocol, columns)


def _few_valued(protocol: Protocol) -> list[str]:
    def count_values(name: str) -> int:
        return len({each.columns[name] for each in protocol.probes})

    names = [name for name in protocol.probes[0].columns if name not in ("person", "take")]
    return [name for name in names if 1 < count_values(name) <= MOST_VALUES]
