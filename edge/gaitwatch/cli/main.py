"""The `gaitwatch` command."""

import logging
import sys
import traceback
from collections.abc import Callable
from typing import Annotated

import typer

from gaitwatch.cli import (
    boxes,
    calibrate,
    collect,
    demo,
    doctor,
    editing,
    enrol,
    fleet,
    gallery,
    history,
    identify,
    joints,
    model,
    output,
    publish,
    review,
    run,
    search,
    watch,
)
from gaitwatch.cli.common import complain
from gaitwatch.system.release import RELEASE
from gaitwatch.types import GaitwatchError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo.demo,
    enrol.enrol,
    identify.identify,
    joints.joints,
    calibrate.calibrate,
    run.run,
    run.status,
    doctor.doctor,
    watch.watch,
    history.history,
    fleet.fleet,
):
    app.command()(command)
gallery_app = typer.Typer(
    no_args_is_help=True, help="Manage enrolled people, and publish them to boxes."
)
GALLERY_COMMANDS: dict[str, Callable[..., None]] = {
    "list": gallery.list_people,
    "show": gallery.show,
    "search": search.search,
    "check": gallery.check,
    "log": gallery.log,
    "set": editing.set_details,
    "rename": editing.rename,
    "merge": editing.merge,
    "remove": editing.remove,
    "erase-expired": editing.erase_expired,
    "import": editing.import_list,
    "export": editing.export,
    "publish": publish.publish,
    "serve": publish.serve,
    "rotate-keys": publish.rotate_keys,
    "provision": boxes.provision,
    "revoke": boxes.revoke,
    "collect": collect.collect,
    "record": history.record,
}
for name, function in GALLERY_COMMANDS.items():
    gallery_app.command(name)(function)
app.add_typer(gallery_app, name="gallery")
app.add_typer(review.app, name="review")
app.add_typer(model.app, name="model")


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
    except GaitwatchError as error:
        complain(error)
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else error)
    except Exception:  # noqa: BLE001  (Python's own status, 1, would claim that the rest was done)
        traceback.print_exc()
    sys.exit(2)


def main() -> None:
    """The entry point."""
    run_app(app)
