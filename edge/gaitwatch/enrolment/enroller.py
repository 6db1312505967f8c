"""Enrol people from clips."""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass

from gaitwatch.capture import CaptureError, ClipReader
from gaitwatch.enrolment import clips
from gaitwatch.enrolment.lists import Request
from gaitwatch.enrolment.summaries import summary
from gaitwatch.enrolment.vetting import Lookalikes
from gaitwatch.gallery.combined import Combined
from gaitwatch.gallery.folder import GalleryError
from gaitwatch.gallery.records import CLIP_CAMERA, Manifest, digest_of, pack_bodies, usual_model
from gaitwatch.gallery.store import Gallery
from gaitwatch.inference.loading import open_estimator
from gaitwatch.pipeline import Controls, Pipeline, PipelineSettings
from gaitwatch.recognition.decision import thresholds_for
from gaitwatch.recognition.index import Index
from gaitwatch.system.text import counted
from gaitwatch.types import GaitwatchError


@dataclass(frozen=True)
class Enroller:
    """Finds the passes in clips, checks whose they are, and adds them to a gallery."""

    settings: PipelineSettings
    gallery: Gallery
    others: Sequence[Gallery] = ()  # whose people a box would tell the newcomers from
    box: str = ""
    camera: str = CLIP_CAMERA
    fps: float = 25  # of image folders
    silhouettes: bool = False  # the images are masks already
    force: bool = False  # skips the checks
    retime: float = 1  # a factor on the clips' times
    consent: str | None = None  # how they agreed

    def everyone(self) -> Manifest:
        """The people of the gallery and of the others."""
        parts = self._parts()
        return Combined(parts).read() if parts else Manifest()

    def enrol(
        self, requests: Sequence[Request], warn: Callable[[str], None], tracks: Sequence[int] = ()
    ) -> Iterator[tuple[Request, str]]:
        """Gives each request once it is met, with words for what was added. Warns of the rest."""
        if self.gallery.folder.exists():
            with self.gallery.reading() as manifest:
                self.gallery.verify(manifest)
        estimator = open_estimator(self.settings.model, silhouettes=self.silhouettes)
        model = usual_model(each.read() for each in self._parts())
        controls = Controls.for_enrolment(self.settings, model)
        lookalikes = None if self.force else self._lookalikes({each.person for each in requests})
        held = self.everyone().digests()
        by_clip: dict[str, list[Request]] = {}
        for request in requests:
            by_clip.setdefault(request.clip, []).append(request)
        with ClipReader(self.fps, self.retime) as reader:
            for clip, wanted in by_clip.items():
                pipeline = Pipeline(self.settings, estimator)
                until_s = max(request.end_s for request in wanted)
                try:
                    passes = clips.find_passes(pipeline, controls, reader.frames(clip), until_s)
                except CaptureError as error:
                    warn(str(error))
                    continue
                for request in wanted:
                    try:
                        chosen = clips.passes_meant(passes, request, tracks)
                        yield request, self._store(request, chosen, lookalikes, held)
                    except GalleryError:
                        raise
                    except GaitwatchError as error:
                        warn(f"{request}: {error}")

    def _parts(self) -> list[Gallery]:
        return [each for each in (self.gallery, *self.others) if each.folder.exists()]

    def _lookalikes(self, newcomers: set[str]) -> Lookalikes:
        index = Index(self.settings.method)
        enrolled = self.everyone().people.keys()
        if enrolled and len(enrolled | newcomers) > 1:
            whole = Combined(self._parts()) if self.others else self.gallery
            index = Index.load([whole], self.settings.method, everyone=True)
        thresholds, _ = thresholds_for(self.settings.matching, index, self.box, self.camera)
        return Lookalikes(index, thresholds)

    def _store(
        self,
        request: Request,
        chosen: Sequence[clips.ClipPass],
        lookalikes: Lookalikes | None,
        held: Container[str],
    ) -> str:
        """Nothing is checked without `lookalikes`, or if the passes are all `held` already."""
        usable = [each for each in chosen if not each.walk.fault]
        left_out = "; ".join(
            f"{each}: {clips.fault_in(each.walk)}" for each in chosen if each.walk.fault
        )
        if not usable:
            raise GaitwatchError(f"nothing to enrol; {left_out}")
        takes = clips.takes_of(request.clip, usable, self.camera)
        digests = (digest_of(pack_bodies(each.walk.bodies)) for each in usable)
        if lookalikes and not (held and all(digest in held for digest in digests)):
            clips.require_one_person(request.person, takes, lookalikes)
        new = self.gallery.add(request.person, [take.new_pass for take in takes], self.consent)
        if lookalikes:
            lookalikes.add(request.person, list(takes))
        segments = [segment for take in takes for segment in take.segments.values()]
        notes = [f"{counted(len(takes), 'pass')}, {summary(segments)}"]
        if not new:
            notes.append("already enrolled")
        if left_out:
            notes.append(f"left out {left_out}")
        return "; ".join(notes)
