"""Who is enrolled: their details, consent, expiry and removal."""

import time

from gaitwatch.gallery import roster
from gaitwatch.gallery.consent import barred
from gaitwatch.gallery.records import PersonRecord, person_id
from gaitwatch.gallery.store import Gallery
from gaitwatch.service.consenting import manifests_of
from gaitwatch.service.control import RunningBox
from gaitwatch.service.settings import ServiceSettings
from gaitwatch.service.web.exchange import Asked, Reply, Route, body_as
from gaitwatch.service.web.own_gallery import changing, own_gallery
from gaitwatch.types import GaitwatchError


class Someone(Asked):
    """A person, by their id."""

    person: str


class Details(Someone):
    """The details to change, as `gallery set` takes them."""

    details: dict[str, str]


def routes(box: RunningBox) -> list[Route]:
    """An id is in the body, so that no proxy's log has it."""
    return [
        Route("GET", "/people", lambda: {"people": everyone(box.settings)}),
        Route("POST", "/people/set", lambda: _set(box.settings, body_as(Details))),
        Route("POST", "/people/remove", lambda: _remove(box.settings, body_as(Someone))),
    ]


def everyone(settings: ServiceSettings) -> list[Reply]:
    """By name. They are read from the disk, since the index takes a while to follow a change."""
    own = own_gallery(settings).read().people if settings.local_gallery else {}
    hosted = _hosts_people(settings)
    bars = barred(manifests_of(settings))
    cards: list[Reply] = []
    for person, record in (own | hosted).items():
        records = [each[person] for each in (own, hosted) if person in each]
        cards.append(
            {
                "id": person,
                "details": record.model_dump(mode="json", include=set(roster.DETAILS)),
                "passes": len({stored.sha256 for each in records for stored in each.passes}),
                "days_left": record.days_left(time.time()),
                "from_host": person in hosted,
                "not_named": bars.get(person),
            }
        )
    return sorted(cards, key=lambda card: card["details"]["display_name"].casefold())


def _hosts_people(settings: ServiceSettings) -> dict[str, PersonRecord]:
    if not settings.sync:
        return {}
    copy = Gallery(settings.sync.folder(settings.state), replica=True)
    return copy.read().people if copy.manifest_path.exists() else {}


def _gallery_of(person: str, settings: ServiceSettings) -> Gallery:
    if person_id(person) in _hosts_people(settings):
        raise GaitwatchError(f"{person!r} comes from the host's gallery; change them on the host")
    return own_gallery(settings)


def _set(settings: ServiceSettings, asked: Details) -> Reply:
    if unknown := asked.details.keys() - set(roster.DETAILS):
        raise GaitwatchError(f"a person has no detail {min(unknown)!r}")
    gallery = _gallery_of(asked.person, settings)
    with changing(settings) as warnings, gallery.changing() as manifest:
        person = gallery.find(manifest, asked.person)
        manifest.people[person] = roster.updated(manifest.people[person], person, asked.details)
    return {"warnings": warnings}


def _remove(settings: ServiceSettings, asked: Someone) -> Reply:
    gallery = _gallery_of(asked.person, settings)
    with changing(settings) as warnings:
        gallery.remove(asked.person)
    return {"warnings": warnings}
