"""`gaitwatch demo`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from gaitwatch.cli import common
from gaitwatch.cli.enrol import enrol_and_report
from gaitwatch.cli.run import run_until_stopped
from gaitwatch.config import load_config
from gaitwatch.diagnostics.demo import ENROLLED_TAKES, EVERYONE, NEW_TAKE, RESIDENTS, parade, render
from gaitwatch.diagnostics.replay import Replay
from gaitwatch.enrolment.enroller import Enroller
from gaitwatch.enrolment.lists import Request
from gaitwatch.events import Event, Fall
from gaitwatch.gallery.store import Gallery
from gaitwatch.inference.loading import fetch_model
from gaitwatch.service.daemon import Daemon
from gaitwatch.service.settings import ServiceSettings


def demo(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where the clips and the video go.")
    ] = Path("gaitwatch-demo"),
    page: Annotated[
        bool, typer.Option("--page", help="Then play the walks live, on the page.")
    ] = False,
    overrides: common.Overrides = None,
) -> None:
    """Try gaitwatch on drawn walkers, with no camera, broker or gallery."""
    settings = load_config(None, overrides)
    print("These walkers are synthetic: drawn figures, far easier to tell apart than real people.")
    common.say("The pipeline and the models are the real ones.")
    fetch_model(settings.model.cache)
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as folder:
        gallery = Path(folder)
        common.say(f"\nEnrolling {len(RESIDENTS)} walkers, from one walk each way:")
        requests = [
            Request(render(out, name, take), name) for name in RESIDENTS for take in ENROLLED_TAKES
        ]
        enrol_and_report(Enroller(settings, Gallery(gallery)), requests)
        _identify(settings, gallery, out)
        if page:
            _play(settings, gallery, out)


def _identify(settings: ServiceSettings, gallery: Path, out: Path) -> None:
    common.say("\nA new walk of each, and of a stranger. The events:")
    truth = {render(out, name, NEW_TAKE): name for name in EVERYONE}
    rows = []

    def report(event: Event | Fall) -> None:
        if event.type == "pass":
            common.print_json(event)
            detail = event.person or event.reason or ""
            rows.append([truth[event.source], event.outcome, detail, str(event.score)])

    video = out / "annotated.mp4"
    Replay(settings).identify([gallery], list(truth), report, common.complain, video)
    print()
    common.show_table(["who walked", "outcome", "person", "score"], rows)
    common.say(f"\nThe annotated video is {video}")


def _play(settings: ServiceSettings, gallery: Path, out: Path) -> None:
    with TemporaryDirectory() as state:
        box = parade(settings, gallery, Path(state), out / "parade.mp4")
        address = f"http://{box.web.bind}:{box.web.port}/"
        if box.web.token and not settings.web.token:  # the user's own is not for printing
            address += f"#token={box.web.token.read()}"
        common.say(f"The page is at {address} until you press Ctrl-C.")
        common.say("Within a minute it has a history, a stranger to review, and a fall.")
        run_until_stopped(Daemon(lambda: box, lambda _: None))
