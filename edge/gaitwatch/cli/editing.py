"""`gaitwatch gallery`: the commands that change people."""

import io
import sys
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from gaitwatch.cli import common
from gaitwatch.cli.common import ConfigFile, MaybeGalleryFolder, Person
from gaitwatch.cli.hosting import find_gallery, finish_earlier_work, open_gallery, publish_again
from gaitwatch.cli.reading import gallery_to_read
from gaitwatch.config import load_config
from gaitwatch.diagnostics import drawing
from gaitwatch.gallery import roster
from gaitwatch.gallery.records import PassRecord, PersonRecord, person_id
from gaitwatch.gallery.store import Gallery
from gaitwatch.sync.host import Host
from gaitwatch.system import clock
from gaitwatch.system.settings import suggestion
from gaitwatch.system.text import counted
from gaitwatch.types import GaitwatchError

MaybeText = str | None
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask. It asks only at a terminal.")]


def set_details(
    name: Person,
    folder: MaybeGalleryFolder = None,
    display_name: Annotated[MaybeText, typer.Option("--name", help="The name to show.")] = None,
    groups: Annotated[MaybeText, typer.Option(metavar="A,B", help="For alert rules.")] = None,
    sites: Annotated[
        MaybeText, typer.Option(metavar="A,B", help="The named sites whose boxes know them.")
    ] = None,
    consent: Annotated[
        MaybeText, typer.Option(help="How they agreed, such as 'signed form 12'.")
    ] = None,
    consent_date: Annotated[
        MaybeText, typer.Option(metavar="YYYY-MM-DD", help="When, if not today.")
    ] = None,
    expires: Annotated[
        MaybeText, typer.Option(metavar="YYYY-MM-DD", help="Their last day, or 'never'.")
    ] = None,
    gait_notices: Annotated[
        MaybeText, typer.Option(metavar="yes|no", help="Whether they opt in to them.")
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Change a person's details. An empty value clears one."""
    texts = display_name, groups, sites, consent, consent_date, expires, gait_notices
    given = dict(zip(roster.DETAILS, texts, strict=True))
    if not (details := {field: text for field, text in given.items() if text is not None}):
        raise GaitwatchError("say what to change, such as --groups family or --expires 2030-12-31")
    with (gallery := open_gallery(folder, config)).changing() as manifest:
        person = gallery.find(manifest, name)
        manifest.people[person] = roster.updated(manifest.people[person], person, details)
    print(f"Changed {person}.")
    publish_again(gallery)
    _warn_of_unknown_sites(gallery)


def _warn_of_unknown_sites(gallery: Gallery) -> None:
    if (host := Host(gallery)).exists:
        known, used = (
            host.read().sites,
            {site for each in gallery.read().people.values() for site in each.sites},
        )
        for site in sorted(used - known.keys()):
            common.complain(f"no box is in the site {site} yet{suggestion(site, known)}")


def rename(
    name: Person, new_name: str, folder: MaybeGalleryFolder = None, config: ConfigFile = None
) -> None:
    """Change the name that is shown. The id, which rules and subscribers rely on, stays."""
    set_details(name, folder, display_name=new_name, config=config)


def merge(
    name: Person,
    into: Annotated[str, typer.Argument(metavar="INTO")],
    folder: MaybeGalleryFolder = None,
    config: ConfigFile = None,
) -> None:
    """Make two ids one. INTO gains the passes, groups and sites of PERSON, and the earlier expiry of the two."""
    with (gallery := open_gallery(folder, config)).changing() as manifest:
        if (person := gallery.find(manifest, name)) == (heir := gallery.find(manifest, into)):
            raise GaitwatchError("those are the same id")
        gone, kept = manifest.people.pop(person), manifest.people[heir]
        kept.passes += gone.passes
        kept.former_ids += [person, *gone.former_ids]
        kept.groups, kept.sites = (
            sorted({*kept.groups, *gone.groups}),
            sorted({*kept.sites, *gone.sites}),
        )
        kept.expires = min(filter(None, (kept.expires, gone.expires)), default=None)
        kept.gait_notices &= gone.gait_notices
        if not kept.consent:
            kept.consent, kept.consent_date = gone.consent, gone.consent_date
    print(f"Merged {person} into {heir}, who now has {counted(len(kept.passes), 'pass')}.")
    publish_again(gallery)


def remove(
    name: Person,
    folder: MaybeGalleryFolder = None,
    label: Annotated[
        MaybeText, typer.Option("--pass", help="Only this pass, as `gallery show` labels it.")
    ] = None,
    yes: Yes = False,
    config: ConfigFile = None,
) -> None:
    """Erase one person, and everything derived from them, here and on every box."""
    gallery, person = find_gallery(folder, config), person_id(name)
    if finish_earlier_work(gallery) and _was_erased(
        gallery, person
    ):  # the retry of a removal that was cut short
        print(f"Removed {person}.")
        return
    # Not while the gallery is locked, or the boxes would wait for the answer too.
    if not yes and _is_at_terminal():
        _ask_before_removal(gallery, person, label)
    with gallery.changing() as manifest:
        record = manifest.people[gallery.find(manifest, person)]
        if label is None:
            del manifest.people[person]
        else:
            record.passes.remove(_labelled(record, person, label))
    print(f"Removed {person}." if label is None else f"Removed pass {label} of {person}.")
    publish_again(gallery)


def erase_expired(
    folder: MaybeGalleryFolder = None, yes: Yes = False, config: ConfigFile = None
) -> None:
    """Vouch for this machine's clock, and erase everyone who has expired by it."""
    own = find_gallery(folder, config)
    galleries = [own] if folder else list(map(Gallery, load_config(config).galleries()))
    people = sorted({person for gallery in galleries for person in gallery.withheld()})
    if people and not yes and _is_at_terminal():
        _ask_to_erase(f"{', '.join(people)}, since it is now {clock.timestamp()[:10]}")
    for gallery in galleries:  # the daemon erases them from a copy of the host's
        gallery.trusted_clock.confirm()
    own.tidy()
    print(f"Erased {', '.join(people)}." if people else "No one else has expired.")
    publish_again(own)


def _is_at_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())


def _was_erased(gallery: Gallery, person: str) -> bool:
    return person not in gallery.read().people and any(
        each.is_of(person) for each in gallery.history.removals()
    )


def _ask_before_removal(gallery: Gallery, person: str, label: str | None) -> None:
    manifest = gallery.read()
    record = manifest.people[gallery.find(manifest, person)]
    if label is None:
        what = f"{person} and their {counted(len(record.passes), 'pass')}"
    else:
        what = f"pass {_labelled(record, person, label).label} of {person}"
    _ask_to_erase(what)


def _ask_to_erase(what: str) -> None:
    with suppress(typer.Abort):
        if typer.confirm(f"Erase {what}? This cannot be undone", err=True):
            return
    raise GaitwatchError("not confirmed, so nothing is removed")


def _labelled(record: PersonRecord, person: str, label: str) -> PassRecord:
    chosen = [stored for stored in record.passes if label.strip().lower() == stored.label]
    if len(chosen) != 1:
        labels = ", ".join(stored.label for stored in record.passes) or "none"
        raise GaitwatchError(f"{person} has no pass {label!r}; they have {labels}")
    return chosen[0]


def import_list(
    listed: Annotated[Path, typer.Argument(metavar="LIST.csv")],
    folder: MaybeGalleryFolder = None,
    config: ConfigFile = None,
) -> None:
    """Add people, or change their details, from a list such as `gallery export` writes."""
    rows, seen, failed = list(roster.read(listed)), set(), []
    gallery = open_gallery(folder, config, may_be_new=True)
    gallery.tidy()
    meant = common.ids_meant(roster.ids_in(rows), gallery.read().people)
    with gallery.changing() as manifest:
        removals = gallery.history.removals()
        for row in rows:
            try:
                cells = roster.cells_of(row)
                if (person := meant[person_id(cells.pop("person"))]) in seen:
                    raise GaitwatchError(
                        f"{person!r} is in the list twice; the first row was taken"
                    )
                common.require_not_erased(person, manifest, removals)
                manifest.people[person] = roster.updated(manifest.people.get(person), person, cells)
                seen.add(person)
            except GaitwatchError as error:
                failed.append(f"{listed}, line {row.line}: {error}")
    for fault in failed:
        common.complain(fault)
    print(f"Imported {counted(len(seen), 'person')}.")
    if ignored := [
        name for name in rows[0].header if name and name not in ("person", *roster.DETAILS)
    ]:
        common.complain(f"these columns were not used: {', '.join(ignored)}")
    publish_again(gallery)
    _warn_of_unknown_sites(gallery)
    raise common.exit_for(len(seen), len(failed))


def export(
    out: Annotated[
        Path, typer.Argument(metavar="OUT", help="A .csv file, or with --person a .zip file.")
    ],
    folder: MaybeGalleryFolder = None,
    name: Annotated[
        MaybeText, typer.Option("--person", help="Save all that is held on this person.")
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Save the list of people, which holds no biometric data, or all that is held on one person."""
    gallery = gallery_to_read(folder, config)
    if name is None:
        common.save_new(out, roster.written(gallery.read()), ".csv")
        return
    with gallery.reading() as manifest:
        record = manifest.people[person := gallery.find(manifest, name)]
        changes = (
            f"{each.model_dump_json()}\n"
            for each in gallery.history.changes()
            if each.key == record.key
        )
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            archive.writestr(
                "person.json",
                manifest.model_copy(update={"people": {person: record}}).model_dump_json(indent=1),
            )
            archive.writestr("changes.log", "".join(changes))
            for stored in record.passes:
                archive.writestr(
                    f"passes/{stored.sha256}.npz", gallery.content(stored.sha256, person)
                )
            if walks := [gallery.bodies(stored.sha256, person) for stored in record.passes]:
                archive.writestr(
                    "passes.png", drawing.as_png(walks, [stored.label for stored in record.passes])
                )
    common.save_new(out, content.getvalue(), ".zip")
