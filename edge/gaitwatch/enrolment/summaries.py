"""Words for how much of someone is enrolled."""

from collections.abc import Sequence

from gaitwatch.gait.segments import Segment
from gaitwatch.gallery.records import Manifest
from gaitwatch.gallery.store import Gallery
from gaitwatch.recognition.stored import Stored, described
from gaitwatch.signatures import STRIPS
from gaitwatch.system.text import counted

ADVISED_CYCLES = 4


def summary(segments: Sequence[Segment]) -> str:
    """Such as "3 cycles, one direction only (leftwards)"."""
    cycles = sum(segment.cycles for segment in segments)
    directions = sorted({direction for segment in segments for direction in segment.directions})
    amount = counted(cycles, "cycle") if cycles else "single steps only"
    gaits = {segment.gait for segment in segments}
    if gaits == {"run"}:
        amount += ", running"
    elif "run" in gaits:
        amount += ", walking and running"
    if len(directions) == 1:
        return f"{amount}, one direction only ({directions[0]})"
    return f"{amount}, {' and '.join(directions)}"


def advice(passes: Sequence[Sequence[Segment]]) -> str:
    """What someone has enrolled, and what to add."""
    segments = [segment for walk in passes for segment in walk]
    missing = []
    short = ADVISED_CYCLES - sum(segment.cycles for segment in segments)
    if short > 0:
        missing.append(counted(short, "more cycle"))
    if len({direction for segment in segments for direction in segment.directions}) < 2:
        missing.append("a walk the other way")
    if not any(segment.gait == "walk" for segment in segments):
        missing.append("a pass at walking pace")
    total = f"{counted(len(passes), 'pass')}, {summary(segments)}"
    return f"{total}; add {' and '.join(missing)}" if missing else total


def stored_passes(gallery: Gallery, manifest: Manifest, person: str) -> list[list[Segment]]:
    """The segments of each of a person's passes. Call while reading."""
    records = manifest.people[person].passes
    passes = (described(Stored(gallery, person, each), STRIPS) for each in records)
    return [[segment for segment, _ in each.segments] for each in passes]
