"""The gallery's files, as docs/gallery.md describes them."""

import hashlib
import io
import json
import math
import re
import secrets
import unicodedata
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from datetime import date, datetime, timezone
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from gaitwatch.system.clock import DAY_S, seconds_of, timestamp
from gaitwatch.types import JOINTS, Array, Body, GaitwatchError

FORMAT = 2
MAX_NAME_LENGTH = 100
MAX_PEOPLE = 10_000
MAX_PASSES = 100  # of one person
MIN_PASSES_IN_A_SUM = 20
ANY_CAMERA = "*"
CLIP_CAMERA = "clip"  # of clips that no one has said the camera of
DIGEST_LENGTH = 64  # of a SHA-256, in hexadecimal
DIGEST_PATTERN = "[0-9a-f]{64}"
KEY_PATTERN = "[0-9a-f]{32}"
# Of sites and boxes, which become paths and broker logins.
NAME_PATTERN = "[A-Za-z0-9][A-Za-z0-9._-]{0,63}"


def new_key() -> str:
    """A random key for someone who is enrolled afresh. It stands wherever their id must not."""
    return secrets.token_hex(16)


def _is_timestamp(text: str) -> str:
    seconds_of(text)
    return text


Timestamp = Annotated[str, AfterValidator(_is_timestamp)]
Digest = Annotated[str, Field(pattern=f"^{DIGEST_PATTERN}$")]
Key = Annotated[str, Field(pattern=f"^{KEY_PATTERN}$")]


class Record(BaseModel):
    """The base of all that is stored. A field that it does not know is an error."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)


class PassRecord(Record):
    """One enrolled pass. Its observations are in the file that `sha256` names."""

    sha256: Digest
    camera: str
    date: Timestamp
    frame_size: tuple[int, int]  # width, height
    model: str | None  # none for given masks
    # The clip's name or the camera's, and when they walked. Each is left out when unknown, so that
    # a host and a box of different releases agree on a record's hash.
    source: str | None = Field(default=None, exclude_if=lambda name: name is None)
    recorded: Timestamp | None = Field(default=None, exclude_if=lambda time: time is None)

    @property
    def label(self) -> str:
        """The short id that commands print and take."""
        return self.sha256[:8]


class PersonRecord(Record):
    """One enrolled person's details and passes."""

    key: Key = Field(default_factory=new_key)
    display_name: str
    former_ids: list[str] = []  # of those merged into them, whom an erasure must reach too
    groups: list[str] = []
    sites: list[str] = []
    consent: str | None = None  # how it was given, in the operator's words
    consent_date: date | None = None
    expires: date | None = None  # the last day, in UTC
    gait_notices: bool = False  # they have agreed to a history of how they walk
    suspended: bool = Field(default=False, exclude_if=lambda is_set: not is_set)
    passes: list[PassRecord] = []

    def agree(self, consent: str, now_s: float) -> None:
        """Record their consent, dated that day unless it is on record already."""
        if consent != self.consent:
            self.consent = consent
            self.consent_date = datetime.fromtimestamp(now_s, timezone.utc).date()

    def days_left(self, now_s: float) -> int | None:
        """Days until their last one, or None if they never expire."""
        if not self.expires:
            return None
        today = datetime.fromtimestamp(now_s, timezone.utc).date()
        return (self.expires - today).days

    def has_expired(self, now_s: float) -> bool:
        """Whether their last day is over."""
        return now_s >= self.expiry_s

    @property
    def expiry_s(self) -> float:
        """The end of their last day."""
        if not self.expires:
            return math.inf
        days = (self.expires - date(1970, 1, 1)).days
        return (days + 1) * DAY_S

    def text_of(self, field: str) -> str:
        """One detail as a list or the log shows it. It is empty if the detail is not set."""
        value = getattr(self, field)
        return ", ".join(value) if isinstance(value, list) else str(value or "")


class Removal(Record):
    """All that is kept of someone erased, so that no backup or old list brings them back."""

    key: Key
    time: Timestamp
    id_hashes: list[Digest] = []  # none if they were merged into another

    @classmethod
    def of(cls, person: str, record: PersonRecord, key: str) -> "Removal":
        """The erasure of someone and of all who were merged into them, dated now."""
        id_hashes = [_id_hash(key, each) for each in (person, *record.former_ids)]
        return cls(key=key, time=timestamp(), id_hashes=id_hashes)

    @property
    def is_merge(self) -> bool:
        """Whether their passes live on under another id."""
        return not self.id_hashes

    def is_of(self, person: str) -> bool:
        """Whether it erased this id."""
        return _id_hash(self.key, person) in self.id_hashes


class StrangersSum(Record):
    """The signatures of many strangers' passes in one view, added up so that none can be told."""

    passes: int = Field(ge=MIN_PASSES_IN_A_SUM)
    view: tuple[float, float]  # their mean azimuth and pitch, in radians
    levels: list[int]


class Calibration(Record):
    """What `calibrate` found for one camera."""

    match_score: float
    unknown_score: float
    one_in: int
    strangers: int  # passes that it rests on
    people: int  # enrolled at the time
    date: Timestamp
    sums: list[StrangersSum] = Field(default=[], exclude_if=lambda sums: not sums)


# By the recogniser's version, and then by camera.
Calibrations = dict[str, dict[str, Calibration]]


class Terms(Record):
    """What a host asks of a box about people who are not in the bundle."""

    requires_consent: bool = False  # of those who are enrolled at the box
    salt: str
    barred: dict[Digest, Key] = {}  # by the hash of an id: not to be named, and not erased either

    def hash_of(self, person: str) -> str:
        """What stands for an id."""
        return _id_hash(self.salt, person)

    def key_of(self, person: str) -> str | None:
        """Their key, if the host has barred them."""
        return self.barred.get(self.hash_of(person))


class Manifest(Record):
    """The gallery's `manifest.json`: who is enrolled, with which passes."""

    format: int = FORMAT
    version: int = 0
    people: dict[str, PersonRecord] = {}
    calibrations: Calibrations = {}
    requires_consent: bool = Field(default=False, exclude_if=lambda is_set: not is_set)
    terms: Terms | None = Field(default=None, exclude_if=lambda terms: terms is None)  # in a copy

    def digests(self) -> dict[str, str]:
        """Whose each stored pass is."""
        return {
            stored.sha256: person
            for person, record in self.people.items()
            for stored in record.passes
        }

    def fingerprint(self) -> str:
        """A digest of who has which passes."""
        return digest_of(json.dumps(sorted(self.digests().items())).encode())

    def without(self, gone: Container[str]) -> "Manifest":
        """A copy that lacks the people with these ids."""
        people = {person: each for person, each in self.people.items() if person not in gone}
        return self.model_copy(update={"people": people})

    def record_of(self, person: str) -> PersonRecord:
        """Someone's record, which is added if they are new."""
        return self.people.setdefault(person, PersonRecord(display_name=person))


def usual_model(manifests: Iterable[Manifest]) -> str | None:
    """The model that most passes were enrolled with."""
    records = (record for each in manifests for record in each.people.values())
    counts = Counter(stored.model for each in records for stored in each.passes if stored.model)
    return max(counts, key=counts.__getitem__, default=None)


def digest_of(content: bytes) -> str:
    """The SHA-256, in hexadecimal."""
    return hashlib.sha256(content).hexdigest()


def _id_hash(key: str, person: str) -> str:
    return digest_of(f"{key}{person}".encode())


def person_id(text: str) -> str:
    """A name in the one form that is stored and compared."""
    return clean_text(text, "name")


def clean_text(text: str, what: str, max_length: int = MAX_NAME_LENGTH) -> str:
    """Text trimmed and normalised, unless it is empty, too long or has control characters."""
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


def checked_name(name: str, what: str) -> str:
    """The name of a site or a box, unless it could not be a path and a login."""
    if not re.fullmatch(NAME_PATTERN, name) or name == "ledger.json":
        remedy = "use up to 64 letters, digits, dots, hyphens, underscores"
        raise GaitwatchError(f"{name!r} cannot name a {what}: {remedy}")
    return name


def pack_arrays(arrays: Mapping[str, Array], *, compress: bool = True) -> bytes:
    """The content of an `.npz` file."""
    save = np.savez_compressed if compress else np.savez
    buffer = io.BytesIO()
    save(buffer, **arrays)  # type: ignore[arg-type, unused-ignore]
    return buffer.getvalue()


def unpack_arrays(content: bytes) -> dict[str, Array]:
    """The arrays of an `.npz` file, by name."""
    with np.load(io.BytesIO(content)) as arrays:
        return dict(arrays)


def pack_bodies(bodies: Sequence[Body]) -> bytes:
    """The file of a pass."""
    absent = np.full((len(JOINTS), 3), np.nan)
    joints = [absent if body.joints is None else body.joints for body in bodies]
    return pack_arrays(
        {
            "time_s": np.array([body.time_s for body in bodies], np.float64),
            "silhouette": np.array([body.silhouette for body in bodies], np.uint8),
            "transform": np.array([(*body.corner, body.scale) for body in bodies], np.float64),
            "joint_names": np.array(JOINTS),
            "joints": np.array(joints, np.float32),
            "origin": np.array([body.origin for body in bodies]),
        }
    )


def unpack_bodies(content: bytes) -> list[Body]:
    """The observations in the file of a pass."""
    arrays = unpack_arrays(content)
    rows = zip(
        arrays["time_s"].tolist(),
        arrays["silhouette"],
        arrays["transform"].tolist(),
        arrays["joints"],
        arrays["origin"].tolist(),
        strict=True,
    )
    bodies = []
    for time_s, silhouette, (left, top, scale), stored_joints, origin in rows:
        joints = None if np.isnan(stored_joints).all() else stored_joints
        bodies.append(Body(time_s, silhouette, (left, top), scale, joints, origin))
    return bodies
