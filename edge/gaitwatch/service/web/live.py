"""The box as it is now: its state, and each camera's picture."""

import cv2

from gaitwatch.events import Event
from gaitwatch.service.control import RunningBox
from gaitwatch.service.web.access import Audience, refusal
from gaitwatch.service.web.exchange import Reply, Route, data_address
from gaitwatch.service.web.remedies import remedies_for
from gaitwatch.service.web.wording import name_in, rows_of
from gaitwatch.types import Array

PICTURE_WIDTH = 640
JPEG_QUALITY = 75
PLACES = {"zones", "ignore", "line", "inside", "floor"}


def routes(box: RunningBox, *, has_token: bool) -> list[Route]:
    """What the page asks for again and again."""
    return [
        Route("GET", "/state", lambda: _state(box, is_owner=has_token), Audience.VIEWER),
        Route("GET", "/view/<camera>", lambda camera: _view(box, camera), Audience.VIEWER),
    ]


def _state(box: RunningBox, *, is_owner: bool) -> Reply:
    status = box.status()
    recent = list(reversed(box.recent_passes()))
    if not is_owner:  # who was nearest is for the owner alone
        recent = [
            each.model_copy(update={"candidates": ()}) if isinstance(each, Event) else each
            for each in recent
        ]
    return {
        "status": status.model_dump(),
        "remedies": {subject: remedies_for(subject, status) for subject in status.problems},
        "passes": rows_of(recent, box.index()),
        "places": {
            name: worker.settings.model_dump(include=PLACES) for name, worker in box.workers.items()
        },
        "is_owner": is_owner,
    }


def _view(box: RunningBox, camera: str) -> Reply:
    """A picture and its tracks together, so that the boxes fit it. They are in shares of it."""
    worker = box.workers.get(camera)
    if not worker:
        raise refusal(404, "there is no such camera")
    preview = worker.preview
    if not preview:
        return {"picture": None, "people": []}
    index = box.index()
    height, width = preview.frame.image.shape[:2]
    people = [
        {
            "box": [float(edge / side) for edge, side in zip(at, (width, height) * 2, strict=True)],
            "name": name_in(index, person) if person in index.records and person else None,
        }
        for at, person in preview.people
    ]
    return {"picture": _jpeg(preview.frame.image), "size": (width, height), "people": people}


def _jpeg(image: Array) -> str:
    shrink = PICTURE_WIDTH / image.shape[1]
    if shrink < 1:
        image = cv2.resize(image, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    _, content = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    return data_address("jpeg", content.tobytes())
