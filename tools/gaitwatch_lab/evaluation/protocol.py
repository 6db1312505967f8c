"""Which passes are enrolled, and which are probed."""

import operator
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from gaitwatch.enrolment.choosing import overlap_s
from gaitwatch.system.settings import suggestion
from gaitwatch.types import GaitwatchError
from gaitwatch_lab.evaluation.passes import DataSet, Labelled

ORDERS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
MAX_GALLERIES = 20


@dataclass(frozen=True)
class Protocol:
    """The passes of an evaluation, by their role."""

    enrolled: list[Labelled]
    probes: list[Labelled]
    within: str | None  # each value of this column has a gallery of its own

    def gallery_of(self, each: Labelled) -> str:
        return each.columns[self.within] if self.within else ""


def protocol_of(
    source: DataSet, enrol: str | None, probe: str | None, within: str | None
) -> Protocol:
    """The protocol that the options ask for. Where they are silent, the data set decides."""
    columns = source.passes[0].columns
    if not enrol and "role" in source.enrol and "role" not in columns:
        raise GaitwatchError(
            "say who is enrolled: with --enrol, such as 'take<=2', "
            "or a column role of enrol or probe"
        )
    enrolled = chosen(source.passes, enrol or source.enrol)
    if probe:
        probes = chosen(source.passes, probe)
    else:
        taken = set(enrolled)
        probes = [each for each in source.passes if each not in taken]
    within = column_named(within, columns) if within else source.within
    protocol = Protocol(enrolled, probes, within)
    if len({protocol.gallery_of(each) for each in enrolled}) > MAX_GALLERIES:
        raise GaitwatchError(f"--within makes at most {MAX_GALLERIES} galleries")
    known = {(protocol.gallery_of(each), each.person) for each in enrolled}
    if not any((protocol.gallery_of(each), each.person) in known for each in probes):
        raise GaitwatchError("no pass of anyone enrolled is left to probe")
    refuse_overlap(protocol, {})
    return protocol


def refuse_overlap(protocol: Protocol, digests: Mapping[str, str]) -> None:
    """Refuses to probe what is enrolled. Clips with the same digest are one recording."""

    def recording(each: Labelled) -> str:
        return digests.get(each.request.clip, each.request.clip)

    enrolled = defaultdict(list)
    for each in protocol.enrolled:
        enrolled[recording(each)].append(each)
    for probe in protocol.probes:
        for other in enrolled[recording(probe)]:
            if overlap_s(probe.request, other.request) > 0:
                also = "" if other.label == probe.label else f", as {other.label},"
                raise GaitwatchError(
                    f"{probe.label} is both enrolled{also} and probed, which would match itself"
                )


def column_named(name: str, columns: Iterable[str]) -> str:
    """The column that a user means, whatever their case and spacing."""
    clean = "_".join(name.lower().replace("-", " ").split())
    if clean not in columns:
        hint = suggestion(clean, columns) or f"; try {list(columns)}"
        raise GaitwatchError(f"there is no column {name!r}{hint}")
    return clean


def chosen(passes: list[Labelled], tests: str) -> list[Labelled]:
    for test in tests.split(","):
        found = re.fullmatch(r"\s*([^=!<>]+?)\s*(!=|<=|>=|=|<|>)\s*(.*?)\s*", test)
        if not found:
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
        number, limit = _number(cell), _number(wanted)
        if number is None or limit is None:
            raise GaitwatchError(f"{sign} compares numbers, not {cell!r} and {wanted!r}")
        return bool(ORDERS[sign](number, limit))
    is_among = _plain(cell) in map(_plain, wanted.split("|"))
    return is_among if sign == "=" else not is_among


def _plain(text: str) -> str | float:
    number = _number(text)  # since a spreadsheet turns 090 into 90
    return text.strip().casefold() if number is None else number


def _number(text: str) -> float | None:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return None
