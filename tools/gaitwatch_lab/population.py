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

DRAWN = 25  # walkers
SIZE, FPS = (384, 216), 15
BODIES_A_PASS = 40
WIDTHS = 0.8, 1.25  # the range of factors on a silhouette's width
KNOTS = 9  # heights at which a factor is drawn


@cache
def _drawn(walker: int, take: int) -> list[Body]:
    walk = crossing(Walker.random(walker), take % 2 == 1, seed=3 * walker + take)
    inside = []
    for frame in Scene([walk], SIZE, FPS).silhouettes():
        body = body_from_mask(frame.time_s, frame.image[..., 0], (0, 0), 1, "given")
        if body and body.box.left > 1 and body.box.right < SIZE[0] - 1:
            inside.append(body)
    return inside[:BODIES_A_PASS]


def walk_of(person: int, take: int) -> list[Body]:
    """The bodies of one pass, in that person's own build."""
    rows, columns = np.indices(SILHOUETTE_SHAPE, np.float32)
    factors = np.random.default_rng(person).uniform(*WIDTHS, KNOTS)
    widths = np.interp(rows, np.linspace(0, len(rows), KNOTS), factors)

    def built(body: Body) -> Body:
        sideways = (body.axis + (columns - body.axis) / widths).astype(np.float32)
        return replace(
            body, silhouette=cv2.remap(body.silhouette, sideways, rows, cv2.INTER_LINEAR)
        )

    return [built(body) for body in _drawn(person % DRAWN, take)]


def populate(gallery: Gallery, people: range) -> None:
    """Adds these people with two passes each, in one change and without tracking them."""
    gallery.tidy()
    with gallery.changing() as manifest:
        for person in people:
            for take in (0, 1):
                content = pack_bodies(walk_of(person, take))
                gallery.stage(content)
                stored = PassRecord(
                    sha256=digest_of(content),
                    camera="lab",
                    date=timestamp(),
                    frame_size=SIZE,
                    model=None,
                )
                manifest.record_of(f"person {person}").passes.append(stored)
