"""The questions of `gaitwatch setup`. An answer that does not work is asked for again."""

import sys
from collections.abc import Callable
from pathlib import Path

import typer

from gaitwatch.capture import address
from gaitwatch.cli.common import complain, say
from gaitwatch.cli.setup_steps import PLAINTEXT_RISK, Steps
from gaitwatch.diagnostics import trials
from gaitwatch.diagnostics.devices import attached_cameras
from gaitwatch.service.mqtt_settings import Address
from gaitwatch.system.text import printable
from gaitwatch.types import GaitwatchError

USUAL_BROKERS = {
    "homeassistant.local": "Home Assistant's Mosquitto add-on",
    "localhost": "a broker on this machine",
}
THIS_MACHINE = "127.0.0.1"
EVERY_INTERFACE = "0.0.0.0"


def interview(steps: Steps, camera: str) -> None:
    """Asks about each part in turn. Enter leaves a part as it is."""
    _until_it_works(lambda: _camera(steps, camera))
    steps.draft.settings()  # no later answer could mend a bad name, or a camera too many
    _until_it_works(lambda: _broker(steps))
    if steps.draft.settings().mqtt.broker:
        steps.draft.set_home_assistant(typer.confirm("Show this box in Home Assistant?", True))
    _page(steps)
    _until_it_works(lambda: _notification(steps))


def _until_it_works(part: Callable[[], None]) -> None:
    while True:
        try:
            return part()
        except GaitwatchError as error:
            complain(error)


def _ask(question: str, *, secret: bool = False) -> str:
    hidden = secret and sys.stdin.isatty()  # a pipe shows nothing, and may have no terminal
    answer = str(typer.prompt(question, "", show_default=False, hide_input=hidden))
    return answer if secret else answer.strip()


def _choose(question: str, choices: dict[str, str]) -> str:
    """A choice by its number, or whatever else is typed."""
    by_number = {str(number): choice for number, choice in enumerate(choices, 1)}
    for number, choice in by_number.items():
        say(printable(f"  {number}  {choice}  ({choices[choice]})"))
    answer = _ask(question)
    return by_number.get(answer, answer)


def _or_enter(current: str | None) -> str:
    return printable(f"Enter keeps {current}") if current else "Enter for none"


def _camera(steps: Steps, name: str) -> None:
    attached = attached_cameras()
    current = steps.draft.settings().cameras.get(name)
    say("\nThese cameras are attached:" if attached else "\nNo camera is attached to this machine.")
    how = "a number, or rtsp://HOST/PATH" if attached else "rtsp://HOST/PATH"
    if current:
        how += f"; {_or_enter(address.public(current.source))}"
    source = _choose(f"Which camera? ({how})", attached)
    if current and not source:
        return
    readings = trials.readings_of(source)
    if address.kind_of(source) == "rtsp" and not readings[0].password:
        username = readings[0].username or _ask("The camera's user name (Enter for none)")
        if username:
            password = _ask("The camera's password", secret=True)
            readings = trials.readings_of(source, username, password)
    steps.camera(name, readings)


def _broker(steps: Steps) -> None:
    say("\nEvents go to an MQTT broker. The usual ones are:")
    keep = _or_enter(steps.draft.settings().mqtt.broker)
    broker = _choose(f"Which broker? (a number, HOST:PORT or mqtts://HOST; {keep})", USUAL_BROKERS)
    if not broker:
        return
    is_plain = trials.crosses_the_network_in_plain(broker)
    if is_plain:
        say(f"Home Assistant's broker has no TLS as installed, and {PLAINTEXT_RISK}.")
        if not typer.confirm("Use plain text?"):
            raise GaitwatchError("then give a broker with TLS, as mqtts://HOST")
    ca_file = None
    if Address.parse(broker).tls:
        typed = _ask("The file of its certificate authority (Enter for the system's)")
        ca_file = Path(typed) if typed else None
    username = _ask("The broker's user name (Enter for none)") or None
    password = _ask("The broker's password", secret=True) if username else None
    steps.broker(trials.BrokerChoice(broker, username, password, ca_file, is_plain))


def _page(steps: Steps) -> None:
    if steps.draft.settings().web.enabled:
        return
    say("\nThe page shows the cameras, and enrols people. It is kept behind a token.")
    if typer.confirm("Turn the page on?", True):
        is_open = typer.confirm("Let other machines open it, over plain HTTP?")
        steps.draft.set_page(EVERY_INTERFACE if is_open else THIS_MACHINE)


def _notification(steps: Steps) -> None:
    say("\nWhen someone is recognised, a message can go to an Apprise address,")
    say("such as ntfys://HOST/TOPIC for a phone, or json://HOST/PATH for a webhook.")
    if url := _ask("Which address? (it is not shown; Enter to skip)", secret=True).strip():
        steps.draft.set_notification(url)
