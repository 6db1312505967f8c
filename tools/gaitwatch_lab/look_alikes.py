"""The default threshold in galleries larger than any set of recordings at hand."""

from pathlib import Path
from tempfile import TemporaryDirectory

from gaitwatch.gallery.store import Gallery, NewPass
from gaitwatch.inference.given_masks import GivenMasks
from gaitwatch.pipeline import Controls, Pipeline, PipelineSettings, Watched
from gaitwatch.recognition.index import Index
from gaitwatch.synthetic import Scene, Walker, crossing


def open_set(enrolled: int, others: int) -> dict[str, float]:
    """On true silhouettes, from one walk each way. All share one drawn body, so they are more alike than people."""
    settings = PipelineSettings()
    method = settings.method

    def watch(person: int, take: int, index: Index) -> Watched:
        walk = crossing(
            Walker.random(person), leftwards=(person + take) % 2 == 0, seed=3 * person + take
        )
        controls = Controls(index, settings.model.max_rate, keep_bodies=take < 2)
        return Pipeline(settings, GivenMasks()).watch(Scene([walk], fps=15).silhouettes(), controls)

    with TemporaryDirectory() as folder:
        gallery = Gallery(Path(folder))
        for person in range(enrolled):
            walks = [each.walk for take in (0, 1) for each in watch(person, take, Index(method))[1]]
            gallery.add(
                str(person), [NewPass(walk.bodies, "synthetic", walk.frame_size) for walk in walks]
            )
        index = Index.load([gallery], method)
    figures = dict.fromkeys(["named", "wrong_name", "strangers_named", "strangers_noticed"], 0.0)
    for person in range(enrolled + others):
        events, ended = watch(person, 2, index)
        names = {event.person for event in events if event.person}
        if person < enrolled:
            figures["named"] += (ended[-1].event.person == str(person)) / enrolled
            figures["wrong_name"] += bool(names - {str(person)}) / enrolled
        else:
            figures["strangers_named"] += bool(names) / others
            figures["strangers_noticed"] += (ended[-1].event.outcome == "unknown") / others
    return figures
