"""The gallery's files, as docs/gallery.md describes them."""

import hashlib
import io
import math
import secrets
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime, timezone
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from gaitwatch.system.clock import seconds_of
from gaitwatch.types import JOINTS, Array, Body, GaitwatchError

FORMAT = 2
MAX_NAME_LENGTH = 100
MAX_PEOPLE = 10_000
MAX_PASSES = 100  # of one person
ANY_CAMERA = "*"


def _is_timestamp(text: str) -> str:
    seconds_of(text)
    return text


Timestamp = Annotated[str, AfterValidator(_is_timestamp)]
Digest = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
# Random, and new each time that someone is enrolled afresh. It stands for them wherever their id must not.
Key = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)


class PassRecord(Record):
    sha256: Digest
    camera: str
    date: Timestamp
    frame_size: tuple[int, int]  # width, height
    model: str | None  # none for given masks
    # Left out when unknown, so that a host and a box of different releases agree on a record's hash.
    source: str | None = Field(
        default=None, exclude_if=lambda name: name is None
    )  # the clip's name, or the camera's
    recorded: Timestamp | None = Field(
        default=None, exclude_if=lambda time: time is None
    )  # when they walked

    @property
    def label(self) -> str:
        return self.sha256[:8]


class PersonRecord(Record):
    key: Key = Field(default_factory=lambda: new_key())
    display_name: str
    former_ids: list[str] = []  # of those merged into them, whom an erasure must reach too
    groups: list[str] = []
    sites: list[str] = []
    consent: str | None = None  # how it was given, in the operator's words
    consent_date: date | None = None
    expires: date | None = None  # the last day, in UTC
    gait_notices: bool = False  # they have agreed to a history of how they walk
    passes: list[PassRecord] = []

    def days_left(self, now_s: float) -> int | None:
        return (
            (self.expires - datetime.fromtimestamp(now_s, timezone.utc).date()).days
            if self.expires
            else None
        )

    def has_expired(self, now_s: float) -> bool:
        return now_s >= self.expiry_s

    @property
    def expiry_s(self) -> float:
        """The end of their last day."""
        return (
            (self.expires - date(1970, 1, 1)).days * 86_400 + 86_400 if self.expires else math.inf
        )


class Removal(Record):
    """All that is kept of someone who was erased, so that a backup or an old list cannot bring them back."""

    key: Key
    time: Timestamp
    id_hashes: list[Digest] = []  # none if they were merged into another

    @classmethod
    def of(cls, person: str, record: PersonRecord, key: str, time: str) -> "Removal":
        return cls(
            key=key,
            time=time,
            id_hashes=[_id_hash(key, each) for each in (person, *record.former_ids)],
        )

    def is_of(self, person: str) -> bool:
        return _id_hash(self.key, person) in self.id_hashes


class Calibration(Record):
    match_score: float
    unknown_score: float
    one_in: int
    strangers: int  # passes that it rests on
    people: int  # enrolled at the time
    date: Timestamp


# By the recogniser's version, and then by camera.
Calibrations = dict[str, dict[str, Calibration]]


class Manifest(Record):
    format: int = FORMAT
    version: int = 0
    people: dict[str, PersonRecord] = {}
    calibrations: Calibrations = {}

    def digests(self) -> dict[str, str]:
        """Whose each stored pass is."""
        return {
            stored.sha256: person
            for person, record in self.people.items()
            for stored in record.passes
        }

    def record_of(self, person: str) -> PersonRecord:
        """A new one, if need be."""
        return self.people.setdefault(person, PersonRecord(display_name=person))


def usual_model(manifests: Iterable[Manifest]) -> str | None:
    """The one that most passes were enrolled with."""
    passes = (
        stored for each in manifests for record in each.people.values() for stored in record.passes
    )
    return max(
        counts := Counter(stored.model for stored in passes if stored.model),
        key=counts.__getitem__,
        default=None,
    )


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def new_key() -> str:
    return secrets.token_hex(16)


def _id_hash(key: str, person: str) -> str:
    return digest_of(f"{key}{person}".encode())


def person_id(text: str) -> str:
    return clean_text(text, "name")


def clean_text(text: str, what: str, max_length: int = MAX_NAME_LENGTH) -> str:
    clean = unicodedata.normalize("NFC", text).strip()
    if not clean:
        raise GaitwatchError(f"the {what} is empty")
    if len(clean) > max_length:
        raise GaitwatchError(f"the {what} {clean[:20]!r}… is over {max_length} characters long")
    if any(unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") for letter in clean):
        raise GaitwatchError(
            f"the {what} {clean!r} has a control character, or is not valid Unicode"
        )
    return clean


def pack_arrays(arrays: Mapping[str, Array], *, compress: bool = True) -> bytes:
    save = np.savez_compressed if compress else np.savez
    save(buffer := io.BytesIO(), **arrays)  # type: ignore[arg-type, unused-ignore]
    return buffer.getvalue()


def unpack_arrays(content: bytes) -> dict[str, Array]:
    with np.load(io.BytesIO(content)) as arrays:
        return dict(arrays)


def pack_bodies(bodies: Sequence[Body]) -> bytes:
    absent = np.full((len(JOINTS), 3), np.nan)
    return pack_arrays(
        {
            "time_s": np.array([body.time_s for body in bodies], np.float64),
            "silhouette": np.array([body.silhouette for body in bodies], np.uint8),
            "transform": np.array([(*body.corner, body.scale) for body in bodies], np.float64),
            "joint_names": np.array(JOINTS),
            "joints": np.array(
                [absent if body.joints is None else body.joints for body in bodies], np.float32
            ),
            "origin": np.array([body.origin for body in bodies]),
        }
    )


def unpack_bodies(content: bytes) -> list[Body]:
    arrays = unpack_arrays(content)
    times, transforms, origins = (
        arrays[name].tolist() for name in ("time_s", "transform", "origin")
    )
    return [
        Body(
            time_s,
            silhouette,
            (left, top),
            scale,
            None if np.isnan(joints).all() else joints,
            origin,
        )
        for time_s, silhouette, (left, top, scale), joints, origin in zip(
            times, arrays["silhouette"], transforms, arrays["joints"], origins, strict=True
        )
    ]
