"""`gaitwatch setup`."""

import ipaddress
import os
import shlex
import socket
from pathlib import Path
from typing import Annotated

import typer

from gaitwatch.cli import common
from gaitwatch.cli.setup_questions import interview
from gaitwatch.cli.setup_steps import Steps
from gaitwatch.diagnostics.draft import Draft
from gaitwatch.diagnostics.reloading import ask_to_reload
from gaitwatch.diagnostics.trials import BrokerChoice, readings_of
from gaitwatch.service.mqtt_settings import is_loopback
from gaitwatch.system.settings import Secret
from gaitwatch.system.text import printable
from gaitwatch.types import GaitwatchError

USUAL_CONFIG = Path("gaitwatch.toml")


def setup(
    config: common.ConfigFile = None,
    source: Annotated[
        str | None, typer.Option(help="usb:N, picamera:N, jetson:N, rtsp://… or loop:FILE.")
    ] = None,
    camera: common.CameraName = None,
    camera_password_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For rtsp://USER@HOST/PATH.")
    ] = None,
    broker: common.BrokerAddress = None,
    username: Annotated[str | None, typer.Option(metavar="NAME", help="At the broker.")] = None,
    password_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Holds the password for the broker.")
    ] = None,
    ca_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The broker's certificate authority.")
    ] = None,
    allow_plaintext: Annotated[
        bool, typer.Option("--allow-plaintext", help="Use a distant broker that has no TLS.")
    ] = False,
    home_assistant: Annotated[
        bool, typer.Option("--home-assistant", help="Announce this box to Home Assistant.")
    ] = False,
    page: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Serve the page: 127.0.0.1, or 0.0.0.0 for all."),
    ] = None,
    notify_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Holds an Apprise address for alerts.")
    ] = None,
    untested: Annotated[
        bool, typer.Option("--untested", help="Do not try the camera and the broker.")
    ] = False,
    yes: Annotated[
        bool, typer.Option("--yes", help="Change a config file that exists, without asking.")
    ] = False,
) -> None:
    """Find and test the camera and the broker, and write the config file.

    It asks questions, unless options say what to set.
    """
    if not broker and (username or password_file or ca_file or allow_plaintext):
        raise GaitwatchError("a login, --ca-file and --allow-plaintext go with --broker")
    if not source and camera_password_file:
        raise GaitwatchError("--camera-password-file goes with --source")
    draft = _draft_of(config or USUAL_CONFIG, may_change=yes)
    steps = Steps(draft, testing=not untested)
    if not (source or broker or home_assistant or page or notify_file):
        _ask(steps, draft.camera_name(camera))
    if url := _secret_in(notify_file):
        draft.set_notification(url.strip())
    if page:
        draft.set_page(_checked_bind(page))
    if broker:
        password = _secret_in(password_file)
        steps.broker(BrokerChoice(broker, username, password, ca_file, allow_plaintext))
    if home_assistant:
        draft.set_home_assistant(True)
    if source:
        readings = readings_of(source, password=_secret_in(camera_password_file))
        steps.camera(draft.camera_name(camera), readings)
    _report(draft, draft.save())


def _draft_of(path: Path, *, may_change: bool) -> Draft:
    """What would stop the saving is found before any question is asked."""
    folder = next(each for each in path.absolute().parents if each.exists())
    if not os.access(folder, os.W_OK):
        raise GaitwatchError(f"{folder} cannot be written to; use sudo, or give --config FILE")
    draft = Draft(path)
    question = printable(f"{path} exists. Change it, and keep a copy?")
    if path.exists() and not (may_change or common.confirmed(question)):
        raise GaitwatchError(f"{path} is left as it is; --yes changes it without asking")
    return draft


def _ask(steps: Steps, camera: str) -> None:
    try:
        interview(steps, camera)
    except typer.Abort:
        print()
        raise GaitwatchError("not answered, so nothing is changed") from None


def _secret_in(file: Path | None) -> str | None:
    return Secret(file=file).read() if file else None


def _checked_bind(bind: str) -> str:
    try:
        return str(ipaddress.ip_address(bind))
    except ValueError:
        raise GaitwatchError("--page takes an address: 127.0.0.1, or 0.0.0.0 for all") from None


def _report(draft: Draft, old: Path | None) -> None:
    settings = draft.settings()
    lines = [f"Saved {draft.path}."]
    if old:
        lines.append(f"The old one is kept as {old}.")
    web = settings.web
    if web.enabled and web.token and web.token.file:
        host = "localhost" if is_loopback(web.bind) else socket.gethostname()
        lines.append(f"The page is at http://{host}:{web.port}/, its token in {web.token.file}.")
    is_usual = os.environ.get("GAITWATCH_CONFIG") == str(draft.path)
    option = "" if is_usual else f" --config {shlex.quote(str(draft.path))}"
    if ask_to_reload(settings.state):
        lines.append(f"gaitwatch is reloading. See how it is with: gaitwatch status{option}")
    else:
        lines.append(f"Start the service or the container, or else: gaitwatch run{option}")
    lines.append(f"Enrol someone with: gaitwatch enrol --live --person NAME{option}")
    print("", *map(printable, lines), sep="\n")
