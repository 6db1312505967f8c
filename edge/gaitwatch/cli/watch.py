"""`gaitwatch watch`."""

import json
from typing import Annotated

import typer

from gaitwatch.cli import common
from gaitwatch.config import load_config
from gaitwatch.diagnostics.feed import news_on
from gaitwatch.service.mqtt.broker import Broker
from gaitwatch.system.text import printable

ANY_BOX = "+"


def watch(
    broker: common.BrokerAddress = None,
    box: Annotated[
        str, typer.Option(metavar="NAME", help="Follow one box only.", show_default=False)
    ] = ANY_BOX,
    cycles: Annotated[bool, typer.Option("--cycles", help="Show cycle events too.")] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print each event as a line of JSON, with its box.")
    ] = False,
    config: common.ConfigFile = None,
    overrides: common.Overrides = None,
) -> None:
    """Follow the events, alerts and health of every box on a broker."""
    overrides = common.with_options(overrides, broker=broker)
    if box != ANY_BOX:
        overrides.append(f"mqtt.box={box}")  # which checks the name
    settings = load_config(config, overrides)
    levels = ["+/pass", "+/fall", "+/change", "+/alert"]
    if cycles:
        levels.append("+/cycle")
    if not as_json:
        levels += ["availability", "status"]
    topics = [f"gaitwatch/{box}/{level}" for level in levels]
    for news in news_on(Broker(settings.mqtt), topics):
        if as_json:
            line = json.dumps({"box": news.box, **news.fields})
        else:
            line = f"{news.box}: {news.text}"
        lines = [line]
        if news.explanation and not as_json:
            lines.append(f"    {news.explanation}")
        common.say("\n".join(map(printable, lines)))
