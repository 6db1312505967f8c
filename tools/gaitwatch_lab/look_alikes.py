"""The default threshold in galleries larger than any set of recordings at hand."""

from gaitwatch.enrolment.drawn import index_of
from gaitwatch.inference.given_masks import GivenMasks
from gaitwatch.pipeline import Controls, Pipeline, PipelineSettings, Watched
from gaitwatch.recognition.index import Index
from gaitwatch.synthetic import Scene, Walker, crossing
from gaitwatch_lab.walkers import FPS


def open_set(enrolled: int, others: int) -> dict[str, float]:
    """Shares of walkers named, on true silhouettes, when enrolled from one walk each way.

    All share one drawn body, so they are more alike than people.
    """
    settings = PipelineSettings()

    def watch(person: int, take: int, index: Index | None = None) -> Watched:
        leftwards = (person + take) % 2 == 0
        walk = crossing(Walker.random(person), leftwards, seed=3 * person + take)
        frames = Scene([walk], fps=FPS).silhouettes()
        controls = Controls(
            index or Index(settings.method), settings.model.max_rate, keep_bodies=index is None
        )
        return Pipeline(settings, GivenMasks()).watch(frames, controls)

    index = index_of(range(enrolled), lambda *take: watch(*take).ended, settings.method)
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
