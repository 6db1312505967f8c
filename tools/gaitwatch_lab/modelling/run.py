"""The three steps that make the model: fit the generator, learn from it, and fit the scale."""

from collections.abc import Callable, Iterator
from hashlib import sha256
from pathlib import Path

from rich.console import Console
from rich.progress import Progress, track

from gaitwatch.gallery.records import pack_arrays
from gaitwatch.signatures.comparison import ComparisonParams
from gaitwatch.signatures.likelihood import Scale
from gaitwatch.signatures.population import AVERAGES, GRAPH, Population
from gaitwatch.system.files import write_atomically
from gaitwatch_lab.modelling import drawn, learning, network, realism, scaling
from gaitwatch_lab.modelling.averages import averages
from gaitwatch_lab.modelling.builds import build_of
from gaitwatch_lab.modelling.examples import examples
from gaitwatch_lab.modelling.households import Trial, trials
from gaitwatch_lab.modelling.motion import Motion
from gaitwatch_lab.modelling.outcomes import figures
from gaitwatch_lab.modelling.params import Realism
from gaitwatch_lab.modelling.plan import Plan
from gaitwatch_lab.modelling.walkers import Generator

REALISM = Path(__file__).with_name("realism.json")
BUILDS = 1000
AVERAGING_JOBS = 24
FOLDS = 3  # of people


def generator(motion: Path, parameters: Path) -> Generator:
    """It needs the package anny."""
    recorded = Motion.read(motion)
    fitted = Realism.model_validate_json(parameters.read_bytes())
    seeds = track(range(BUILDS), "Making bodies", console=Console(stderr=True))
    return Generator(recorded, list(map(build_of, seeds)), fitted)


def fit_generator(
    walkers: Generator, plan: Plan, model: Path, cache: Path, report: Callable[[str], None]
) -> Realism:
    """Better parameters than the generator has now, as the model in that folder sees them."""
    target = realism.Target(list(plan.everyday(cache)), Population(model))
    return realism.fitted(walkers, target, report)


def learn(walkers: Generator, blocks: int, steps: int, out: Path, cache: Path) -> None:
    """Writes the graph and the averages. If it is stopped, it carries on from `cache`."""
    code = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    recipe = code + walkers.realism.model_dump_json().encode() + walkers.motion.mean.tobytes()
    cache = cache / sha256(recipe).hexdigest()[:8]
    cache.mkdir(parents=True, exist_ok=True)
    drawn_passes = examples(walkers, blocks, cache)
    with Progress(console=Console(stderr=True)) as bar:
        task = bar.add_task("Training", total=steps)
        embedding = learning.trained(
            drawn_passes,
            steps,
            cache / f"{blocks}-{steps}.pt",
            lambda step: bar.update(task, completed=step),
        )
    write_atomically(out / GRAPH, network.Population(embedding, drawn_passes.waves).as_onnx())
    found = averages(walkers, drawn.staged(), out, AVERAGING_JOBS)
    write_atomically(out / AVERAGES, pack_arrays(found._asdict()))


def calibration_trials(plan: Plan, model: Path, cache: Path) -> tuple[list[Trial], Scale]:
    """The trials at the plan's sites and the drawn ones, and the scale that fits them all."""
    population = Population(model)
    sites = [*plan.sites(population, cache), *drawn.drawn_sites(population)]
    stature = scaling.stature_scale(sites)
    found = [each for site in sites for each in trials(site, stature, ComparisonParams())]
    return found, scaling.fitted(found, stature)


def left_out(found: list[Trial], scale: Scale) -> Iterator[tuple[str, dict[str, dict[str, float]]]]:
    """The figures by a scale fitted to all, and by ones that have not seen the walker."""
    yield "nothing", figures((each, scale) for each in found)

    people = sorted({each.person for each in found})
    data_sets: dict[str, set[str]] = {}
    for each in found:
        data_sets.setdefault(each.site.data_set, set()).add(each.person)
    folds = [set(people[fold::FOLDS]) for fold in range(FOLDS)]
    for name, groups in (("people", folds), ("data set", list(data_sets.values()))):
        scales = [scaling.fitted(found, scale.stature, group) for group in groups]
        by_person = {
            person: own for group, own in zip(groups, scales, strict=True) for person in group
        }
        yield name, figures((each, by_person[each.person]) for each in found)
