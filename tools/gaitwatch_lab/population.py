"""Large galleries, made quickly: a few drawn walks, stretched into many builds."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from gaitwatch.gallery.records import PassRecord, digest_of, pack_bodies
from gaitwatch.gallery.store import Gallery
from gaitwatch.inference.masks import body_from_mask
from gaitwatch.synthetic import Scene, Walker, crossing
from gaitwatch.system.clock import timestamp
from gaitwatch.types import SILHOUETTE_SHAPE, Body

DRAWN, SIZE = 25, (384, 216)


@cache
def _drawn(walker: int, take: int) -> list[Body]:
    frames = Scene(
        [crossing(Walker.random(walker), take % 2 == 1, seed=3 * walker + take)], SIZE, 15
    ).silhouettes()
    bodies = (
        body_from_mask(frame.time_s, frame.image[..., 0], (0, 0), 1, "given") for frame in frames
    )
    return [body for body in bodies if body and body.box.left > 1 and body.box.right < SIZE[0] - 1][
        :40
    ]


def walk_of(person: int, take: int) -> list[Body]:
    rows, columns = np.indices(SILHOUETTE_SHAPE, np.float32)
    widths = np.interp(
        rows, np.linspace(0, len(rows), 9), np.random.default_rng(person).uniform(0.8, 1.25, 9)
    )

    def built(body: Body) -> Body:
        sideways = (body.axis + (columns - body.axis) / widths).astype(np.float32)
        return replace(
            body, silhouette=cv2.remap(body.silhouette, sideways, rows, cv2.INTER_LINEAR)
        )

    return [built(body) for body in _drawn(person % DRAWN, take)]


def populate(gallery: Gallery, people: range) -> None:
    """Two passes each, in one change."""
    gallery.tidy()
    with gallery.changing() as manifest:
        for person in people:
            for take in (0, 1):
                gallery.stage(content := pack_bodies(walk_of(person, take)))
                stored = PassRecord(
                    sha256=digest_of(content),
                    camera="lab",
                    date=timestamp(),
                    frame_size=SIZE,
                    model=None,
                )
                manifest.record_of(f"person {person}").passes.append(stored)
