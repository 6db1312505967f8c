"""Take the people who were enrolled at a box into the host's gallery."""

import time
from collections.abc import Sequence
from contextlib import closing, suppress
from queue import Empty, SimpleQueue

from gaitwatch.enrolment.clips import source_text
from gaitwatch.enrolment.vetting import Lookalikes, Take, disagreements
from gaitwatch.gallery.records import clean_text
from gaitwatch.gallery.roster import checked_consent
from gaitwatch.gallery.store import Gallery
from gaitwatch.service.mqtt.broker import Broker
from gaitwatch.sync.bundle import EVERYONE
from gaitwatch.sync.keys import decoded
from gaitwatch.sync.offers import Collection, Sample
from gaitwatch.system import clock
from gaitwatch.types import GaitwatchError

PATIENCE_S = 20  # for each part of the box's answer
POLL_S = 0.2
TO_THE_MINUTE = len("2030-12-31T23:59")
UNLIKE_THEIR_OWN = "it is unlike their enrolled passes, though other clothes can do that"


def ask(broker: Broker, box: str, collection: Collection) -> dict[str, list[Sample]]:
    """The passes that were enrolled at a box, by person."""
    heard: SimpleQueue[bytes] = SimpleQueue()
    with closing(broker.connect(lambda _topic, payload, _retained: heard.put(payload))) as session:
        session.subscribe([f"gaitwatch/{box}/offer"])
        session.deliver(f"gaitwatch/{box}/collect", collection.request)
        until_s = time.monotonic() + PATIENCE_S
        while not collection.is_complete:
            before = collection.received
            with suppress(Empty):
                collection.take(heard.get(timeout=POLL_S))
            if collection.received > before:
                until_s = time.monotonic() + PATIENCE_S
            if time.monotonic() > until_s:
                raise GaitwatchError(
                    f"{box} gave no whole answer; see `gaitwatch fleet`, and check the broker's ACL"
                )
    return collection.by_person()


def new_takes(gallery: Gallery, person: str, samples: Sequence[Sample]) -> dict[Take, Sample]:
    """The passes that the gallery lacks. It refuses someone who was removed after any of them."""
    held = gallery.read().digests()
    first_s = min(clock.seconds_of(sample.stored.date) for sample in samples)
    for removal in gallery.history.removals():
        if removal.is_of(person) and first_s <= clock.seconds_of(removal.time):
            raise GaitwatchError(
                "they were removed after the box enrolled them, and are not brought back"
            )
    return {Take(each.new_pass()): each for each in samples if each.stored.sha256 not in held}


def doubts_about(
    person: str, takes: dict[Take, Sample], lookalikes: Lookalikes, own_score: float | None
) -> dict[Take, str]:
    """Why a pass may not be the person's. If they are enrolled, it should reach `own_score`."""
    doubts = _unlike_each_other(takes)
    for take in takes:
        if other := lookalikes.of(person, take):
            doubts[take] = f"it looks like {other}"
        elif own_score is not None and take not in doubts:
            best = lookalikes.verdict(take).ranking[:1]
            if not any(each.person == person and each.score >= own_score for each in best):
                doubts[take] = UNLIKE_THEIR_OWN
    return doubts


def _unlike_each_other(takes: dict[Take, Sample]) -> dict[Take, str]:
    """Only among passes of one source and minute, since others may be in other clothes."""
    recordings: dict[tuple[str, str], list[Take]] = {}
    for take, sample in takes.items():
        if sample.stored.source:
            minute = sample.stored.date[:TO_THE_MINUTE]
            recordings.setdefault((sample.stored.source, minute), []).append(take)
    doubts: dict[Take, str] = {}
    for recording in recordings.values():
        for most, others in disagreements(recording):
            labels = ", ".join(takes[each].stored.label for each in most)
            doubts |= dict.fromkeys(others, f"it is unlike {labels}, from the same recording")
    return doubts


def store(gallery: Gallery, person: str, samples: Sequence[Sample], box: str, site: str) -> None:
    """Adds passes, and the consent of someone new.

    A box has no say in groups, which are what a person is trusted with, nor over a withdrawn
    consent.
    """
    with gallery.changing() as manifest:
        is_new = person not in manifest.people
        for sample in samples:
            camera = f"{box}/{clean_text(sample.stored.camera, 'camera')}"
            source = source_text(sample.stored.source or "")
            stored = sample.stored.model_copy(update={"camera": camera, "source": source})
            gallery.attach(manifest, person, stored, decoded(sample.content))
        record = manifest.people[person]
        if is_new and (consent := checked_consent(samples[0].consent or "")):
            record.consent, record.consent_date = consent, samples[0].consent_date
        if site != EVERYONE:
            record.sites = sorted({*record.sites, site})
