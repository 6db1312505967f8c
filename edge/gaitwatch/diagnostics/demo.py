"""The drawn people of `gaitwatch demo`: their clips, and a box that watches them."""

import secrets
from pathlib import Path

from gaitwatch.review.settings import ReviewSettings
from gaitwatch.service.settings import CameraSettings, HistorySettings, ServiceSettings
from gaitwatch.synthetic import Scene, Walk, Walker, crossing
from gaitwatch.synthetic.camera import Pinhole
from gaitwatch.synthetic.falling import toppling
from gaitwatch.synthetic.figure import Figure
from gaitwatch.system.settings import Secret

RESIDENTS = {"walker-a": 1, "walker-b": 2, "walker-c": 3}  # with the seed of each one's body
EVERYONE = RESIDENTS | {"stranger": 9}
ENROLLED_TAKES = 1, 2
NEW_TAKE = 3
PARADE_GAP_S = 0.5
PARADE = "walker-a", "stranger", "walker-b", "walker-c"  # and then someone falls
FALLER = 12  # the seed of their body
FALL_PATH = (-3.4, 6), (2.6, 6)
FALLS_AFTER_S = 2.2
LIES_S = 6.0
PLACES = {
    "zones": {"path": [(0.06, 0.68), (0.94, 0.68), (0.98, 0.92), (0.02, 0.92)]},
    "line": [(0.7, 0.6), (0.74, 0.98)],
    "inside": (0.78, 0.66),
}


def render(folder: Path, name: str, take: int) -> str:
    """Writes a clip of one walk, and gives its path. Even takes go leftwards."""
    clip = folder / f"{name}-{take}.mp4"
    walk = crossing(Walker.random(EVERYONE[name]), leftwards=take % 2 == 0, seed=take)
    Scene([walk], seed=take).write(clip)
    return str(clip)


def parade(settings: ServiceSettings, gallery: Path, state: Path, clip: Path) -> ServiceSettings:
    """Writes a clip of everyone in turn, and gives the settings of a box that loops it.

    The box keeps a history and a review queue, and has a new token unless the settings name one.
    """
    _parade_scene().write(clip)
    web = {"enabled": True, "token": settings.web.token or _new_token(state)}
    parts = {
        "gallery": gallery,
        "state": state,
        "cameras": {"porch": CameraSettings.model_validate({"source": f"loop:{clip}", **PLACES})},
        "web": settings.web.model_copy(update=web),
        "mqtt": settings.mqtt.model_copy(update={"box": "demo"}),
        "history": HistorySettings(days=1),
        "review": ReviewSettings(hours=1, pictures=True),
    }
    return settings.model_copy(update=parts)


def _parade_scene() -> Scene:
    walks = []
    start_s = 1.0
    for take, name in enumerate(PARADE):
        walker = Walker.random(EVERYONE[name])
        walks.append(crossing(walker, leftwards=take % 2 == 1, seed=take, start_s=start_s))
        start_s = walks[-1].end_s + PARADE_GAP_S
    fall = Walk(Walker.random(FALLER), FALL_PATH, start_s, pauses={1: LIES_S})
    falls_s = start_s + FALLS_AFTER_S

    def figure(walk: Walk, camera: Pinhole) -> Figure:
        return (toppling(falls_s) if walk is fall else Figure)(walk, camera)

    return Scene([*walks, fall], seed=1, figure=figure, duration_s=falls_s + LIES_S)


def _new_token(state: Path) -> Secret:
    file = state / "web-token"
    file.write_text(secrets.token_hex(16))
    return Secret(file=file)
