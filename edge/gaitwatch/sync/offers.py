"""How people enrolled at a box reach the host: it asks, and the box answers that request alone."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import date

from pydantic import Field

from gaitwatch.gait.cycles import cycles_of
from gaitwatch.gallery.records import (
    MAX_PASSES,
    PassRecord,
    PersonRecord,
    digest_of,
    person_id,
    unpack_bodies,
)
from gaitwatch.gallery.store import Gallery, NewPass
from gaitwatch.sync import keys
from gaitwatch.sync.bundle import MAX_FILE_BYTES, Versioned
from gaitwatch.sync.host import HostRecord
from gaitwatch.sync.keys import KeyText, Signed, SyncError, Wire
from gaitwatch.sync.replica import Replica
from gaitwatch.system.release import RELEASE
from gaitwatch.types import SILHOUETTE_SHAPE, Body

MAX_OFFERS = 20 * MAX_PASSES
MAX_UNPACKED_BYTES = 4 * MAX_FILE_BYTES
UNPACKING_ERRORS = (
    ValueError,
    KeyError,
    TypeError,
    IndexError,
    EOFError,
    MemoryError,
    zipfile.BadZipFile,
    zlib.error,
)


class CollectRequest(Versioned):
    """The host's request for all that one box has enrolled."""

    key_id: str  # of the box that is asked
    reply_to: KeyText  # made for this request, and never stored


class Sample(Wire):
    """One pass from a box: its person, its record, and its file in base64."""

    person: str
    stored: PassRecord
    content: str
    consent: str | None = None  # as it was recorded at the box
    consent_date: date | None = None

    def bodies(self) -> list[Body]:
        """The pass's observations. A box may have been tampered with, so all is checked."""
        with suppress(*UNPACKING_ERRORS):
            content = keys.decoded(self.content)
            members = zipfile.ZipFile(io.BytesIO(content)).infolist()
            unpacked_bytes = sum(member.file_size for member in members)
            if digest_of(content) == self.stored.sha256 and unpacked_bytes <= MAX_UNPACKED_BYTES:
                bodies = unpack_bodies(content)
                is_shaped = all(body.silhouette.shape == SILHOUETTE_SHAPE for body in bodies)
                if is_shaped and cycles_of(bodies):
                    return bodies
        raise SyncError("the box sent a pass that cannot be used")

    def new_pass(self) -> NewPass:
        """The pass, ready to be vetted and enrolled."""
        stored = self.stored
        return NewPass(
            self.bodies(), stored.camera, stored.frame_size, stored.source, stored.recorded
        )


class Offer(Versioned):
    """One message of a box's answer."""

    reply_to: str
    number: int
    count: int = Field(le=MAX_OFFERS)
    sample: Sample | None  # none if the box has nothing


class Envelope(Wire):
    """A signed offer, sealed for the host."""

    sealed: str


def answer(replica: Replica, message: bytes) -> Iterator[bytes]:
    """On the box: the messages that answer a request, one for each pass."""
    body, generation = keys.from_host(message, "request", replica.settings.host_key)
    request = keys.parsed(CollectRequest, body, "the request")
    if generation < replica.memory.generation or request.key_id != replica.key.public.id:
        raise SyncError("the request is signed with an older key, or is for another box")
    people = replica.local.read().people
    passes = [(person, stored) for person, record in people.items() for stored in record.passes]
    passes = passes[:MAX_OFFERS]
    samples = (_sample(replica.local, person, people[person], stored) for person, stored in passes)
    for number, sample in enumerate(samples if passes else [None]):
        offer = Offer(
            release=RELEASE,
            reply_to=request.reply_to,
            number=number,
            count=len(passes) or 1,
            sample=sample,
        )
        signed = Signed.of(offer, "offer", replica.key.signs).model_dump_json().encode()
        envelope = Envelope(sealed=keys.sealed_for(request.reply_to, signed, "offer"))
        yield envelope.model_dump_json().encode()


def _sample(gallery: Gallery, person: str, record: PersonRecord, stored: PassRecord) -> Sample:
    content = gallery.content(stored.sha256, person)
    return Sample(
        person=person,
        stored=stored,
        content=keys.encoded(content),
        consent=record.consent,
        consent_date=record.consent_date,
    )


class Collection:
    """On the host: one request, and the answers to it."""

    def __init__(self, record: HostRecord, box: str) -> None:
        self._box = record.box(box).public
        self._key = keys.new_key()
        self._reply_to = keys.receiving_key(self._key)
        request = CollectRequest(release=RELEASE, key_id=self._box.id, reply_to=self._reply_to)
        self.request = record.signed(request, "request")
        self._offers: dict[int, Offer] = {}

    def take(self, message: bytes) -> None:
        """Keep a message if it is this box's answer to this request. Anyone may have sent it."""
        try:
            envelope = keys.parsed(Envelope, message, "the offer")
            signed = keys.unsealed(self._key, envelope.sealed, "offer")
            body = keys.parsed(Signed, signed, "the offer").checked("offer", self._box.verifies)
        except SyncError:
            return
        Versioned.require_known(body, "the box's answer", "the box", "this host")
        offer = keys.parsed(Offer, body, "the box's answer")
        if offer.reply_to == self._reply_to and 0 <= offer.number < offer.count:
            self._offers[offer.number] = offer

    @property
    def received(self) -> int:
        """How many offers have come."""
        return len(self._offers)

    @property
    def is_complete(self) -> bool:
        """Whether the whole answer has come."""
        return any(offer.count == len(self._offers) for offer in self._offers.values())

    def by_person(self) -> dict[str, list[Sample]]:
        """The passes received, by their person's id."""
        people: dict[str, list[Sample]] = {}
        for sample in filter(None, (offer.sample for offer in self._offers.values())):
            people.setdefault(person_id(sample.person), []).append(sample)
        return people
