"""Who is enrolled and yet may not be named: the suspended, and those who must first agree."""

from collections.abc import Sequence
from typing import Literal

from gaitwatch.gallery.records import Manifest
from gaitwatch.types import GaitwatchError

Bar = Literal["suspended", "no consent", "barred by the host"]


def barred(manifests: Sequence[Manifest]) -> dict[str, Bar]:
    """By id, in galleries that are read as one. The last that has someone says if they agreed."""
    terms = [each.terms for each in manifests if each.terms]
    is_asked_by_host = any(each.requires_consent for each in terms)
    found: dict[str, Bar] = {}
    for manifest in manifests:
        # A host keeps its records of consent to itself, and sends only those who have one.
        is_required = manifest.requires_consent or (is_asked_by_host and not manifest.terms)
        for person, record in manifest.people.items():
            if is_required and not record.consent:
                found[person] = "no consent"
            else:
                found.pop(person, None)
    for manifest in manifests:
        for person, record in manifest.people.items():
            if record.suspended:
                found[person] = "suspended"
            elif any(each.key_of(person) for each in terms):
                found[person] = "barred by the host"
    return found


def requires_consent(manifests: Sequence[Manifest]) -> bool:
    """Whether someone who is enrolled here must agree."""
    return any(
        each.requires_consent or (each.terms and each.terms.requires_consent) for each in manifests
    )


def must_ask(manifests: Sequence[Manifest], person: str) -> bool:
    """Whether passes of theirs need a consent that is not on record. It refuses the suspended."""
    bar = barred(manifests).get(person)
    if bar == "suspended":
        raise GaitwatchError(f"{person!r} is suspended; see `gallery resume`")
    if any(each.terms and each.terms.key_of(person) for each in manifests):
        raise GaitwatchError(f"{person!r} is suspended on the host, or has no consent there")
    is_new = not any(person in each.people for each in manifests)
    return bar == "no consent" or (is_new and requires_consent(manifests))
