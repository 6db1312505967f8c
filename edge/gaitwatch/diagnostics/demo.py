"""The drawn people of `gaitwatch demo`: their clips, and a box that watches them."""

from pathlib import Path

from gaitwatch.service.settings import CameraSettings, ServiceSettings
from gaitwatch.synthetic import Scene, Walker, crossing

RESIDENTS = {"walker-a": 1, "walker-b": 2, "walker-c": 3}  # with the seed of each one's body
EVERYONE = RESIDENTS | {"stranger": 9}
ENROLLED_TAKES = 1, 2
NEW_TAKE = 3
PARADE_GAP_S = 0.5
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
    """Writes a clip of everyone in turn, and gives the settings of a box that loops it."""
    walks = []
    start_s = 1.0
    for take, body in enumerate(EVERYONE.values()):
        walk = crossing(Walker.random(body), leftwards=take % 2 == 1, seed=take, start_s=start_s)
        walks.append(walk)
        start_s = walk.end_s + PARADE_GAP_S
    Scene(walks, seed=1).write(clip)
    parts = {
        "gallery": gallery,
        "state": state,
        "cameras": {"porch": CameraSettings.model_validate({"source": f"loop:{clip}", **PLACES})},
        "web": settings.web.model_copy(update={"enabled": True}),
        "mqtt": settings.mqtt.model_copy(update={"box": "demo"}),
    }
    return settings.model_copy(update=parts)
