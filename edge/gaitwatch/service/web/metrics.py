"""The status, for Prometheus."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from gaitwatch.service.status import OutboxStatus, Status

CAMERA_COUNTS = {
    "frames": "Frames processed",
    "frames_dropped": "Frames dropped under load",
    "model_runs": "Runs of the model",
    "model_runs_dropped": "Runs of the model given up under load",
}


class _Snapshot(Collector):
    def __init__(self, status: Status) -> None:
        self._status = status

    def collect(self) -> Iterator[Metric]:
        yield from _gauges(self._status)
        if self._status.outbox:
            yield from _outbox_counts(self._status.outbox)
        yield from _report_counts(self._status)
        yield from _camera_metrics(self._status)


def _gauges(status: Status) -> Iterator[Metric]:
    waiting = status.outbox.waiting if status.outbox else None
    unmatched = len(status.unmatched_rules)
    gauges = {
        "healthy": ("1 if the box has no problem", status.healthy),
        "temperature_celsius": ("Of the processor", status.temperature_c),
        "gallery_version": ("The version in use", status.gallery_version),
        "people": ("People who can be named", status.people),
        "unmatched_rules": ("Rules that name someone who is not enrolled", unmatched),
        "armed": ("1 if alerts about people are raised", status.armed),
        "review_waiting": ("Passes that wait for review", status.review_waiting),
        "outbox_waiting": ("Events that the broker has not confirmed", waiting),
    }
    for name, (about, value) in gauges.items():
        if value is not None:
            yield GaugeMetricFamily(f"gaitwatch_{name}", about, value)


def _outbox_counts(outbox: OutboxStatus) -> Iterator[Metric]:
    dropped = CounterMetricFamily("gaitwatch_outbox_dropped", "Lost at the bound", labels=["type"])
    dropped.add_metric(["pass"], outbox.dropped_passes)
    dropped.add_metric(["alert"], outbox.dropped_alerts)
    yield dropped
    about = "Lost to damage on the disk"
    yield CounterMetricFamily("gaitwatch_outbox_damaged", about, outbox.damaged)


def _camera_metrics(status: Status) -> Iterator[Metric]:
    labels = ["camera"]
    up = GaugeMetricFamily("gaitwatch_camera_up", "1 if the camera's state is ok", labels=labels)
    paused = GaugeMetricFamily("gaitwatch_camera_paused", "1 if it is paused", labels=labels)
    fps = GaugeMetricFamily("gaitwatch_camera_fps", "Frames a second", labels=labels)
    passes = CounterMetricFamily("gaitwatch_passes", "Passes", labels=["camera", "outcome"])
    for name, camera in status.cameras.items():
        up.add_metric([name], camera.state == "ok")
        paused.add_metric([name], camera.state == "paused")
        fps.add_metric([name], camera.fps)
        for outcome, count in camera.passes.items():
            passes.add_metric([name, outcome], count)
    yield from (up, paused, fps, passes)
    for field, about in CAMERA_COUNTS.items():
        family = CounterMetricFamily(f"gaitwatch_{field}", about, labels=labels)
        for name, camera in status.cameras.items():
            family.add_metric([name], getattr(camera, field))
        yield family


def _report_counts(status: Status) -> Iterator[Metric]:
    for fate in ("heard", "used", "ignored"):
        family = CounterMetricFamily(
            f"gaitwatch_reports_{fate}", f"Other recognisers' reports {fate}", labels=["source"]
        )
        for source, reports in status.fusion.items():
            family.add_metric([source], getattr(reports, fate))
        yield family


def exposition(status: Status) -> bytes:
    """The status and the process's own figures, in Prometheus's text format."""
    registry = CollectorRegistry()
    registry.register(_Snapshot(status))
    ProcessCollector(registry=registry)
    return generate_latest(registry)
