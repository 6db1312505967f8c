"""For frames that are silhouettes already."""

from collections.abc import Sequence

import cv2
import numpy as np

from gaitwatch.inference.estimator import PRESENCE_TO_STAY
from gaitwatch.inference.masks import body_from_mask, pieces_of_one_person, without_specks
from gaitwatch.types import Body, Box, Frame

MIN_GIVEN_HEIGHT = 0.15  # of the frame's; anything smaller is taken for noise
GIVEN_GIRTHS = (
    0.06,
    0.145,
)  # mean widths, in heights: surely the edge of a post, and surely a person
THINNEST, FOOT = 0.085, 0.17


class GivenMasks:
    """Stands in for the model when the frames are silhouettes already."""

    def presence(self, frame: Frame, box: Box) -> float:
        return self.find(frame, box)[1]

    def outlines(self, frame: Frame, boxes: Sequence[Box]) -> list[Body | None]:
        found = (self.find(frame, box) for box in boxes)
        return [body if presence >= PRESENCE_TO_STAY else None for body, presence in found]

    def find(self, frame: Frame, box: Box) -> tuple[Body | None, float]:
        rows, columns = box.padded(0.5 * box.height, 0.5 * box.height).region()
        if not (crop := frame.image[rows, columns, 1]).size:
            return None, 0
        left, top = columns.start, rows.start
        expected = Box(box.left - left, box.top - top, box.right - left, box.bottom - top)
        # Masks from background subtraction have specks and holes where the model's have none.
        mask = pieces_of_one_person(
            without_specks(cv2.medianBlur(crop, 3), expected), expected, gap=0.2
        )
        body = body_from_mask(frame.time_s, mask, (left, top), 1, "given")
        if not body or body.box.height <= max(body.box.width, MIN_GIVEN_HEIGHT * len(frame.image)):
            return body, 0
        girth = body.silhouette.sum() / 255 / body.outline.height**2
        has_feet = (
            girth > THINNEST and body.box.width > FOOT * body.box.height
        )  # someone slim who stands side-on
        return body, float(has_feet or np.interp(girth, GIVEN_GIRTHS, (0, 1)))
