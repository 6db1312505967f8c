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
from gaitwatch.cli.opening import find_gallery, gallery_to_read, open_gallery, publish_again
from gaitwatch.config import load_config
from gaitwatch.diagnostics.archive import archive_of
from gaitwatch.gallery import editing, roster
from gaitwatch.gallery.combined import Combined
from gaitwatch.gallery.records import person_id
from gaitwatch.gallery.store import Gallery
from gaitwatch.history.links import histories_of
from gaitwatch.history.listing import lines_about
from gaitwatch.service.hosting import finish_earlier_work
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
        MaybeText, typer.Option(metavar="yes|no", help="Whether to report changes in their gait.")
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Change a person's details. An empty value clears one."""
    texts = display_name, groups, sites, consent, consent_date, expires, gait_notices
    given = dict(zip(roster.DETAILS, texts, strict=True))
    details = {field: text for field, text in given.items() if text is not None}
    if not details:
        raise GaitwatchError("say what to change, such as --groups family or --expires 2030-12-31")
    gallery = open_gallery(folder, config)
    with gallery.changing() as manifest:
        person = gallery.find(manifest, name)
        manifest.people[person] = roster.updated(manifest.people[person], person, details)
    print(f"Changed {person}.")
    publish_again(gallery)
    _warn_of_unknown_sites(gallery)


def _warn_of_unknown_sites(gallery: Gallery) -> None:
    host = Host(gallery)
    if host.exists:
        known = host.read().sites
        used = {site for each in gallery.read().people.values() for site in each.sites}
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
    """Make two ids one.

    INTO gains the passes, groups and sites of PERSON, and the earlier expiry of the two.
    """
    gallery = open_gallery(folder, config)
    with gallery.changing() as manifest:
        person = gallery.find(manifest, name)
        heir = gallery.find(manifest, into)
        editing.merge(manifest, person, heir)
    passes = counted(len(manifest.people[heir].passes), "pass")
    print(f"Merged {person} into {heir}, who now has {passes}.")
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
    gallery = find_gallery(folder, config)
    person = person_id(name)
    has_published = finish_earlier_work(gallery, common.complain)
    if has_published and editing.was_erased(person, gallery.read(), gallery.history.removals()):
        print(f"Removed {person}.")  # this is the retry of a removal that was cut short
        return
    # Not while the gallery is locked, or the boxes would wait for the answer too.
    if not yes and _is_at_terminal():
        _ask_before_removal(gallery, person, label)
    with gallery.changing() as manifest:
        record = manifest.people[gallery.find(manifest, person)]
        if label is None:
            del manifest.people[person]
        else:
            record.passes.remove(editing.pass_labelled(record, person, label))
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


def _ask_before_removal(gallery: Gallery, person: str, label: str | None) -> None:
    manifest = gallery.read()
    record = manifest.people[gallery.find(manifest, person)]
    if label is None:
        what = f"{person} and their {counted(len(record.passes), 'pass')}"
    else:
        what = f"pass {editing.pass_labelled(record, person, label).label} of {person}"
    _ask_to_erase(what)


def _ask_to_erase(what: str) -> None:
    with suppress(typer.Abort):
        if typer.confirm(f"Erase {what}? This cannot be undone", err=True):
            return
    raise GaitwatchError("not confirmed, so nothing is removed")


def import_list(
    listed: Annotated[Path, typer.Argument(metavar="LIST.csv")],
    folder: MaybeGalleryFolder = None,
    config: ConfigFile = None,
) -> None:
    """Add people, or change their details, from a list such as `gallery export` writes."""
    rows = roster.read(listed)
    gallery = open_gallery(folder, config, may_be_new=True)
    gallery.tidy()
    meant = common.ids_meant(roster.ids_in(rows), gallery.read().people)
    faults = editing.import_rows(gallery, rows, meant)
    for fault in faults:
        common.complain(f"{listed}, {fault}")
    done = len(rows) - len(faults)
    print(f"Imported {counted(done, 'person')}.")
    ignored = [name for name in rows[0].header if name not in ("", "person", *roster.DETAILS)]
    if ignored:
        common.complain(f"these columns were not used: {', '.join(ignored)}")
    publish_again(gallery)
    _warn_of_unknown_sites(gallery)
    raise common.exit_for(done, len(faults))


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
    """Save the list of people, which has no biometric data, or all that is held on one person."""
    gallery = gallery_to_read(folder, config)
    if name is None:
        common.save_new(out, roster.written(gallery.read()), ".csv")
    else:
        common.save_new(out, _with_history(archive_of(gallery, name), gallery, name), ".zip")


def _with_history(archive: bytes, gallery: Gallery, name: str) -> bytes:
    paths = histories_of(gallery.parts if isinstance(gallery, Combined) else [gallery])
    if not paths:
        return archive
    content = io.BytesIO(archive)
    with zipfile.ZipFile(content, "a") as whole, whole.open("history.jsonl", "w") as lines:
        for line in lines_about(person_id(name), paths):
            lines.write(f"{line}\n".encode())
    return content.getvalue()
