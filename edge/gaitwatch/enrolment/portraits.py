"""One small picture of each pass, from where it is clearest."""

from gaitwatch.inference.masks import resample
from gaitwatch.pipeline import FrameResult
from gaitwatch.types import Array, Frame, Track

SHAPE = (240, 150)
HEIGHTS = 1.3  # of the person, from its top to its bottom


class Portraits:
    """Give it every frame."""

    def __init__(self) -> None:
        self._best: dict[str, tuple[float, Array]] = {}

    def add(self, frame: Frame, result: FrameResult) -> None:
        width = frame.image.shape[1]
        for track, pass_id, *_ in result.tracks:
            clarity = min(track.box.left, width - track.box.right)
            if track.body:  # a frame in which a model saw them beats any other
                clarity += width
            if pass_id not in self._best or clarity > self._best[pass_id][0]:
                self._best[pass_id] = clarity, _portrait(frame, track)

    def take_ended(self, result: FrameResult) -> dict[str, Array]:
        """Those of the passes that are no longer in view, which it then forgets."""
        in_view = {each.pass_id for each in result.tracks}
        return {key: self._best.pop(key)[1] for key in self._best.keys() - in_view}


def _portrait(frame: Frame, track: Track) -> Array:
    rows, columns = SHAPE
    scale = HEIGHTS * track.box.height / rows
    corner = track.box.x - scale * columns / 2, track.box.y - scale * rows / 2
    return resample(frame.image, corner, scale, SHAPE)
