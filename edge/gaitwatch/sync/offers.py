"""How people enrolled at a box reach the host: it asks, and the box answers for that request alone."""

import io
import zipfile
import zlib
from collections.abc import Iterator

from pydantic import Field

from gaitwatch.gait.cycles import cycles_of
from gaitwatch.gallery.records import MAX_PASSES, PassRecord, digest_of, person_id, unpack_bodies
from gaitwatch.gallery.store import NewPass
from gaitwatch.sync import keys
from gaitwatch.sync.bundle import MAX_FILE_BYTES, Versioned
from gaitwatch.sync.host import HostRecord
from gaitwatch.sync.keys import KeyText, Signed, SyncError, Wire
from gaitwatch.sync.replica import Replica
from gaitwatch.system.release import RELEASE
from gaitwatch.types import SILHOUETTE_SHAPE, Body

MAX_OFFERS = 20 * MAX_PASSES


class CollectRequest(Versioned):
    key_id: str  # of the box that is asked
    reply_to: KeyText  # made for this request, and never stored


class Sample(Wire):
    person: str
    stored: PassRecord
    content: str

    def bodies(self) -> list[Body]:
        """A box may have been tampered with, so nothing about the file is taken on trust."""
        try:
            content = keys.decoded(self.content)
            unpacked_bytes = sum(
                member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist()
            )
            if digest_of(content) != self.stored.sha256 or unpacked_bytes > 4 * MAX_FILE_BYTES:
                raise ValueError
            bodies = unpack_bodies(content)
            if not all(
                body.silhouette.shape == SILHOUETTE_SHAPE for body in bodies
            ) or not cycles_of(bodies):
                raise ValueError
        except (
            ValueError,
            KeyError,
            TypeError,
            IndexError,
            EOFError,
            MemoryError,
            zipfile.BadZipFile,
            zlib.error,
        ):
            raise SyncError("the box sent a pass that cannot be used") from None
        return bodies

    def observation(self) -> NewPass:
        stored = self.stored
        return NewPass(
            self.bodies(), stored.camera, stored.frame_size, stored.source, stored.recorded
        )


class Offer(Versioned):
    reply_to: str
    number: int
    count: int = Field(le=MAX_OFFERS)
    sample: Sample | None  # none if the box has nothing


class Envelope(Wire):
    sealed: str


def answer(replica: Replica, message: bytes) -> Iterator[bytes]:
    """On the box."""
    body, generation = keys.from_host(message, "request", replica.settings.host_key)
    request = keys.parsed(CollectRequest, body, "the request")
    if generation < replica.memory.generation or request.key_id != replica.key.public.id:
        raise SyncError("the request is signed with an older key, or is for another box")
    people = replica.local.read().people
    passes = [(person, stored) for person, record in people.items() for stored in record.passes][
        :MAX_OFFERS
    ]
    samples = (
        Sample(
            person=person,
            stored=stored,
            content=keys.encoded(replica.local.content(stored.sha256, person)),
        )
        for person, stored in passes
    )
    for number, sample in enumerate(samples if passes else [None]):
        offer = Offer(
            release=RELEASE,
            reply_to=request.reply_to,
            number=number,
            count=len(passes) or 1,
            sample=sample,
        )
        signed = Signed.of(offer, "offer", replica.key.signs).model_dump_json().encode()
        yield (
            Envelope(sealed=keys.sealed_for(request.reply_to, signed, "offer"))
            .model_dump_json()
            .encode()
        )


class Collection:
    """On the host: one request, and the answers to it."""

    def __init__(self, record: HostRecord, box: str) -> None:
        self._box, self._key = record.box(box).public, keys.new_key()
        self._reply_to = keys.receiving_key(self._key)
        self.request = record.signed(
            CollectRequest(release=RELEASE, key_id=self._box.id, reply_to=self._reply_to), "request"
        )
        self._offers: dict[int, Offer] = {}

    def take(self, message: bytes) -> None:
        """What is not this box's answer to this request is ignored: anyone on the broker may have sent it."""
        try:
            signed = keys.unsealed(
                self._key, keys.parsed(Envelope, message, "the offer").sealed, "offer"
            )
            body = keys.parsed(Signed, signed, "the offer").checked("offer", self._box.verifies)
        except SyncError:
            return
        Versioned.require_known(body, "the box's answer", "the box", "this host")
        offer = keys.parsed(Offer, body, "the box's answer")
        if offer.reply_to == self._reply_to and 0 <= offer.number < offer.count:
            self._offers[offer.number] = offer

    @property
    def received(self) -> int:
        return len(self._offers)

    @property
    def is_complete(self) -> bool:
        return any(offer.count == len(self._offers) for offer in self._offers.values())

    def by_person(self) -> dict[str, list[Sample]]:
        people: dict[str, list[Sample]] = {}
        for sample in filter(None, (offer.sample for offer in self._offers.values())):
            people.setdefault(person_id(sample.person), []).append(sample)
        return people
