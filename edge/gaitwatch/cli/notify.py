"""`gaitwatch notify test`."""

from typing import Annotated

import typer

from gaitwatch.cli import common
from gaitwatch.config import load_config
from gaitwatch.service.notifications.address import Address
from gaitwatch.system.settings import suggestion
from gaitwatch.system.text import printable
from gaitwatch.types import GaitwatchError

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None)


@app.callback()
def _about() -> None:
    """Check where alerts are sent."""


@app.command("test")
def send_test(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Of a [notify.NAME]; or else all.")
    ] = None,
    config: common.ConfigFile = None,
    overrides: common.Overrides = None,
) -> None:
    """Send a test message now. It needs no daemon and no broker."""
    settings = load_config(config, overrides)
    if name is not None and name not in settings.notify:
        raise GaitwatchError(f"there is no [notify.{name}]{suggestion(name, settings.notify)}")
    if not settings.notify:
        raise GaitwatchError("there is nowhere to send it; add a [notify.NAME] to the config file")
    names = list(settings.notify) if name is None else [name]
    title = printable(f"gaitwatch {settings.mqtt.box}: test")
    failed = 0
    for each in names:
        try:
            address = Address(settings.notify[each].url.read())
            address.send(title, "This is a test. Alerts will arrive here.")
        except GaitwatchError as error:
            common.complain(f"notify {each}: {error}")
            failed += 1
        else:
            common.say(printable(f"Sent a test to {each}."))
    raise common.exit_for(len(names) - failed, failed)
