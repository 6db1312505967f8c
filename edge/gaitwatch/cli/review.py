"""`gaitwatch review`."""

import json
from collections.abc import Sequence
from datetime import datetime, timezone
from functools import cache
from pathlib import Path
from typing import Annotated

import typer

from gaitwatch.cli import common
from gaitwatch.cli.consent import Consent, asked
from gaitwatch.cli.opening import publish_again
from gaitwatch.config import load_config
from gaitwatch.explanations import explained
from gaitwatch.gallery.records import person_id
from gaitwatch.gallery.store import Gallery
from gaitwatch.recognition.index import Index
from gaitwatch.review.desk import Desk
from gaitwatch.review.shelf import Held
from gaitwatch.service.followed_settings import with_hosts
from gaitwatch.service.reviewing import desk_of
from gaitwatch.service.settings import ServiceSettings
from gaitwatch.system import clock
from gaitwatch.system.text import counted
from gaitwatch.types import GaitwatchError

app = typer.Typer(no_args_is_help=True, help="Say who was in the passes that were not named.")

PassId = Annotated[str, typer.Argument(metavar="ID", help="A pass's id, or its beginning.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print a line of JSON for each.")]
Only = Annotated[bool, typer.Option("--only", help="This pass alone, and not its whole group.")]
SHORT_ID = 8


def _opened(config: Path | None, overrides: Sequence[str] | None) -> tuple[ServiceSettings, Desk]:
    settings = with_hosts(load_config(config, overrides))
    if not settings.review.hours:
        raise GaitwatchError("review is off; set `hours` under [review], and reload gaitwatch")

    @cache
    def index() -> Index:
        galleries = [Gallery(each) for each in settings.galleries() if each.is_dir()]
        return Index.load(galleries, settings.method)

    desk = desk_of(settings, index)
    desk.expire()
    return settings, desk


def _local_time(stamp: str, settings: ServiceSettings) -> str:
    moment = datetime.fromtimestamp(clock.seconds_of(stamp), timezone.utc)
    return f"{moment.astimezone(settings.timezone):%Y-%m-%d %H:%M:%S}"


def _chosen(desk: Desk, pass_id: str, *, only: bool) -> list[Held]:
    group = desk.group_of(pass_id)
    return group[:1] if only else group


def _republish(settings: ServiceSettings) -> None:
    if settings.local_gallery:
        publish_again(Gallery(settings.local_gallery))


@app.command("list")
def list_passes(
    as_json: AsJson = False,
    folder: common.MaybeGalleryFolder = None,
    config: common.ConfigFile = None,
    overrides: common.Overrides = None,
) -> None:
    """The passes that await an answer. Those with one group number look like one walker."""
    settings, desk = _opened(config, common.with_options(overrides, gallery=folder))
    rows = []
    for number, group in enumerate(desk.groups(), 1):
        for held in group.passes:
            event = held.event
            words = "Marked as a wrong match." if held.is_wrong else str(explained(event))
            if as_json:
                extras = {"group": number, "nearest": group.nearest, "explanation": words}
                print(json.dumps(event.model_dump(mode="json") | extras, ensure_ascii=False))
            when = _local_time(event.time, settings)
            rows.append([held.id[:SHORT_ID], str(number), when, event.camera, words])
    if not as_json and rows:
        common.show_table(["id", "group", "time", "camera", "what happened"], rows)
    elif not as_json:
        print("No pass awaits an answer.")


@app.command()
def teach(
    pass_id: PassId,
    person: common.Person,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask, even after a warning.")] = False,
    only: Only = False,
    consent: Consent = None,
    folder: common.MaybeGalleryFolder = None,
    config: common.ConfigFile = None,
    overrides: common.Overrides = None,
) -> None:
    """Enrol a pass, and those that look like the same walker, as PERSON, who may be new."""
    settings, desk = _opened(config, common.with_options(overrides, gallery=folder))
    person = person_id(person)
    chosen = _chosen(desk, pass_id, only=only)
    ids = [each.id for each in chosen]
    for warning in desk.warnings(ids, person):
        common.complain(f"warning: {warning}")
    times = ", ".join(_local_time(each.event.time, settings) for each in chosen)
    if not yes and not common.confirmed(f"Was it {person} at {times}?"):
        raise GaitwatchError("not confirmed, so nothing is taught; --yes answers for you")
    added = desk.teach(ids, person, asked(settings, person, consent, may_ask=not yes))
    undo = f"gaitwatch review undo {ids[0][:SHORT_ID]}"
    print(f"{person} has {counted(added, 'more pass')}. To take that back: {undo}")
    _republish(settings)


@app.command()
def discard(
    pass_ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every pass in the list.")] = False,
    config: common.ConfigFile = None,
    overrides: common.Overrides = None,
) -> None:
    """Erase passes now, without teaching them."""
    if bool(pass_ids) == everything:
        raise GaitwatchError("give either the ids of passes, or --all")
    _, desk = _opened(config, overrides)
    ids = pass_ids or [held.id for held in desk.waiting()]
    desk.discard(ids)
    print(f"Discarded {counted(len(ids), 'pass')}.")


@app.command()
def wrong(
    pass_id: PassId, config: common.ConfigFile = None, overrides: common.Overrides = None
) -> None:
    """Mark a match as wrong, so that it is not repeated. It then awaits an answer."""
    held = _opened(config, overrides)[1].mark_wrong(pass_id)
    print(f"That walk will no longer be taken for {held.event.person}.")


@app.command()
def lessons(
    folder: common.MaybeGalleryFolder = None,
    config: common.ConfigFile = None,
    overrides: common.Overrides = None,
) -> None:
    """What has been taught."""
    settings, desk = _opened(config, common.with_options(overrides, gallery=folder))
    rows = [
        [each.id[:SHORT_ID], _local_time(each.time, settings), each.person, str(each.passes)]
        for each in desk.lessons()
    ]
    if rows:
        common.show_table(["id", "taught", "person", "passes"], rows)
    else:
        print("Nothing has been taught.")


@app.command()
def undo(
    lesson_id: Annotated[str, typer.Argument(metavar="ID", help="From `review lessons`.")],
    folder: common.MaybeGalleryFolder = None,
    config: common.ConfigFile = None,
    overrides: common.Overrides = None,
) -> None:
    """Take a lesson's passes out of the gallery again."""
    settings, desk = _opened(config, common.with_options(overrides, gallery=folder))
    lesson = desk.undo(lesson_id)
    print(f"Took {counted(lesson.passes, 'pass')} from {lesson.person}.")
    _republish(settings)
