"""The `gaitwatch-lab` command."""

import typer

from gaitwatch.cli.main import run_app

try:
    from gaitwatch_lab.cli import (
        accuracy,
        evaluating,
        performance,
        population,
        subscribers,
        training,
        volume,
    )
except ModuleNotFoundError as error:
    raise SystemExit(
        f"gaitwatch-lab needs {error.name}; install gaitwatch with its [lab] extra"
    ) from None

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (evaluating, accuracy, volume, performance, subscribers):
    app.add_typer(commands.app)
app.add_typer(training.app, name="train")
app.add_typer(population.app, name="population")


def main() -> None:
    """The entry point."""
    run_app(app)
