"""The consent that live enrolment and teaching ask for, in commands and on the page alike."""

from collections.abc import Callable

from gaitwatch.gallery import consent
from gaitwatch.gallery.records import Manifest
from gaitwatch.gallery.roster import checked_consent
from gaitwatch.gallery.store import Gallery
from gaitwatch.service.settings import ServiceSettings
from gaitwatch.types import GaitwatchError


def manifests_of(settings: ServiceSettings) -> list[Manifest]:
    """Of the galleries that this machine names people from."""
    return [Gallery(each).read() for each in settings.galleries() if each.is_dir()]


def consent_for(
    settings: ServiceSettings,
    person: str,
    given: str | None,
    ask: Callable[[], str] = str,
    remedy: str = "say how they agreed",
) -> str | None:
    """What to record with their new passes. It is asked for only if it is needed."""
    is_needed = consent.must_ask(manifests_of(settings), person)
    text = checked_consent(given or (ask() if is_needed else ""))
    if is_needed and not text:
        raise GaitwatchError(
            f"this gallery requires consent, and has no record of it for {person!r}; {remedy}"
        )
    return text
