"""Options and steps that several commands share."""

import sys
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from gaitwatch.events import Message
from gaitwatch.gallery.records import Manifest, Removal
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
CLIP_HELP = "Video files, or folders of numbered images."

# The camera of events and enrolments that come from clips.
CLIP_CAMERA = "clip"


def with_options(
    overrides: Sequence[str] | None, gallery: Path | None = None, broker: str | None = None
) -> list[str]:
    options = {"gallery": gallery, "mqtt.broker": broker}
    return [*(overrides or ()), *(f"{key}={value}" for key, value in options.items() if value)]


def complain(message: object) -> None:
    print(printable(f"gaitwatch: {message}"), file=sys.stderr)


def print_json(event: Message) -> None:
    sys.stdout.write(
        f"{event.model_dump_json()}\n"
    )  # in one piece, since cameras have a thread each
    sys.stdout.flush()


def confirmed(question: str) -> bool:
    try:
        return typer.confirm(question)
    except typer.Abort:
        print()
        return False


def ids_meant(people: Iterable[str], enrolled: Iterable[str]) -> dict[str, str]:
    """At a terminal, asks about each new id that differs from another only by case. In a script, each is itself."""
    meant = {person: person for person in people}
    if not (sys.stdin and sys.stdin.isatty()):
        return meant
    known = set(enrolled)
    by_folded = {person.casefold(): person for person in sorted(known)}
    for person in meant:
        other = by_folded.setdefault(person.casefold(), person)
        if person in known or other == person:
            continue
        try:
            if typer.confirm(
                f"{person!r} differs from {other!r} only by case. Is this {other!r}?",
                None,
                err=True,
            ):
                meant[person] = other
        except typer.Abort:
            raise GaitwatchError("not answered, so nothing is changed") from None
    return meant


def exit_for(done: int, failed: int) -> typer.Exit:
    return typer.Exit(0 if not failed else 1 if done else 2)


def require_not_erased(person: str, manifest: Manifest, removals: Sequence[Removal]) -> None:
    """For lists, which may be older than a removal."""
    if person not in manifest.people and any(removal.is_of(person) for removal in removals):
        raise GaitwatchError(
            f"{person!r} was erased, and no list brings them back; use `enrol --person` if they agree"
        )


def require_new(path: Path, suffix: str) -> None:
    if path.suffix.lower() != suffix or path.exists() or not path.parent.is_dir():
        raise GaitwatchError(
            f"{path}: give the name of a new {suffix} file, in a folder that exists"
        )


def save_new(path: Path, content: bytes, suffix: str) -> None:
    require_new(path, suffix)
    write_atomically(path, content)
    print(f"Saved {path}.")


def show_records(rows: Sequence[dict[str, str]], optional: Collection[str] = ()) -> None:
    """Prints a table whose headings are the rows' keys, without optional columns that are empty."""
    shown = [key for key in rows[0] if key not in optional or any(row[key] for row in rows)]
    show_table(shown, [[row[key] for key in shown] for row in rows])


def show_table(columns: list[str], rows: list[list[str]], *, hide_empty: bool = False) -> None:
    from rich.console import Console  # a daemon draws nothing, and has no memory to spare
    from rich.table import Table

    shown = [n for n in range(len(columns)) if not hide_empty or any(row[n] for row in rows)]
    table = Table(box=None, pad_edge=False)
    for n in shown:
        table.add_column(columns[n], overflow="fold")
    for row in rows:
        table.add_row(*(printable(row[n]) for n in shown))
    Console(
        markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 1000
    ).print(table)
