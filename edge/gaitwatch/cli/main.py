"""The `gaitwatch` command."""

import logging
import sys
import traceback
from typing import Annotated

import typer

from gaitwatch.cli import output
from gaitwatch.cli.lazy import lazy_app
from gaitwatch.system.release import RELEASE

COMMANDS = {
    "demo": "demo:demo",
    "setup": "setup:setup",
    "enrol": "enrol:enrol",
    "identify": "identify:identify",
    "joints": "joints:joints",
    "calibrate": "calibrate:calibrate",
    "run": "run:run",
    "status": "run:status",
    "doctor": "doctor:doctor",
    "watch": "watch:watch",
    "history": "history:history",
    "fleet": "fleet:fleet",
    "notify": "notify:app",
    "gallery": "main:gallery_app",
    "review": "review:app",
    "model": "model:app",
}
GALLERY_COMMANDS = {
    "list": "gallery:list_people",
    "show": "gallery:show",
    "search": "search:search",
    "check": "gallery:check",
    "log": "gallery:log",
    "set": "editing:set_details",
    "rename": "editing:rename",
    "merge": "editing:merge",
    "remove": "editing:remove",
    "suspend": "consent:suspend",
    "resume": "consent:resume",
    "require-consent": "consent:require_consent",
    "erase-expired": "editing:erase_expired",
    "import": "editing:import_list",
    "export": "editing:export",
    "publish": "publish:publish",
    "serve": "publish:serve",
    "rotate-keys": "publish:rotate_keys",
    "provision": "boxes:provision",
    "settings": "box_settings:settings",
    "revoke": "boxes:revoke",
    "collect": "collect:collect",
    "record": "history:record",
}
app = lazy_app(COMMANDS, add_completion=False, pretty_exceptions_enable=False)
gallery_app = lazy_app(GALLERY_COMMANDS)


@gallery_app.callback()
def _about_gallery() -> None:
    """Manage enrolled people, and publish them to boxes."""


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"gaitwatch {RELEASE}")
        raise typer.Exit


@app.callback()
def _about(
    context: typer.Context,
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Recognise enrolled people by their walk."""
    if context.invoked_subcommand in ("run", "watch", "history", "identify"):
        output.end_with_reader()


def run_app(commands: typer.Typer) -> None:
    """Runs a command. An error that the user can mend is one line, and any has status 2."""
    output.outlast_readers()
    logging.basicConfig(level=logging.INFO, format="gaitwatch: %(message)s")
    try:
        try:
            commands()
        finally:
            sys.stdout.flush()
    except Exception as error:  # noqa: BLE001  (Python's status, 1, would claim the rest was done)
        _report(error)
    sys.exit(2)


def _report(error: Exception) -> None:
    # Imported here, so that `--version` does not load numpy.
    from gaitwatch.cli.common import complain
    from gaitwatch.types import GaitwatchError

    if isinstance(error, GaitwatchError):
        complain(error)
    elif isinstance(error, OSError):
        complain(f"{error.filename}: {error.strerror}" if error.filename else error)
    else:
        traceback.print_exception(error)


def main() -> None:
    """The entry point."""
    run_app(app)
