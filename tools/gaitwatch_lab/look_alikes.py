"""The default threshold in galleries larger than any set of recordings at hand."""

from pathlib import Path
from tempfile import TemporaryDirectory

from gaitwatch.events import Event
from gaitwatch.gallery.index import Index
from gaitwatch.gallery.store import Gallery, Observation
from gaitwatch.pipeline import Ended, Pipeline, PipelineSettings
from gaitwatch.synthetic import Scene, Walker, crossing
from gaitwatch.vision.model import GivenMasks


def open_set(enrolled: int, others: int) -> dict[str, float]:
    """On true silhouettes, from one walk each way. All share one drawn body, so they are more alike than people."""
    settings = PipelineSettings()
    method = settings.method

    def watch(person: int, take: int, index: Index) -> tuple[list[Event], list[Ended]]:
        walk = crossing(Walker.random(person), leftwards=(person + take) % 2 == 0, seed=3 * person + take)
        pipeline = Pipeline(settings, GivenMasks(), index, camera="synthetic", source="", keep_passes=take < 2)
        return pipeline.watch(Scene([walk], fps=15).silhouettes())

    with TemporaryDirectory() as folder:
        gallery = Gallery(Path(folder))
        for person in range(enrolled):
            walks = [each.walk for take in (0, 1) for each in watch(person, take, Index(method))[1]]
            gallery.add(str(person), [Observation(walk.bodies, "synthetic", walk.frame_size) for walk in walks])
        index = Index.load([gallery], method)
    figures = dict.fromkeys(["named", "wrong_name", "strangers_named", "strangers_noticed"], 0.0)
    for person in range(enrolled + others):
        events, _ = watch(person, 2, index)
        names = {event.person for event in events if event.person}
        if person < enrolled:
            figures["named"] += (events[-1].person == str(person)) / enrolled
            figures["wrong_name"] += bool(names - {str(person)}) / enrolled
        else:
            figures["strangers_named"] += bool(names) / others
            figures["strangers_noticed"] += (events[-1].outcome == "unknown") / others
    return figures
