"""Which passes are enrolled, and which are probed."""

import operator
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass

from gaitwatch.system.settings import suggestion
from gaitwatch.types import GaitwatchError
from gaitwatch_lab.evaluation.passes import DataSet, Labelled

ORDERS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
MAX_GALLERIES = 20


@dataclass(frozen=True)
class Protocol:
    enrolled: list[Labelled]
    probes: list[Labelled]
    within: str | None  # each value of this column has a gallery of its own

    def gallery_of(self, each: Labelled) -> str:
        return each.columns[self.within] if self.within else ""


def protocol_of(
    source: DataSet, enrol: str | None, probe: str | None, within: str | None
) -> Protocol:
    columns = source.passes[0].columns
    if not enrol and "role" in source.enrol and "role" not in columns:
        raise GaitwatchError(
            "say who is enrolled: with --enrol, such as 'take<=2', or a column role of enrol or probe"
        )
    enrolled = _chosen(source.passes, enrol or source.enrol)
    taken = set(enrolled)
    probes = (
        _chosen(source.passes, probe)
        if probe
        else [each for each in source.passes if each not in taken]
    )
    protocol = Protocol(
        enrolled, probes, column_named(within, columns) if within else source.within
    )
    if len({protocol.gallery_of(each) for each in enrolled}) > MAX_GALLERIES:
        raise GaitwatchError(f"--within makes at most {MAX_GALLERIES} galleries")
    known = {(protocol.gallery_of(each), each.person) for each in enrolled}
    if not any((protocol.gallery_of(each), each.person) in known for each in probes):
        raise GaitwatchError("no pass of anyone enrolled is left to probe")
    refuse_overlap(
        protocol, lambda each: [(each.request.clip, each.request.start_s, each.request.end_s)]
    )
    return protocol


def refuse_overlap(
    protocol: Protocol, spans: Callable[[Labelled], Iterable[tuple[Hashable, float, float]]]
) -> None:
    """`spans` gives the recordings of a pass, and its times in each."""
    enrolled = defaultdict(list)
    for each in protocol.enrolled:
        for recording, start_s, end_s in spans(each):
            enrolled[recording].append((start_s, end_s, each))
    for probe in protocol.probes:
        for recording, start_s, end_s in spans(probe):
            for other_start_s, other_end_s, other in enrolled[recording]:
                if min(end_s, other_end_s) > max(start_s, other_start_s):
                    also = "" if other.label == probe.label else f", as {other.label},"
                    raise GaitwatchError(
                        f"{probe.label} is both enrolled{also} and probed, which would match itself"
                    )


def column_named(name: str, columns: Iterable[str]) -> str:
    if (clean := "_".join(name.lower().replace("-", " ").split())) not in columns:
        raise GaitwatchError(
            f"there is no column {name!r}{suggestion(clean, columns) or f'; try {list(columns)}'}"
        )
    return clean


def _chosen(passes: list[Labelled], tests: str) -> list[Labelled]:
    for test in tests.split(","):
        if not (found := re.fullmatch(r"\s*([^=!<>]+?)\s*(!=|<=|>=|=|<|>)\s*(.*?)\s*", test)):
            raise GaitwatchError(
                f"{test!r} is not a test such as condition=normal, view!=090 or take<=2"
            )
        column = column_named(found[1], passes[0].columns)
        passes = [each for each in passes if _meets(each.columns[column], found[2], found[3])]
        if not passes:
            raise GaitwatchError(f"no pass meets {tests!r}")
    return passes


def _meets(cell: str, sign: str, wanted: str) -> bool:
    if sign in ORDERS:
        if (number := _number(cell)) is None or (limit := _number(wanted)) is None:
            raise GaitwatchError(f"{sign} compares numbers, not {cell!r} and {wanted!r}")
        return bool(ORDERS[sign](number, limit))
    # A spreadsheet turns 090 into 90.
    values = [
        text.strip().casefold() if _number(text) is None else _number(text)
        for text in (cell, *wanted.split("|"))
    ]
    return (values[0] in values[1:]) == (sign == "=")


def _number(text: str) -> float | None:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return None
