"""The `gaitwatch-lab` command: options and printing. It alone in the lab imports `cli/`."""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from gaitwatch.cli import common
from gaitwatch.cli import main as gaitwatch
from gaitwatch.cli.common import Overrides
from gaitwatch.config import load_config
from gaitwatch.gallery.store import Gallery
from gaitwatch.inference.estimator import Estimator
from gaitwatch.inference.loading import open_estimator
from gaitwatch.recognition.index import Index
from gaitwatch.signatures import NAMES
from gaitwatch.signatures.population import SHIPPED
from gaitwatch.system.text import counted
from gaitwatch.types import GaitwatchError
from gaitwatch_lab.schemas import schemas as payload_schemas

try:
    from gaitwatch_lab import (
        animating,
        cameras,
        commands,
        endurance,
        fleet,
        footage,
        fusing,
        hazards,
        history_speed,
        killing,
        look_alikes,
        measuring,
        placements,
        speed,
        vision,
    )
    from gaitwatch_lab.evaluation import run as evaluation
    from gaitwatch_lab.evaluation.figures import Figures
    from gaitwatch_lab.evaluation.report import HEADINGS
    from gaitwatch_lab.evaluation.work import workers
    from gaitwatch_lab.home_assistant import trial
    from gaitwatch_lab.modelling.plan import Plan
    from gaitwatch_lab.training import gait_types
    from gaitwatch_lab.training import run as training
    from gaitwatch_lab.victims import Fault
    from gaitwatch_lab.volume.clips import legs_in_clips, thighs_table
    from gaitwatch_lab.volume.picture import volume_picture
    from gaitwatch_lab.volume.trial import errors_by_heading
except ModuleNotFoundError as error:
    raise SystemExit(
        f"gaitwatch-lab needs {error.name}; install gaitwatch with its [lab] extra"
    ) from None

SHOWN = "rank1", "eer", "named", "strangers_named", "no_signature"  # of an evaluation's figures

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
train = typer.Typer(no_args_is_help=True, help="Fit the parts that learn.")
app.add_typer(train, name="train")
population = typer.Typer(no_args_is_help=True, help="Make the model of the population.")
app.add_typer(population, name="population")

MotionFile = Annotated[Path, typer.Argument(metavar="MOTION.tar.xz", help="Motion-captured walks.")]
PlanFile = Annotated[Path, typer.Argument(metavar="SITES.toml", help="Lists real recordings.")]
ModelFolder = Annotated[Path, typer.Option(metavar="DIR", help="By default, the shipped model.")]
Parameters = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The generator's; by default the shipped ones.")
]
Cache = Annotated[Path, typer.Option(metavar="DIR", help="For work that need not be done twice.")]


def _show(figures: dict[str, float]) -> None:
    print(json.dumps({name: round(figure, 3) for name, figure in figures.items()}), flush=True)


def _percent(figure: Figures | None) -> str:
    if not figure:
        return ""
    return f"{100 * figure['value']:.1f} ({100 * figure['low']:.0f}–{100 * figure['high']:.0f})"


def _default_model() -> Estimator:
    return open_estimator(load_config(None).model)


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
def masks(folder: Path, overrides: Overrides = None) -> None:
    """Mean IoU with true masks. FOLDER holds masks.npz, and NAME.mp4 for each array in it."""
    _show(vision.mask_overlap(folder, load_config(None, overrides or [])))


@app.command()
def tracks(clip: Path, boxes: Path, overrides: Overrides = None) -> None:
    """IDF1 against true boxes. BOXES has the columns frame, track, left, top, width, height."""
    _show(vision.tracking_accuracy(clip, boxes, load_config(None, overrides or [])))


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
    settings = load_config(None, overrides or [])
    for name in names or placements.PLACEMENTS:
        counts = placements.measure(placements.PLACEMENTS[name], enrolled, others, settings)
        print(json.dumps({"placement": name, **counts}), flush=True)


@app.command()
def posts(people: Annotated[int, typer.Option(min=2)] = 20) -> None:
    """Thigh angles and rank 1 of three model-based methods, behind a post and under speckle."""
    from gaitwatch_lab.posts import compared

    for row in compared(people):
        print(json.dumps(row), flush=True)


@app.command()
def measures(people: Annotated[int, typer.Option(min=1)] = 6) -> None:
    """Gait types and measures of synthetic walkers, through the real model."""
    for found in measuring.synthetic_errors(people, _default_model()):
        print(json.dumps(found), flush=True)


@app.command()
def metres(folder: Path) -> None:
    """Heights and speeds against a calibration.

    FOLDER holds a video, boxes.csv, and Tsai's calibration.xml.
    """
    _show(measuring.against_calibration(folder, _default_model()))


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
    _show(measuring.limps(people, size, _default_model() if model else None))


@app.command()
def falls(
    passes: Annotated[int, typer.Option(min=4, help="Under an overhead camera.")] = 200,
    fallers: Annotated[int, typer.Option(min=1, help="Of each hard kind.")] = 30,
) -> None:
    """False falls under an overhead camera, and hard ones that are found, in drawn scenes."""
    _show(hazards.falls(_default_model(), passes, fallers))


@app.command()
def weather(minutes: Annotated[float, typer.Option(min=0.1)] = 60) -> None:
    """Passes that are reported in empty scenes with snow, noise, wind and changing light."""
    _show(hazards.empty_scenes(_default_model(), minutes))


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
    if folder:
        _show(fusing.recorded_views(folder, angles))
    else:
        _show(fusing.synthetic_views(people, angles))


@app.command()
def volume(
    clips: Annotated[list[str] | None, typer.Argument(metavar="[CLIP]...")] = None,
    names: Annotated[
        list[str] | None, typer.Option("--camera", metavar="NAME", help="For each clip.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="OUT.csv", help="The picture is OUT.png.")
    ] = None,
    ring: Annotated[int, typer.Option("--views", min=3, help="In the trial.")] = 3,
    people: Annotated[int, typer.Option(min=1, help="For each heading of the trial.")] = 3,
    video: Annotated[bool, typer.Option("--video", help="The trial uses the real model.")] = False,
    fps: common.Fps = 25,
    silhouettes: common.Silhouettes = False,
    config: common.ConfigFile = None,
    overrides: Overrides = None,
) -> None:
    """Thigh angles from three clips or more that start together. With none, a synthetic trial."""
    if not (clips or names or out):
        for figures in errors_by_heading(ring, people, _default_model() if video else None):
            _show(figures)
        return
    if not out:
        raise GaitwatchError("give --out, the name of a new .csv file")
    common.require_new(out, ".csv")
    common.require_new(out.with_suffix(".png"), ".png")
    settings = load_config(config, overrides or [])
    passes = legs_in_clips(clips or [], names or [], settings, fps, silhouettes)
    common.save_new(out, thighs_table(passes).encode(), ".csv")
    common.save_new(out.with_suffix(".png"), volume_picture(passes), ".png")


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
def home_assistant(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="Its environment, installed here if missing.")
    ],
    page: Annotated[Path, typer.Option(metavar="FILE", help="Holds the automations.")] = Path(
        "docs/home-assistant.md"
    ),
) -> None:
    """Try discovery, the entities and the manual's automations on real Home Assistant Core."""
    print(json.dumps(trial.check(folder.absolute(), page), indent=1))


@app.command()
def schemas(folder: Path) -> None:
    """Write the JSON Schema of each MQTT payload."""
    folder.mkdir(exist_ok=True)
    for name, schema in payload_schemas().items():
        (folder / f"{name}.json").write_text(json.dumps(schema, indent=1) + "\n")


@train.command()
def cnn(
    out: Annotated[Path, typer.Argument(metavar="OUT.onnx")],
    folder: Annotated[
        Path | None, typer.Option("--gallery", metavar="DIR", help="Fit it to these people.")
    ] = None,
    walkers: Annotated[
        int | None, typer.Option(min=2, help="Synthetic ones: 600, or 60 beside a gallery.")
    ] = None,
    steps: Annotated[int | None, typer.Option(min=10, help="4000, or 600 with a gallery.")] = None,
    anny: Annotated[
        bool, typer.Option("--anny", help="Give the walkers Anny's bodies, not capsules.")
    ] = False,
) -> None:
    """Train the network of `signature = "cnn"`: afresh, or further on a site's own people."""
    common.require_new(out, ".onnx")
    gallery = Gallery(folder) if folder else None
    common.save_new(out, training.energy_network(gallery, walkers, steps, anny=anny), ".onnx")
    if gallery:
        print(
            "It has learnt from these people, and `gallery remove` does not reach it: "
            "train it again after a removal."
        )


@train.command()
def model(
    motion: MotionFile,
    out: Annotated[Path, typer.Argument(metavar="OUT.onnx")],
    people: Annotated[int, typer.Option(min=1)] = 5000,
    steps: Annotated[int, typer.Option(min=20)] = 48000,
    cache: Cache = Path("segmenter-cache"),
) -> None:
    """Train the segmenter, on synthetic people alone."""
    common.require_new(out, ".onnx")
    training.require("torch", "anny")
    from gaitwatch_lab.modelling import run  # torch takes seconds to load

    weights = training.segmenter(run.generator(motion, run.REALISM), people, steps, cache)
    common.save_new(out, weights, ".onnx")


@train.command()
def strides(motion: MotionFile, out: Annotated[Path, typer.Argument(metavar="OUT.npz")]) -> None:
    """Learn the model of motion of `signature = "condensation"`, from synthetic people alone."""
    common.require_new(out, ".npz")
    from gaitwatch_lab.modelling.motion import Motion
    from gaitwatch_lab.training.strides import learnt

    common.save_new(out, learnt(Motion.read(motion)), ".npz")


@train.command()
def types(
    listed: Annotated[
        Path, typer.Argument(metavar="LIST.csv", help="With the columns file, person and gait.")
    ],
    out: Annotated[Path, typer.Argument(metavar="OUT.json")],
    fps: common.Fps = 25,
    silhouettes: common.Silhouettes = False,
    overrides: Overrides = None,
) -> None:
    """Fit the gait types to your own labelled clips, for the setting `gait_types`."""
    common.require_new(out, ".json")
    tree, report = gait_types.fitted(listed, load_config(None, overrides or []), fps, silhouettes)
    print(report)
    common.save_new(out, tree.model_dump_json(indent=1).encode(), ".json")


@train.command()
def matcher(
    folder: Annotated[Path, typer.Option("--gallery", metavar="DIR")],
    config: common.ConfigFile = None,
    overrides: Overrides = None,
) -> None:
    """Fit the `signature` setting's matcher into the gallery's cache.

    A box without scikit-learn can then use it.
    """
    settings = load_config(config, overrides or [])
    index = Index.load([Gallery(folder)], settings.method)
    people = counted(len(index.people), "person")
    print(f"Fitted {settings.signature} to {people}. Do so again after each change.")


@population.command()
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


@population.command("learn")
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


@population.command()
def gaits(plan: PlanFile, cache: Cache = Path("population-cache")) -> None:
    """Print how healthy walks spread, to set the limits of the gait types by."""
    from gaitwatch_lab.modelling.healthy import spread_of

    with workers(None, None):
        print(json.dumps(spread_of(Plan.read(plan).walks(cache.absolute()))))


@population.command("calibrate")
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


def main() -> None:
    """The entry point."""
    gaitwatch.run_app(app)
