"""`gaitwatch doctor --speed`."""

from gaitwatch.config import Config
from gaitwatch.diagnostics import timing

USUAL_SIZE = 640, 360
USUAL_FPS = 25


def report_speed(settings: Config, camera: str | None) -> bool:
    """Times this box at a camera's size and rate, and says whether it is quick enough."""
    first = settings.cameras.get(camera or "") or next(iter(settings.cameras.values()), None)
    size = USUAL_SIZE
    if first and first.width and first.height:
        size = first.width, first.height
    fps = first.fps if first else USUAL_FPS
    return timing.report(settings, size, fps, max(1, len(settings.cameras)))
