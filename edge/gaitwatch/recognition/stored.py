"""What a method makes of a stored pass. It is derived once, and kept in the gallery's cache."""

import json
from dataclasses import asdict
from typing import NamedTuple

import numpy as np

from gaitwatch.gait.cycles import cycles_of
from gaitwatch.gait.segments import Segment, segments_of
from gaitwatch.gallery.records import PassRecord, unpack_bodies
from gaitwatch.gallery.store import Gallery
from gaitwatch.recognition.stature import heights_of
from gaitwatch.signatures.method import Arrays, Method, describe_all, prefixed, under
from gaitwatch.types import Array

CYCLES_VERSION = 5  # of what cycles_of, segments_of and heights_of make of the same bodies


class Stored(NamedTuple):
    """A pass, and where it is."""

    gallery: Gallery
    person: str
    record: PassRecord


class Described(NamedTuple):
    """A pass's segments, each with its description, and its heights in the picture."""

    segments: list[tuple[Segment, Arrays]]
    heights: Array


def recogniser(method: Method) -> str:
    """The name under which results are cached, and thresholds calibrated."""
    return f"{method.version}-{CYCLES_VERSION}"


def cache_name(stored: Stored, method: Method) -> str:
    return f"{stored.record.sha256}-{recogniser(method)}"


def described(stored: Stored, method: Method) -> Described:
    """Raises GalleryError if the pass is damaged, even though all else is cached."""
    gallery, person, record = stored
    content = gallery.content(record.sha256, person)
    arrays = gallery.cached(cache_name(stored, method), lambda: _derived(content, record, method))
    segments = [
        (Segment(**totals | {"directions": set(totals["directions"])}), under(manner, arrays))
        for manner, totals in json.loads(arrays["segments"].item()).items()
    ]
    return Described(segments, arrays["heights"])


def _derived(content: bytes, record: PassRecord, method: Method) -> Arrays:
    cycles = cycles_of(unpack_bodies(content))
    totals = {manner: asdict(segment) for manner, segment in segments_of(cycles).items()}
    descriptions = prefixed(
        (manner, describe_all(method, (cycle for cycle in cycles if cycle.manner == manner)))
        for manner in totals
    )
    return descriptions | {
        "segments": np.array(json.dumps(totals, default=sorted)),
        "heights": heights_of(cycles, record.frame_size),
    }
