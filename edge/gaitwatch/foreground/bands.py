"""Black bands at the picture's sides, as a recorder pads a narrow video or a privacy mask hides.

People come and go at a band's edge, as they otherwise do at the frame's.
"""

from gaitwatch.types import Array

BLACK = 3  # the most, of 255
LIT_SHARE = 0.5  # of a column's pixels, just inside a band's edge
RINGING_PX = 8  # from a band's edge, where compression leaves some light


class Bands:
    """Their widths in a small frame."""

    def __init__(self, image: Array) -> None:
        is_lit = (image.max(2) > BLACK).mean(0) > LIT_SHARE
        self.left = int(is_lit.argmax())
        self.right = int(is_lit[::-1].argmax())
        self.check(image)  # a pool of light has no straight edge

    def check(self, image: Array) -> None:
        """Drops a band in which anything shows: it was only a dark place."""
        if self.left and image[:, : _core(self.left)].max() > BLACK:
            self.left = 0
        if self.right and image[:, -_core(self.right) :].max() > BLACK:
            self.right = 0


def _core(width: int) -> int:
    return max(1, width - RINGING_PX)
