"""One HTML page that needs no other file."""

import base64
from collections import Counter, defaultdict
from importlib.resources import files

import cv2
import jinja2
import numpy as np

from gaitwatch.types import Array
from gaitwatch_lab.evaluation import charts
from gaitwatch_lab.evaluation.figures import Figures
from gaitwatch_lab.evaluation.passes import Labelled
from gaitwatch_lab.evaluation.portraits import Portrait
from gaitwatch_lab.evaluation.protocol import Protocol

HEADINGS = {
    "rank1": "rank 1",
    "rank5": "rank 5",
    "no_signature": "no signature",
    "eer": "EER",
    "verified_at_1": "verified at 1 %",
    "verified_at_10": "verified at 10 %",
    "named": "named",
    "wrong_name": "wrong name",
    "called_stranger": "called a stranger",
    "strangers_named": "strangers named",
    "strangers_noticed": "strangers noticed",
}
COSTS = {
    "describe_ms": "a cycle, ms",
    "match_ms": "a match, ms",
    "fit_s": "the fit, s",
    "kb_a_person": "a person, kB",
}
MOST_PEOPLE = 150


def _embedded(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def _picture(energy: Array) -> str:
    return _embedded(cv2.imencode(".png", (255 - 255 * energy).astype(np.uint8))[1].tobytes())


def _person(portraits: list[Portrait]) -> dict[str, str]:
    loop = np.mean([each.cyclogram for each in portraits], 0) * 180 / np.pi
    points = " ".join(f"{point.real:.1f},{-point.imag:.1f}" for point in loop)
    return {
        "energy": _picture(np.mean([each.energy for each in portraits], 0)),
        "cyclogram": points,
    }


def page(summary: Figures, protocol: Protocol, portraits: dict[Labelled, Portrait]) -> str:
    """The report. People are drawn from the largest gallery, since a mean over views is a blur."""
    sizes = Counter(protocol.gallery_of(each) for each in protocol.enrolled)
    main = max(sorted(sizes), key=lambda name: (sizes[name], name in ("side", "090")))
    shown = {each: own for each, own in portraits.items() if protocol.gallery_of(each) == main}
    by_person = defaultdict(list)
    for each in protocol.enrolled:
        if each in shown:
            by_person[each.person].append(shown[each])
    potency = ""
    if shown:
        potency = _embedded(charts.potency(list(shown.values()), [each.person for each in shown]))

    def probe_picture(place: int) -> str:
        found = portraits.get(protocol.probes[place])
        return _picture(found.energy) if found else ""

    methods = summary["methods"]
    template = files("gaitwatch_lab.evaluation").joinpath("report.html").read_text("utf-8")
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    return environment.from_string(template).render(
        **summary,
        headings=HEADINGS,
        costs=COSTS,
        curves=_embedded(charts.curves(methods)),
        matrices={name: _embedded(charts.matrices(found)) for name, found in methods.items()},
        potency=potency,
        drawn={person: _person(by_person[person]) for person in sorted(by_person)[:MOST_PEOPLE]},
        probe_picture=probe_picture,
    )
