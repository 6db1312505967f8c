"""Which recordings of real people the model is fitted to, as a TOML file says."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import tomli
from pydantic import Field, ValidationError

from gaitwatch.gait.segments import segments_of
from gaitwatch.pipeline import PipelineSettings
from gaitwatch.signatures.population import Population
from gaitwatch.system.files import read_text
from gaitwatch.system.settings import Settings, UserPath
from gaitwatch.types import Cycle, GaitwatchError
from gaitwatch_lab.evaluation.passes import Labelled, read_source
from gaitwatch_lab.evaluation.protocol import chosen, column_named
from gaitwatch_lab.evaluation.tracks import Tracked, enrollable, tracked
from gaitwatch_lab.modelling.households import Recorded, Site
from gaitwatch_lab.spoiling import BLURRING, Spoiler

GLIMPSED_EVERY = 5  # passes


class Entry(Settings):
    """One `[[site]]`. Tests are those of `gaitwatch-lab evaluate --enrol`."""

    name: str
    data_set: str
    passes: UserPath
    silhouettes: bool = False
    fps: float = Field(25, gt=0)
    only: str | None = None  # tests for the passes that are used at all
    enrol: list[str] = Field(min_length=1)  # tests, each a way to enrol a household
    taught: str | None = None  # tests, for passes that are added to each of those
    mixed: float = Field(0, ge=0, le=1)
    by: str = "condition"
    fixed_camera: bool = False
    households: int = Field(40, ge=1)
    spoil: str | None = None  # tests, for passes to try blurred and dim as well
    everyday: list[str] = []  # tests, each for passes in one outfit, to fit the generator to


class Plan(Settings):
    """The whole file."""

    site: list[Entry] = Field(min_length=1)

    @classmethod
    def read(cls, path: Path) -> "Plan":
        """Paths in it start from its own folder."""
        try:
            table = tomli.loads(read_text(path, "list of sites"))
            return cls.model_validate(table, context={"folder": path.absolute().parent})
        except (tomli.TOMLDecodeError, ValidationError) as error:
            raise GaitwatchError(f"{path}: {' '.join(str(error).split())}") from None

    def sites(self, population: Population, cache: Path) -> Iterator[Site]:
        """Each pass is tracked as `identify` would, and as `enrol` would if it may be enrolled."""
        for entry in self.site:
            everything, wanted = _listed(entry)
            taught = chosen(wanted, entry.taught) if entry.taught else []
            rules = [chosen(wanted, tests) + taught for tests in entry.enrol]
            enrolled = list(dict.fromkeys(each for rule in rules for each in rule))
            probes = _tracks(entry, everything, wanted, cache)
            to_enrol = _tracks(entry, everything, enrolled, cache, careful=True)
            column = column_named(entry.by, wanted[0].columns)
            recorded = {
                each: Recorded(
                    f"{entry.data_set} {each.person}",
                    each.columns[column],
                    enrollable(each, to_enrol[each]),
                    probes[each],
                    population,
                )
                for each in wanted
            }
            passes = list(recorded.values())
            passes += [each.glimpsed() for each in passes[::GLIMPSED_EVERY]]
            to_spoil = chosen(wanted, entry.spoil) if entry.spoil else []
            for kind, spoiler in BLURRING.items() if to_spoil else ():
                spoilt = _tracks(entry, everything, to_spoil, cache, spoiler=spoiler)
                passes += [recorded[each].seen_as(kind, spoilt[each]) for each in to_spoil]
            yield Site(
                entry.name,
                entry.data_set,
                passes,
                [[recorded[each] for each in rule] for rule in rules],
                entry.fixed_camera,
                entry.mixed,
                entry.households,
            )

    def walks(self, cache: Path) -> Iterator[list[Cycle]]:
        """The best segment of every pass, once."""
        found: dict[object, list[Tracked]] = {}
        for entry in self.site:
            everything, wanted = _listed(entry)
            tracks = _tracks(entry, everything, wanted, cache)
            found |= {each.request: tracks[each][:1] for each in wanted}
        return filter(None, (_best_segment(track) for own in found.values() for track in own))

    def everyday(self, cache: Path) -> Iterator[list[list[list[Cycle]]]]:
        """For each set of passes in one outfit, their cycles by person and pass."""
        for entry in self.site:
            for tests in entry.everyday:
                everything, wanted = _listed(entry)
                wanted = chosen(wanted, tests)
                tracks = _tracks(entry, everything, wanted, cache)
                people: dict[str, list[list[Cycle]]] = defaultdict(list)
                for each in wanted:
                    people[each.person] += filter(None, map(_best_segment, tracks[each][:1]))
                yield [own for own in people.values() if own]


def _best_segment(track: Tracked) -> list[Cycle]:
    segments = {} if track.fault else segments_of(track.cycles)
    best = max(segments, key=lambda manner: segments[manner].quality, default=None)
    return [cycle for cycle in track.cycles if cycle.manner == best]


def _listed(entry: Entry) -> tuple[list[Labelled], list[Labelled]]:
    everything = read_source(entry.passes).passes
    return everything, chosen(everything, entry.only) if entry.only else everything


def _tracks(
    entry: Entry,
    everything: list[Labelled],
    wanted: list[Labelled],
    cache: Path,
    *,
    careful: bool = False,
    spoiler: Spoiler = iter,
) -> dict[Labelled, list[Tracked]]:
    enrolled = wanted if careful else ()
    settings = PipelineSettings()
    return tracked(
        everything, wanted, settings, cache, entry.fps, entry.silhouettes, enrolled, spoiler
    ).load()
