"""Run recorded clips through the pipeline, as if a camera were seeing them."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gaitwatch.capture import CaptureError, ClipReader
from gaitwatch.diagnostics.annotate import Annotator
from gaitwatch.enrolment.clips import fault_in
from gaitwatch.events import Event, Fall
from gaitwatch.gallery.records import CLIP_CAMERA, MAX_PEOPLE, person_id
from gaitwatch.gallery.store import Gallery
from gaitwatch.geometry.places import Places
from gaitwatch.inference.loading import open_estimator
from gaitwatch.pipeline import Controls, FrameResult, Pipeline
from gaitwatch.recognition.fusion import Report
from gaitwatch.recognition.index import Index
from gaitwatch.recognition.open_pass import EndedPass
from gaitwatch.recognition.stature import Mounting
from gaitwatch.service.settings import ServiceSettings
from gaitwatch.system.settings import suggestion
from gaitwatch.types import Array, GaitwatchError


@dataclass(frozen=True)
class Replay:
    """How to read clips and judge the passes in them."""

    settings: ServiceSettings
    fps: float = 25  # of image folders
    silhouettes: bool = False  # the images are masks already
    camera: str = CLIP_CAMERA  # whose thresholds and floor apply
    candidates: int = 0
    claim: str | None = None  # who each walker is said to be
    decides_early: bool = True
    retime: float = 1  # a factor on the clips' times

    def identify(
        self,
        galleries: Sequence[Path],
        clips: Sequence[str],
        report: Callable[[Event | Fall], None],
        warn: Callable[[str], None],
        annotate: Path | None = None,
        on_end: Callable[[EndedPass], None] = lambda _: None,
    ) -> int:
        """Reports each event as it comes. Returns how many clips were read to their end."""
        settings = self.settings
        index = Index.load([Gallery(each) for each in galleries], settings.method)
        if galleries:  # on a box that syncs, the last is the host's
            Gallery(galleries[-1]).require_begun(index.version)
        claims = self._claims(index)
        estimator = open_estimator(settings.model, silhouettes=self.silhouettes)
        controls = Controls(index, settings.model.max_rate, decides_early=self.decides_early)
        mounting = Mounting()  # one camera took them all

        def hand_on(result: FrameResult) -> None:
            for event in result.events:
                report(event)
            for each in result.ended:
                _check_tempo(each, warn)
                on_end(each)

        done = 0
        with ClipReader(self.fps, self.retime) as reader, ExitStack() as stack:
            annotator = stack.enter_context(closing(Annotator(annotate))) if annotate else None
            for clip in clips:
                pipeline = Pipeline(
                    settings,
                    estimator,
                    camera=self.camera,
                    source=clip,
                    places=Places(floor=settings.floors.get(self.camera)),
                    candidates=self.candidates,
                    reports=lambda *_: claims,
                    mounting=mounting,
                )
                try:
                    for frame in reader.frames(clip):
                        result = pipeline.step(frame, controls)
                        hand_on(result)
                        if annotator:
                            annotator.add(frame, result)
                    done += 1
                except CaptureError as error:
                    warn(str(error))
                result = pipeline.finish(controls)
                hand_on(result)
                if annotator:
                    annotator.end_clip(result.ended)
        return done

    def scores(self, gallery: Gallery, clip: str, people: Sequence[str]) -> Array:
        """What the only pass in a clip scores for each of these people."""
        settings = self.settings
        controls = Controls(Index.load([gallery], settings.method), settings.model.max_rate)
        estimator = open_estimator(settings.model, silhouettes=self.silhouettes)
        pipeline = Pipeline(settings, estimator, camera=self.camera, candidates=MAX_PEOPLE)
        with ClipReader(self.fps) as reader:
            ended = pipeline.watch(reader.frames(clip), controls).ended
        rankings = [each.event.candidates for each in ended if each.event.candidates]
        if len(rankings) != 1:
            raise GaitwatchError(
                f"{clip}: it must show one pass with a whole step, and shows {len(rankings)}"
            )
        scores = {each.person: each.score for each in rankings[0]}
        lowest = min(scores.values())
        return np.array([scores.get(person, lowest) for person in people])

    def _claims(self, index: Index) -> list[Report]:
        if self.claim is None:
            return []
        person = person_id(self.claim)
        if person not in index.people:
            hint = suggestion(self.claim, index.people)
            raise GaitwatchError(f"no one is enrolled as {self.claim!r}{hint}")
        return [Report("claim", person, None)]


def _check_tempo(ended: EndedPass, warn: Callable[[str], None]) -> None:
    if ended.event.reason in ("too_fast", "too_slow"):
        warn(f"{ended.event.source}: {fault_in(ended.walk)}")
