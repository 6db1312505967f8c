"""For frames that are silhouettes already."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from gaitwatch.inference.estimator import PRESENCE_TO_STAY
from gaitwatch.inference.masks import body_from_mask, pieces_of_one_person, without_specks
from gaitwatch.types import Body, Box, Frame


@dataclass(frozen=True)
class GivenMaskParams:
    """What in a mask is a person. Lengths are in body heights, and girth is the mean width."""

    margin: float = 0.5  # searched around the expected box
    max_gap: float = 0.2  # between pieces of one person
    min_height_share: float = 0.15  # of the frame's; anything smaller is taken for noise
    girths: tuple[float, float] = 0.06, 0.145  # surely the edge of a post, and surely a person
    # Someone slim who stands side-on is told by their feet.
    min_slim_girth: float = 0.085
    min_foot_length: float = 0.17


PARAMS = GivenMaskParams()


class GivenMasks:
    """Stands in for BlazePose when the frames are silhouettes already."""

    def outlines(self, frame: Frame, boxes: Sequence[Box]) -> list[Body | None]:
        found = (self.find(frame, box) for box in boxes)
        return [body if presence >= PRESENCE_TO_STAY else None for body, presence in found]

    def find(self, frame: Frame, box: Box) -> tuple[Body | None, float]:
        rows, columns = box.with_margins(PARAMS.margin, PARAMS.margin).region()
        crop = frame.image[rows, columns, 1]
        if not crop.size:
            return None, 0
        left, top = columns.start, rows.start
        expected = box.relative_to(left, top)
        # Masks from background subtraction have specks and holes where the model's have none.
        mask = without_specks(cv2.medianBlur(crop, 3), expected)
        mask = pieces_of_one_person(mask, expected, PARAMS.max_gap)
        body = body_from_mask(frame.time_s, mask, (left, top), 1, "given")
        least = PARAMS.min_height_share * len(frame.image)
        if not body or body.box.height <= max(body.box.width, least):
            return body, 0
        girth = body.silhouette.sum() / 255 / body.outline.height**2
        has_feet = body.box.width > PARAMS.min_foot_length * body.box.height
        if has_feet and girth > PARAMS.min_slim_girth:
            return body, 1.0
        return body, float(np.interp(girth, PARAMS.girths, (0, 1)))
