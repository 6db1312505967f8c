"""Changes that an operator makes to the people in a gallery."""

from collections.abc import Mapping, Sequence

from gaitwatch.gallery import roster
from gaitwatch.gallery.records import Manifest, PassRecord, PersonRecord, Removal, person_id
from gaitwatch.gallery.sheets import Row
from gaitwatch.gallery.store import Gallery
from gaitwatch.types import GaitwatchError


def merge(manifest: Manifest, person: str, heir: str) -> None:
    """Gives `heir` the passes, groups and sites of `person`, and the earlier expiry of the two."""
    if person == heir:
        raise GaitwatchError("those are the same id")
    gone = manifest.people.pop(person)
    kept = manifest.people[heir]
    kept.passes += gone.passes
    kept.former_ids += [person, *gone.former_ids]
    kept.groups = sorted({*kept.groups, *gone.groups})
    kept.sites = sorted({*kept.sites, *gone.sites})
    kept.expires = min(filter(None, (kept.expires, gone.expires)), default=None)
    kept.gait_notices &= gone.gait_notices
    kept.suspended |= gone.suspended
    if not kept.consent:
        kept.consent, kept.consent_date = gone.consent, gone.consent_date


def pass_labelled(record: PersonRecord, person: str, label: str) -> PassRecord:
    """The person's pass that `gallery show` labels so."""
    chosen = [stored for stored in record.passes if label.strip().lower() == stored.label]
    if len(chosen) != 1:
        labels = ", ".join(stored.label for stored in record.passes) or "none"
        raise GaitwatchError(f"{person} has no pass {label!r}; they have {labels}")
    return chosen[0]


def was_erased(person: str, manifest: Manifest, removals: Sequence[Removal]) -> bool:
    """Whether they were removed, and have not been enrolled since."""
    return person not in manifest.people and any(each.is_of(person) for each in removals)


def require_not_erased(person: str, manifest: Manifest, removals: Sequence[Removal]) -> None:
    """Refuses a row of a list that is older than the person's removal."""
    if was_erased(person, manifest, removals):
        raise GaitwatchError(
            f"{person!r} was erased, and no list brings them back; "
            "use `enrol --person` if they agree"
        )


def import_rows(gallery: Gallery, rows: Sequence[Row], meant: Mapping[str, str]) -> list[str]:
    """Adds or changes the person in each row, under the id that is `meant`. Returns the faults."""
    seen = set()
    faults = []
    with gallery.changing() as manifest:
        removals = gallery.history.removals()
        for row in rows:
            try:
                cells = roster.cells_of(row)
                person = meant[person_id(cells.pop("person"))]
                if person in seen:
                    raise GaitwatchError(
                        f"{person!r} is in the list twice; the first row was taken"
                    )
                require_not_erased(person, manifest, removals)
                manifest.people[person] = roster.updated(manifest.people.get(person), person, cells)
                seen.add(person)
            except GaitwatchError as error:
                faults.append(f"line {row.line}: {error}")
    return faults
