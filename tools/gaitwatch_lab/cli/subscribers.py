"""Commands about what subscribers receive."""

import json
from pathlib import Path
from typing import Annotated

import typer

from gaitwatch_lab.home_assistant import trial
from gaitwatch_lab.schemas import schemas as payload_schemas

app = typer.Typer()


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
