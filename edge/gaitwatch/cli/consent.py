"""`gaitwatch gallery require-consent`, `suspend` and `resume`, and asking for consent."""

from collections.abc import Iterable
from typing import Annotated

import typer

from gaitwatch.cli.common import ConfigFile, MaybeGalleryFolder, Person, complain
from gaitwatch.cli.opening import open_gallery, publish_again
from gaitwatch.gallery.consent import barred
from gaitwatch.gallery.store import Gallery
from gaitwatch.service.consenting import consent_for, manifests_of
from gaitwatch.service.settings import ServiceSettings
from gaitwatch.system.text import counted

Consent = Annotated[
    str | None, typer.Option(metavar="TEXT", help="How they agreed, such as 'signed form 12'.")
]
HOW_TO_RECORD = "record it with `gallery set PERSON --consent TEXT`"


def require_consent(
    folder: MaybeGalleryFolder = None,
    off: Annotated[bool, typer.Option("--off", help="Stop requiring it.")] = False,
    config: ConfigFile = None,
) -> None:
    """Name and publish only those who have a record of consent. No one is erased."""
    gallery = open_gallery(folder, config, may_be_new=True)
    if not gallery.folder.exists() and not off:  # so that it can hold from the first enrolment
        gallery.tidy()
    with gallery.changing() as manifest:
        manifest.requires_consent = not off
    print("Consent is no longer required." if off else "Consent is required.")
    lacking = sorted(person for person, each in manifest.people.items() if not each.consent)
    if lacking and not off:
        print(f"{counted(len(lacking), 'person')} will not be named until you {HOW_TO_RECORD}:")
        for person in lacking:
            print(f"  {person}")
    publish_again(gallery)


def suspend(name: Person, folder: MaybeGalleryFolder = None, config: ConfigFile = None) -> None:
    """Stop naming someone, here and on every box. Their passes and history are kept."""
    gallery = open_gallery(folder, config)
    print(f"Suspended {_mark(gallery, name, is_suspended=True)}.")
    publish_again(gallery)


def resume(name: Person, folder: MaybeGalleryFolder = None, config: ConfigFile = None) -> None:
    """Name someone who was suspended again."""
    gallery = open_gallery(folder, config)
    person = _mark(gallery, name, is_suspended=False)
    print(f"Resumed {person}.")
    if person in gallery.barred():
        complain(f"{person} is still not named, for lack of consent; {HOW_TO_RECORD}")
    publish_again(gallery)


def _mark(gallery: Gallery, name: str, *, is_suspended: bool) -> str:
    with gallery.changing() as manifest:
        person = gallery.find(manifest, name)
        manifest.people[person].suspended = is_suspended
    return person


def asked(
    settings: ServiceSettings, person: str, given: str | None, *, may_ask: bool = True
) -> str | None:
    """The consent to record with someone's new passes."""

    def ask() -> str:
        question = f"This gallery requires consent. How did {person} agree?"
        try:
            return str(typer.prompt(question, "", show_default=False)) if may_ask else ""
        except typer.Abort:
            print()
            return ""

    return consent_for(settings, person, given, ask, "say how they agreed, with --consent TEXT")


def warn_of_barred(settings: ServiceSettings, people: Iterable[str]) -> None:
    """Says who of these has been enrolled, and yet will not be named."""
    bars = barred(manifests_of(settings))
    for person in sorted(bars.keys() & set(people)):
        remedy = f"; {HOW_TO_RECORD}" if bars[person] == "no consent" else ""
        complain(f"{person} will not be named: {bars[person]}{remedy}")
