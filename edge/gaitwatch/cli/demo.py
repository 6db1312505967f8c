"""`gaitwatch demo`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from gaitwatch.cli import common
from gaitwatch.cli.enrol import enrol_all
from gaitwatch.diagnostics.replay import Replay
from gaitwatch.cli.run import run_until_stopped
from gaitwatch.config import Config, load_config
from gaitwatch.enrolment.lists import Request
from gaitwatch.events import Event, Fall
from gaitwatch.gallery.store import Gallery
from gaitwatch.inference.loading import fetch_model
from gaitwatch.service.daemon import Daemon
from gaitwatch.service.settings import CameraSettings
from gaitwatch.synthetic import Scene, Walk, Walker, crossing

RESIDENTS = {
    "walker-a": Walker.random(1),
    "walker-b": Walker.random(2),
    "walker-c": Walker.random(3),
}
STRANGER = {"stranger": Walker.random(9)}
PLACES = {
    "zones": {"path": [(0.06, 0.68), (0.94, 0.68), (0.98, 0.92), (0.02, 0.92)]},
    "line": [(0.7, 0.6), (0.74, 0.98)],
    "inside": (0.78, 0.66),
}


def demo(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where the clips and the video go.")
    ] = Path("gaitwatch-demo"),
    page: Annotated[
        bool, typer.Option("--page", help="Then play the walks live, on the status page.")
    ] = False,
    overrides: common.Overrides = None,
) -> None:
    """Try gaitwatch on drawn walkers, with no camera, broker or gallery."""
    settings = load_config(None, overrides or [])
    print("These walkers are synthetic: drawn figures, far easier to tell apart than real people.")
    print("The pipeline and the model are the real ones.", flush=True)
    fetch_model(settings.model.cache)
    out.mkdir(parents=True, exist_ok=True)

    def render(name: str, walker: Walker, take: int) -> str:
        clip = out / f"{name}-{take}.mp4"
        Scene([crossing(walker, leftwards=take % 2 == 0, seed=take)], seed=take).write(clip)
        return str(clip)

    passes: list[Event] = []

    def report(event: Event | Fall) -> None:
        if event.type == "pass":
            common.print_json(event)
            passes.append(event)

    with TemporaryDirectory() as folder:
        print(f"\nEnrolling {len(RESIDENTS)} walkers, from one walk each way:", flush=True)
        requests = [
            Request(render(name, walker, take), name)
            for name, walker in RESIDENTS.items()
            for take in (1, 2)
        ]
        enrol_all(Gallery(Path(folder)), settings, requests)
        print("\nA new walk of each, and of a stranger. The events:", flush=True)
        truth = {render(name, walker, 3): name for name, walker in (RESIDENTS | STRANGER).items()}
        Replay(settings).identify([Path(folder)], list(truth), report, common.complain, out / "annotated.mp4")
        print()
        rows = [
            [truth[each.source], each.outcome, each.person or each.reason or "", str(each.score)]
            for each in passes
        ]
        common.show_table(["who walked", "outcome", "person", "score"], rows)
        print(f"\nThe annotated video is {out / 'annotated.mp4'}", flush=True)
        if page:
            _play(settings, Path(folder), out / "parade.mp4")


def _play(settings: Config, gallery: Path, clip: Path) -> None:
    walks: list[Walk] = []
    for take, walker in enumerate((RESIDENTS | STRANGER).values()):
        walks.append(
            crossing(
                walker,
                leftwards=take % 2 == 1,
                seed=take,
                start_s=walks[-1].end_s + 0.5 if walks else 1,
            )
        )
    Scene(walks, seed=1).write(clip)
    camera = CameraSettings.model_validate({"source": f"loop:{clip}", **PLACES})
    with TemporaryDirectory() as state:
        web, mqtt = (
            settings.web.model_copy(update={"enabled": True}),
            settings.mqtt.model_copy(update={"box": "demo"}),
        )
        parts = {
            "gallery": gallery,
            "state": Path(state),
            "cameras": {"porch": camera},
            "web": web,
            "mqtt": mqtt,
        }
        print(
            f"The status page is at http://{web.bind}:{web.port}/ until you press Ctrl-C.",
            flush=True,
        )
        run_until_stopped(Daemon(lambda: settings.model_copy(update=parts), lambda _: None))
