"""`gaitwatch gallery search`."""

from typing import Annotated

import numpy as np
import typer

from gaitwatch.cli import common
from gaitwatch.cli.opening import gallery_to_read
from gaitwatch.config import load_config
from gaitwatch.diagnostics.replay import Replay
from gaitwatch.recognition import soft_biometrics
from gaitwatch.recognition.attributes import attributes_of
from gaitwatch.types import GaitwatchError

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
    settings = load_config(config, overrides)
    gallery = gallery_to_read(folder, config)
    people, attributes = attributes_of(gallery, settings.floors)
    if not people:
        raise GaitwatchError("no one is enrolled with a side-on walk")
    cells = [["" if np.isnan(each) else f"{each:.2f}" for each in row] for row in attributes]
    if not accounts and not clip:
        rows = [[person, *row] for person, row in zip(people, cells, strict=True)]
        common.show_table(["person", *HEADINGS], rows)
        return
    said = []
    for account in accounts or ():
        said += soft_biometrics.statements(account, people)
    for attribute in sorted({each.attribute for each in said}):
        if np.isnan(attributes[:, attribute]).all():
            common.complain(
                f"no enrolled pass shows the {HEADINGS[attribute]}, so that is left out"
            )
    scores = soft_biometrics.likelihoods(said, attributes)
    if clip:
        gait_scores = Replay(settings, fps, silhouettes).scores(gallery, clip, people)
        scores = soft_biometrics.with_gait(scores, gait_scores)
    shares = np.exp(scores - np.logaddexp.reduce(scores))
    likeliest = np.argsort(-scores, kind="stable")[:top]
    rows = [[people[n], f"{shares[n]:.0%}", *cells[n]] for n in likeliest]
    common.show_table(["person", "share", *HEADINGS], rows)
    print("The shares suppose that it was one of these people. They name no one.")
