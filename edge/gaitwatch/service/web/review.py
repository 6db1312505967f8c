"""The review queue: its walks, and teaching, discarding and undoing."""

from collections.abc import Sequence

import cv2
import numpy as np
from pydantic import Field

from gaitwatch.gallery.records import person_id
from gaitwatch.review.desk import Desk
from gaitwatch.service.consenting import consent_for
from gaitwatch.service.control import RunningBox
from gaitwatch.service.web.exchange import Asked, Reply, Route, body_as, data_address, query_as
from gaitwatch.service.web.own_gallery import changing
from gaitwatch.service.web.wording import name_in, row_of
from gaitwatch.types import Body, GaitwatchError

MAX_FRAMES = 75  # of a walk that is played, from its middle


class One(Asked):
    """A pass or a lesson."""

    id: str


class Passes(Asked):
    """Some of the queue's passes."""

    ids: list[str] = Field(min_length=1)


class Answer(Passes):
    """Whose they are."""

    person: str
    consent: str | None = None


def routes(box: RunningBox) -> list[Route]:
    """All need the token."""
    return [
        Route("GET", "/review", lambda: _queue(box)),
        Route("GET", "/review/walk", lambda: _walk(_desk(box), query_as(One).id)),
        Route("POST", "/review/check", lambda: _check(_desk(box), body_as(Answer))),
        Route("POST", "/review/teach", lambda: _teach(box, body_as(Answer))),
        Route("POST", "/review/discard", lambda: _discard(_desk(box), body_as(Passes))),
        Route("POST", "/review/undo", lambda: _undo(box, body_as(One))),
        Route("POST", "/review/wrong", lambda: _mark_wrong(box, body_as(One))),
    ]


def _desk(box: RunningBox) -> Desk:
    desk = box.desk
    if not desk:
        raise GaitwatchError("review is off; set review.hours")
    return desk


def _queue(box: RunningBox) -> Reply:
    desk = box.desk
    if not desk:
        return {"is_on": False, "groups": [], "lessons": []}
    index = box.index()
    groups = [
        {"passes": [row_of(held.event, index) | {"id": held.id} for held in group.passes]}
        | {"nearest": name_in(index, group.nearest) if group.nearest else None}
        for group in desk.groups()
    ]
    lessons = [
        {
            "id": each.id,
            "name": name_in(index, each.person),
            "time": each.time,
            "passes": each.passes,
        }
        for each in desk.lessons()
    ]
    return {"is_on": True, "groups": groups, "lessons": lessons}


def _walk(desk: Desk, pass_id: str) -> Reply:
    picture = desk.picture(pass_id)
    return _film(desk.bodies(pass_id)) | {"picture": picture and data_address("jpeg", picture)}


def _film(bodies: Sequence[Body]) -> Reply:
    """The silhouettes side by side in one image, with when each was seen and where its trunk is."""
    first = max(0, (len(bodies) - MAX_FRAMES) // 2)
    shown = bodies[first : first + MAX_FRAMES]
    _, strip = cv2.imencode(".png", np.hstack([body.silhouette for body in shown]))
    return {
        "strip": data_address("png", strip.tobytes()),
        "times_s": [body.time_s - shown[0].time_s for body in shown],
        "axes": [body.axis for body in shown],
    }


def _check(desk: Desk, answer: Answer) -> Reply:
    return {"warnings": desk.warnings(answer.ids, answer.person)}


def _teach(box: RunningBox, answer: Answer) -> Reply:
    desk = _desk(box)
    consent = consent_for(box.settings, person_id(answer.person), answer.consent)
    with changing(box.settings) as warnings:
        desk.teach(answer.ids, answer.person, consent)
    return {"warnings": warnings}


def _discard(desk: Desk, passes: Passes) -> Reply:
    desk.discard(passes.ids)
    return {}


def _undo(box: RunningBox, lesson: One) -> Reply:
    desk = _desk(box)
    with changing(box.settings) as warnings:
        desk.undo(lesson.id)
    return {"warnings": warnings}


def _mark_wrong(box: RunningBox, match: One) -> Reply:
    desk = _desk(box)
    with changing(box.settings) as warnings:
        desk.mark_wrong(match.id)
    return {"warnings": warnings}
