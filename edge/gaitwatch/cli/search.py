"""`gaitwatch gallery search`."""

from typing import Annotated

import numpy as np
import typer

from gaitwatch.capture import ClipReader
from gaitwatch.cli import common
from gaitwatch.cli.reading import gallery_to_read
from gaitwatch.config import Config, load_config
from gaitwatch.gallery.records import MAX_PEOPLE
from gaitwatch.gallery.store import Gallery
from gaitwatch.inference.loading import open_estimator
from gaitwatch.pipeline import Controls, Pipeline
from gaitwatch.recognition import soft_biometrics
from gaitwatch.recognition.attributes import attributes_of
from gaitwatch.recognition.index import Index
from gaitwatch.types import Array, GaitwatchError

HEADINGS = ["height", "build", "leg length", "pace", "stride", "arm swing"]


def search(
    accounts: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[ACCOUNT]...", help="One for each witness: 'tall, slower than Ana'."
        ),
    ] = None,
    folder: common.MaybeGalleryFolder = None,
    clip: Annotated[
        str | None, typer.Option(metavar="CLIP", help="Add the gait of the one who walks in it.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="How many to show.")] = 10,
    fps: common.Fps = 25,
    silhouettes: common.Silhouettes = False,
    config: common.ConfigFile = None,
    overrides: common.Overrides = None,
) -> None:
    """Rank the enrolled by witnesses' accounts. With none, list everyone's attributes."""
    settings, gallery = load_config(config, overrides or []), gallery_to_read(folder, config)
    people, attributes = attributes_of(
        gallery, {name: each.floor for name, each in settings.cameras.items() if each.floor}
    )
    if not people:
        raise GaitwatchError("no one is enrolled with a side-on walk")
    cells = [["" if np.isnan(each) else f"{each:.2f}" for each in row] for row in attributes]
    if not accounts and not clip:
        common.show_table(
            ["person", *HEADINGS],
            [[person, *row] for person, row in zip(people, cells, strict=True)],
        )
        return
    said = [
        statement
        for account in accounts or ()
        for statement in soft_biometrics.statements(account, people)
    ]
    for unseen in sorted(
        {each.attribute for each in said if np.isnan(attributes[:, each.attribute]).all()}
    ):
        common.complain(f"no enrolled pass shows the {HEADINGS[unseen]}, so that is left out")
    scores = soft_biometrics.likelihoods(said, attributes)
    if clip:
        scores = soft_biometrics.with_gait(
            scores, _gait_scores(gallery, settings, clip, people, fps, silhouettes)
        )
    shares = np.exp(scores - np.logaddexp.reduce(scores))
    rows = [
        [people[n], f"{shares[n]:.0%}", *cells[n]] for n in np.argsort(-scores, kind="stable")[:top]
    ]
    common.show_table(["person", "share", *HEADINGS], rows)
    print("The shares suppose that it was one of these people. They name no one.")


def _gait_scores(
    gallery: Gallery, settings: Config, clip: str, people: list[str], fps: float, given: bool
) -> Array:
    index, estimator = (
        Index.load([gallery], settings.method),
        open_estimator(settings.model, silhouettes=given),
    )
    pipeline = Pipeline(
        settings, estimator, camera=common.CLIP_CAMERA, source=clip, candidates=MAX_PEOPLE
    )
    with ClipReader(fps) as reader:
        _, ended = pipeline.watch(reader.frames(clip), Controls(index, settings.model.max_rate))
    passes = [each.event for each in ended if each.event.candidates]
    if len(passes) != 1:
        raise GaitwatchError(
            f"{clip}: it must show one pass with a whole step, and shows {len(passes)}"
        )
    scores = {each.person: each.score for each in passes[0].candidates}
    return np.array([scores.get(person, min(scores.values())) for person in people])
