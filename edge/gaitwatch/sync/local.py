"""What a sync erases from a box's own gallery, which holds the people enrolled at the box."""

from collections.abc import Callable
from contextlib import suppress

from gaitwatch.gallery.folder import GalleryError
from gaitwatch.gallery.records import PassRecord, Removal
from gaitwatch.gallery.store import Gallery
from gaitwatch.system.clock import seconds_of


def erase_removed(local: Gallery, removals: list[Removal]) -> bool:
    """Says whether it could. Passes enrolled since a removal are a new enrolment, and stay."""

    def is_removed(person: str, stored: PassRecord) -> bool:
        theirs = (each for each in removals if each.is_of(person))
        return any(seconds_of(stored.date) <= seconds_of(each.time) for each in theirs)

    try:
        if removals and local.manifest_path.exists():
            _erase_passes(local, is_removed)
    except GalleryError:
        return False
    return True


def erase_collected(local: Gallery, synced: Gallery) -> None:
    """Once the host has taken a pass, the host's copy is the one to manage."""
    with suppress(GalleryError):
        if local.read().people:
            collected = synced.read().digests()
            _erase_passes(local, lambda _, stored: stored.sha256 in collected)


def _erase_passes(local: Gallery, is_unwanted: Callable[[str, PassRecord], bool]) -> None:
    with local.changing() as manifest:
        for person, record in list(manifest.people.items()):
            kept = [stored for stored in record.passes if not is_unwanted(person, stored)]
            if record.passes and not kept:
                del manifest.people[person]
            record.passes = kept
