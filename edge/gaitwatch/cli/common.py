"""Options and steps that several commands share."""

import sys
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from gaitwatch.events import Message
from gaitwatch.system.files import write_atomically
from gaitwatch.system.text import printable
from gaitwatch.types import GaitwatchError

MaybeGalleryFolder = Annotated[
    Path | None, typer.Option("--gallery", metavar="DIR", help="The gallery's folder.")
]
ConfigFile = Annotated[
    Path | None,
    typer.Option(
        "--config", metavar="FILE", envvar="GAITWATCH_CONFIG", help="A TOML file of settings."
    ),
]
Overrides = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override one setting.")
]
Fps = Annotated[float, typer.Option(help="The frame rate of image folders.")]
Retime = Annotated[
    float,
    typer.Option(metavar="FACTOR", help="For a wrong frame rate: 3 if it plays 3 times too fast."),
]
Silhouettes = Annotated[
    bool, typer.Option("--silhouettes", help="The images are masks already: white on black.")
]
Candidates = Annotated[
    int, typer.Option(min=0, metavar="N", help="List the N likeliest people in each event.")
]
SourceOption = Annotated[
    str | None, typer.Option(help="usb:N, picamera:N, jetson:N, rtsp://…, loop:FILE, or a clip.")
]
BrokerAddress = Annotated[
    str | None, typer.Option("--broker", help="HOST, HOST:PORT or mqtts://HOST:PORT.")
]
CameraName = Annotated[str | None, typer.Option("--camera", metavar="NAME", help="Which camera.")]
Person = Annotated[str, typer.Argument(metavar="PERSON")]
BoxName = Annotated[str, typer.Argument(metavar="BOX")]
PIPE_COLUMNS = 1000
CLIP_HELP = "Video files, or folders of numbered images."


def with_options(
    overrides: Sequence[str] | None, gallery: Path | None = None, broker: str | None = None
) -> list[str]:
    """The `--set` overrides, with those that `--gallery` and `--broker` stand for."""
    options = {"gallery": gallery, "mqtt.broker": broker}
    return [*(overrides or ()), *(f"{key}={value}" for key, value in options.items() if value)]


def say(line: str) -> None:
    """Prints a line at once, for someone who is waiting."""
    print(line, flush=True)


def complain(message: object) -> None:
    """Prints a warning or an error."""
    print(printable(f"gaitwatch: {message}"), file=sys.stderr)


def print_json(event: Message) -> None:
    """Prints an event in one piece, since cameras have a thread each."""
    sys.stdout.write(f"{event.model_dump_json()}\n")
    sys.stdout.flush()


def confirmed(question: str) -> bool:
    """Asks for a yes or a no. No answer is a no."""
    try:
        return typer.confirm(question)
    except typer.Abort:
        print()
        return False


def ids_meant(people: Iterable[str], enrolled: Iterable[str]) -> dict[str, str]:
    """Each id as it is meant. At a terminal, it asks about a new one that differs only by case."""
    meant = {person: person for person in people}
    if not (sys.stdin and sys.stdin.isatty()):
        return meant
    known = set(enrolled)
    by_folded = {person.casefold(): person for person in sorted(known)}
    for person in meant:
        other = by_folded.setdefault(person.casefold(), person)
        if person in known or other == person:
            continue
        question = f"{person!r} differs from {other!r} only by case. Is this {other!r}?"
        try:
            if typer.confirm(question, None, err=True):
                meant[person] = other
        except typer.Abort:
            raise GaitwatchError("not answered, so nothing is changed") from None
    return meant


def exit_for(done: int, failed: int) -> typer.Exit:
    """Status 0 if nothing failed, 1 if a part did, and 2 if all did."""
    if not failed:
        return typer.Exit(0)
    return typer.Exit(1 if done else 2)


def require_new(path: Path, suffix: str) -> None:
    """Refuses a path that is taken, or has another suffix or no folder."""
    if path.suffix.lower() != suffix or path.exists() or not path.parent.is_dir():
        raise GaitwatchError(
            f"{path}: give the name of a new {suffix} file, in a folder that exists"
        )


def save_new(path: Path, content: bytes, suffix: str) -> None:
    """Writes a file that must not exist yet, and says so."""
    require_new(path, suffix)
    write_atomically(path, content)
    print(f"Saved {path}.")


def show_records(rows: Sequence[dict[str, str]], optional: Collection[str] = ()) -> None:
    """Prints a table whose headings are the rows' keys, without optional columns that are empty."""
    shown = [key for key in rows[0] if key not in optional or any(row[key] for row in rows)]
    show_table(shown, [[row[key] for key in shown] for row in rows])


def show_table(columns: list[str], rows: list[list[str]]) -> None:
    """Prints a table, which is folded only at a terminal."""
    from rich.console import Console  # a daemon draws nothing, and has no memory to spare
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    for column in columns:
        table.add_column(column, overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    width = None if sys.stdout.isatty() else PIPE_COLUMNS
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)
