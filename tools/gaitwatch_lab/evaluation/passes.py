"""Labelled passes, from a list or from a folder in one of CASIA's layouts."""

import re
from dataclasses import dataclass
from pathlib import Path

from gaitwatch.enrolment.lists import Request, read_rows
from gaitwatch.types import GaitwatchError

MAX_PASSES = 50_000


@dataclass(frozen=True, eq=False)
class Labelled:
    """A pass of a known person."""

    request: Request
    columns: dict[str, str]  # all but the file and the times
    label: str

    @property
    def person(self) -> str:
        return self.request.person


@dataclass(frozen=True)
class DataSet:
    """Labelled passes, and their protocol unless the user says otherwise."""

    passes: list[Labelled]
    enrol: str = "role=enrol|enroll|gallery"
    within: str | None = None
    silhouettes: bool = False


CASIA_A = r"(?P<person>[^/]+)/(?P<view>00|45|90)_(?P<take>\d)"
CASIA_B = r"(?P<person>[^/]+)/(?P<condition>nm|bg|cl)-(?P<take>\d\d)/(?P<view>\d{3})"
CASIA_C = r"(?P<person>[^/]+)/(?P<condition>f[nsqb])(?P<index>\d\d)"
# By the path of a pass's folder of frames, who is enrolled.
LAYOUTS = {
    CASIA_A: "take<=2",
    CASIA_B: "condition=normal,take<=4",
    CASIA_C: "condition=normal,take<=2",
}
NOT_COLUMNS = "", "file", "start_s", "end_s"
WORDS = {
    "nm": "normal",
    "bg": "bag",
    "cl": "coat",
    "fn": "normal",
    "fs": "slow",
    "fq": "quick",
    "fb": "bag",
    "00": "side",
    "45": "oblique",
    "90": "frontal",
}


def read_source(path: Path) -> DataSet:
    """The passes in a list, or in a folder."""
    source = _from_layout(path) if path.is_dir() else DataSet(_from_list(path))
    if not 0 < len(source.passes) <= MAX_PASSES:
        raise GaitwatchError(f"{path}: it needs from 1 to {MAX_PASSES:,} passes")
    return source


def _from_list(path: Path) -> list[Labelled]:
    passes = []
    for row in read_rows(path):
        if isinstance(row, GaitwatchError):  # one left out would change the figures unseen
            raise row
        request, cells = row
        columns = {name: text for name, text in cells.items() if name not in NOT_COLUMNS}
        label = str(request).replace(request.clip, cells["file"])
        passes.append(Labelled(request, columns | {"person": request.person}, label))
    return passes


def _from_layout(root: Path) -> DataSet:
    frames = [*root.glob("*/*/*.png"), *root.glob("*/*/*/*.png")]
    labels = [each.relative_to(root).as_posix() for each in sorted({f.parent for f in frames})]
    for pattern, enrol in LAYOUTS.items():
        matches = (re.fullmatch(pattern, label) for label in labels)
        passes = [_labelled(root, found) for found in matches if found]
        if passes:
            within = "view" if "view" in passes[0].columns else None
            return DataSet(passes, enrol, within, silhouettes=True)
    raise GaitwatchError(
        f"{root}: not in the layout of CASIA A (fyc/00_1), B (001/nm-01/090) or C (001/fn00); "
        "unpack it, or give a list"
    )


def _labelled(root: Path, found: re.Match[str]) -> Labelled:
    columns = {name: WORDS.get(text, text) for name, text in found.groupdict().items()}
    take = int(found["index"]) + 1 if columns.pop("index", None) else int(found["take"])
    columns |= {"person": found["person"], "take": str(take)}
    return Labelled(Request(str(root / found[0]), found["person"]), columns, found[0])
