"""`gaitwatch history`, and `gaitwatch gallery record`, which keeps a host's."""

import csv
import signal
import sys
import threading
import time
from collections.abc import Collection, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated, get_args

import typer

from gaitwatch.cli import common
from gaitwatch.cli.opening import open_gallery
from gaitwatch.config import load_config
from gaitwatch.events import Outcome
from gaitwatch.gallery.folder import GalleryError
from gaitwatch.gallery.records import PersonRecord, person_id
from gaitwatch.gallery.sheets import as_text
from gaitwatch.gallery.store import Gallery
from gaitwatch.gallery.trusted_clock import LONGEST_GAP_DAYS
from gaitwatch.history import links, listing, retention
from gaitwatch.history.database import HistoryError
from gaitwatch.history.keeper import Plan
from gaitwatch.history.moments import moment_s
from gaitwatch.history.store import TYPES, Filter, History, fleet_history_path, history_path
from gaitwatch.service import hosting
from gaitwatch.service.followed_settings import with_hosts
from gaitwatch.service.notify import Notifier
from gaitwatch.service.recording import Recorder
from gaitwatch.service.settings import MAX_HISTORY_DAYS, ServiceSettings
from gaitwatch.sync.host import Host
from gaitwatch.system.clock import DAY_S, is_synchronised
from gaitwatch.system.files import locked, make_private_subfolder
from gaitwatch.system.settings import suggestion
from gaitwatch.system.text import printable
from gaitwatch.types import GaitwatchError

TABLE_ROWS = 50
TIME_HELP = "Such as 12h, 3d, yesterday, monday, 22:00 or 2030-12-31."
NONE_KEPT = "no history is kept here; set history.days, or on a host run `gallery record`"
MaybeText = str | None


def history(
    since: Annotated[MaybeText, typer.Option(metavar="TIME", help=TIME_HELP)] = None,
    until: Annotated[MaybeText, typer.Option(metavar="TIME", help="A day is included.")] = None,
    person: Annotated[MaybeText, typer.Option(help="Who was named.")] = None,
    camera: common.CameraName = None,
    outcome: Annotated[MaybeText, typer.Option(help="match, unknown or unusable.")] = None,
    box: Annotated[MaybeText, typer.Option(metavar="NAME", help="Which box.")] = None,
    types: Annotated[
        list[str] | None, typer.Option("--type", help="pass, alert, fall or change. Repeatable.")
    ] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Only the latest N; 50 in a table.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON each.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, for a spreadsheet.")] = False,
    fleet: Annotated[
        bool, typer.Option("--fleet", help="Every box's, on a host that is a box too.")
    ] = False,
    folder: common.MaybeGalleryFolder = None,
    config: common.ConfigFile = None,
    overrides: common.Overrides = None,
) -> None:
    """List the passes, alerts and falls that are kept, newest first."""
    if as_json and as_csv:
        raise GaitwatchError("give --json or --csv, not both")
    _require_among([outcome] if outcome else [], get_args(Outcome), "--outcome")
    _require_among(types or [], TYPES, "--type")
    settings = with_hosts(load_config(config, common.with_options(overrides, gallery=folder)))
    zone = settings.timezone
    since_s = None if since is None else moment_s(since, time.time(), zone)
    until_s = None if until is None else moment_s(until, time.time(), zone, is_end=True)
    if since_s is not None and until_s is not None and since_s >= until_s:
        raise GaitwatchError("--since must be earlier than --until")
    path = _tidied_history(settings, fleet=fleet)
    people = _people(settings)
    names = {each: record.display_name for each, record in people.items()}
    meant = None if person is None else _id_of(person, people)
    if not (limit or as_json or as_csv):
        count: int | None = TABLE_ROWS + 1  # one more shows that there are more
    else:
        count = limit
    wanted = Filter(since_s, until_s, meant, camera, outcome, types, limit=count, box=box)
    entries = History(path).entries(wanted)
    rows = (listing.cells_of(each, zone, lambda id_: names.get(id_, id_)) for each in entries)
    if as_json:
        for entry in entries:
            print(printable(listing.json_line(entry.box, entry.event)))
    elif as_csv:
        _print_csv(rows)
    else:
        _print_table(list(rows), limit or TABLE_ROWS)


def _require_among(given: Iterable[str], known: Collection[str], option: str) -> None:
    for each in given:
        if each not in known:
            raise GaitwatchError(f"{option} is one of {', '.join(known)}, not {each!r}")


def _tidied_history(settings: ServiceSettings, *, fleet: bool) -> Path:
    """The file to read, once all that no daemon was there to erase is gone."""
    gallery = Gallery(settings.local_gallery) if settings.local_gallery else None
    usual = [history_path(settings.state), fleet_history_path(settings.state)]
    known = usual + links.histories_of([gallery] if gallery else [])
    paths = [path for path in known if path.exists() and (not fleet or path.name == usual[1].name)]
    if not paths:
        if settings.history.days and not fleet:
            return usual[0]
        raise GaitwatchError(NONE_KEPT)
    if gallery and paths[0].resolve() in links.histories_of([gallery]):
        links.tidy_histories(gallery, common.complain)
        return paths[0]
    with suppress(HistoryError, OSError):  # on a read-only disk it is still not shown
        # A clock that has leapt ahead must not erase everything.
        if time.time() - paths[0].stat().st_mtime < LONGEST_GAP_DAYS * DAY_S or is_synchronised():
            links.tidy(paths[0], None, time.time(), common.complain)
    return paths[0]


def _people(settings: ServiceSettings) -> dict[str, PersonRecord]:
    people: dict[str, PersonRecord] = {}
    for folder in settings.galleries():
        with suppress(GalleryError):  # ids will do
            people |= Gallery(folder).read().people
    return people


def _id_of(typed: str, people: dict[str, PersonRecord]) -> str:
    """From an id, the name that is shown, or an id that was merged."""
    person = person_id(typed)
    if person in people:
        return person
    fitting = [
        each
        for each, record in people.items()
        if person.casefold() in map(str.casefold, (each, record.display_name, *record.former_ids))
    ]
    if len(fitting) == 1:
        return fitting[0]
    if people:
        common.complain(f"no one is enrolled here as {person!r}{suggestion(person, people)}")
    return person


def _print_csv(rows: Iterable[dict[str, str]]) -> None:
    if not sys.stdout.isatty():
        sys.stdout.write("\ufeff")  # without the mark, Excel misreads accents
    sheet = csv.DictWriter(sys.stdout, listing.COLUMNS)
    sheet.writeheader()
    for row in rows:
        cells = {name: as_text(printable(cell).strip()) for name, cell in row.items()}
        sheet.writerow(cells | {"score": row["score"]})  # a number, which may be negative


def _print_table(rows: list[dict[str, str]], limit: int) -> None:
    if not rows:
        print("Nothing in the history fits.")
        return
    has_boxes = len({row["box"] for row in rows}) > 1
    common.show_records(
        [
            {
                "time": row["time"],
                "box": row["box"] if has_boxes else "",
                "camera": ", ".join(filter(None, (row["camera"], row["zones"], row["direction"]))),
                "what happened": row["explanation"],
            }
            for row in rows[:limit]
        ],
        optional=["box"],
    )
    if len(rows) > limit:
        common.complain(f"these are the latest {limit}; for more, give --limit or --until")


def record(
    folder: common.MaybeGalleryFolder = None,
    days: Annotated[
        int | None,
        typer.Option(min=0, max=MAX_HISTORY_DAYS, help="How long to keep events; 0 erases all."),
    ] = None,
    broker: common.BrokerAddress = None,
    config: common.ConfigFile = None,
    overrides: common.Overrides = None,
) -> None:
    """Keep every box's passes, alerts and falls, from the broker, for `gaitwatch history`."""
    settings = load_config(config, common.with_options(overrides, broker=broker))
    gallery = open_gallery(folder, config)
    gallery.require_begun(gallery.read().version)
    path = fleet_history_path(settings.state.resolve())
    if days is None and not settings.history.days:
        raise GaitwatchError("say how long to keep events, with --days N or history.days")
    with ExitStack() as stack:
        _claim(gallery, stack)
        if days == 0:
            for each in {path, *links.histories_of([gallery])}:
                if each.name == path.name:
                    retention.erase(each)
            print("Erased the boxes' history.")
            return
        host = Host(gallery)
        mqtt = hosting.mqtt_of(host.read(), settings.mqtt) if host.exists else settings.mqtt
        link = links.Link(history=path, gallery=gallery.folder.resolve())
        plan = Plan(path, days or settings.history.days, settings.history.max_events, link)
        stop = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        Recorder(gallery, mqtt, plan).run(stop, lambda: Notifier().send("READY=1"))


def _claim(gallery: Gallery, stack: ExitStack) -> None:
    """Two would take the broker's session from each other."""
    make_private_subfolder(gallery.folder / links.FOLDER)
    try:
        stack.enter_context(locked(gallery.folder / links.FOLDER, wait=False))
    except BlockingIOError:
        raise GaitwatchError(f"{gallery.folder}: `gallery record` runs already") from None
