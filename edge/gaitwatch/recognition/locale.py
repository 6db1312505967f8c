"""What is known of the camera that sees a pass: its geometry, and its usual strangers."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from gaitwatch.gallery.records import ANY_CAMERA
from gaitwatch.recognition.index import Index
from gaitwatch.recognition.stature import Mounting, heights_of, shape_of
from gaitwatch.recognition.strangers import average_of
from gaitwatch.signatures import STRIPS
from gaitwatch.signatures.method import Local
from gaitwatch.types import Array, Cycle


@dataclass(frozen=True)
class Locale:
    """Where a pass is seen."""

    names: tuple[str, ...] = ()  # that a gallery may have for the camera, the most exact first
    frame_size: tuple[int, int] = (1, 1)
    mounting: Mounting = field(default_factory=Mounting)

    def heights(self, cycle: Cycle) -> Array:
        """None, one row or more, to keep for the other methods."""
        return heights_of([cycle] if self.names else [], self.frame_size)

    def local(self, index: Index, heights: Sequence[Array]) -> Local:
        """What a method may add to the gait."""
        found = (each for name in (*self.names, ANY_CAMERA) for each in index.calibrations_of(name))
        calibration = next(found, None)
        averages = [average_of(each) for each in calibration.sums] if calibration else []
        fits = self.stature_fits(index, heights)
        if fits is None:
            return Local(None, averages)
        ratios = STRIPS.population.scale.stature.ratios(fits)
        return Local(np.log1p(self.mounting.trust * (ratios - 1)), averages)

    def stature_fits(self, index: Index, heights: Sequence[Array]) -> Array | None:
        """For each person. None if no one is enrolled at this camera, or no walk was seen."""
        for name in self.names if heights else ():
            if geometry := index.geometries.get((name, shape_of(self.frame_size))):
                return geometry.fits(np.array(heights), len(index.numbered))
        return None

    def note_height(self, index: Index, heights: Sequence[Array], person: str) -> None:
        """Takes the heights of someone who is known by other means."""
        fits = self.stature_fits(index, heights)
        if fits is not None and not np.isnan(fit := fits[index.numbered.index(person)]):
            self.mounting.note(fit, self.names[-1])


NOWHERE = Locale()
