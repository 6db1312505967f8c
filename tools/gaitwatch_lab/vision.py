"""Masks and tracks, against published ones."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import motmetrics
import numpy as np

from gaitwatch.capture import ClipReader
from gaitwatch.diagnostics.overlays import mask_of
from gaitwatch.inference.estimator import Estimator
from gaitwatch.inference.loading import open_estimator
from gaitwatch.pipeline import Controls, FrameResult, Pipeline, PipelineSettings
from gaitwatch.recognition.index import Index
from gaitwatch.types import Box, Frame
from gaitwatch_lab.boxes import read_boxes

MIN_BOX_IOU = 0.5


def mask_overlap(
    folder: Path, settings: PipelineSettings, names: Sequence[str] = ()
) -> dict[str, float]:
    """The mean IoU with published masks. A frame in which the person is missed counts as 0."""
    estimator = open_estimator(settings.model)
    overlaps, from_model = [], []
    with np.load(folder / "masks.npz") as published, ClipReader() as reader:
        for name in names or published.files:
            results = _results(reader.frames(str(folder / f"{name}.mp4")), settings, estimator)
            for (frame, result), truth in zip(results, published[name], strict=False):
                assert result.foreground
                tracks = [each.track for each in result.tracks if each.track.seen]
                masks = (mask_of(track, result.foreground, frame) > 127 for track in tracks)
                found = np.any([np.zeros_like(truth), *masks], axis=0)
                overlaps.append((found & truth).sum() / max(1, (found | truth).sum()))
                from_model.append(any(track.body for track in tracks))
    return {
        "iou": float(np.mean(overlaps)),
        "iou_of_model_frames": float(np.mean(np.array(overlaps)[from_model])),
    }


def tracking_accuracy(clip: Path, boxes: Path, settings: PipelineSettings) -> dict[str, float]:
    """IDF1, MOTA and identity switches, against published boxes."""
    truth = read_boxes(boxes)
    estimator = open_estimator(settings.model)
    tally = motmetrics.MOTAccumulator(auto_id=True)
    with ClipReader() as reader:
        results = _results(reader.frames(str(clip)), settings, estimator)
        for number, (_, result) in enumerate(results):
            tracks = (each.track for each in result.tracks)
            found = {track.id: track.box for track in tracks if track.seen or track.overlapped}
            true = truth[number]
            costs = [[_cost(one, other) for other in found.values()] for one in true.values()]
            tally.update(list(true), list(found), costs)
    figures = motmetrics.metrics.create().compute(tally, metrics=["idf1", "mota", "num_switches"])
    return {name: float(figure) for name, figure in figures.iloc[0].items()}


def _results(
    frames: Iterable[Frame], settings: PipelineSettings, estimator: Estimator
) -> Iterator[tuple[Frame, FrameResult]]:
    pipeline = Pipeline(settings, estimator)
    controls = Controls(Index(settings.method), settings.model.max_rate, decides_early=False)
    return ((frame, pipeline.step(frame, controls)) for frame in frames)


def _cost(one: Box, other: Box) -> float:
    areas = one.width * one.height, other.width * other.height
    shared = one.overlap(other) * min(areas)
    iou = shared / (sum(areas) - shared)
    return 1 - iou if iou >= MIN_BOX_IOU else np.nan
