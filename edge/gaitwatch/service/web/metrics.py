"""The status, for Prometheus."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from gaitwatch.service.status import Status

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
        status, outbox = self._status, self._status.outbox
        gauges = {
            "healthy": ("1 if the box has no problem", status.healthy),
            "temperature_celsius": ("Of the processor", status.temperature_c),
            "gallery_version": ("The version in use", status.gallery_version),
            "people": ("People who can be named", status.people),
            "unmatched_rules": (
                "Rules that name someone who is not enrolled",
                len(status.unmatched_rules),
            ),
            "outbox_waiting": (
                "Events that the broker has not confirmed",
                outbox.waiting if outbox else None,
            ),
        }
        for name, (about, value) in gauges.items():
            if value is not None:
                yield GaugeMetricFamily(f"gaitwatch_{name}", about, value)
        if outbox:
            yield (
                dropped := CounterMetricFamily(
                    "gaitwatch_outbox_dropped", "Lost at the bound", labels=["type"]
                )
            )
            dropped.add_metric(["pass"], outbox.dropped_passes)
            dropped.add_metric(["alert"], outbox.dropped_alerts)
            yield CounterMetricFamily(
                "gaitwatch_outbox_damaged", "Lost to damage on the disk", outbox.damaged
            )
        yield from _report_counts(status)
        up = GaugeMetricFamily(
            "gaitwatch_camera_up", "1 if the camera's state is ok", labels=["camera"]
        )
        fps = GaugeMetricFamily("gaitwatch_camera_fps", "Frames a second", labels=["camera"])
        passes = CounterMetricFamily("gaitwatch_passes", "Passes", labels=["camera", "outcome"])
        counts = {
            n: CounterMetricFamily(f"gaitwatch_{n}", about, labels=["camera"])
            for n, about in CAMERA_COUNTS.items()
        }
        for name, camera in status.cameras.items():
            up.add_metric([name], camera.state == "ok")
            fps.add_metric([name], camera.fps)
            for outcome, count in camera.passes.items():
                passes.add_metric([name, outcome], count)
            for field, family in counts.items():
                family.add_metric([name], getattr(camera, field))
        yield from (up, fps, passes, *counts.values())


def _report_counts(status: Status) -> Iterator[Metric]:
    for fate in ("heard", "used", "ignored"):
        family = CounterMetricFamily(
            f"gaitwatch_reports_{fate}", f"Other recognisers' reports {fate}", labels=["source"]
        )
        for source, reports in status.fusion.items():
            family.add_metric([source], getattr(reports, fate))
        yield family


def exposition(status: Status) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Snapshot(status))
    ProcessCollector(registry=registry)
    return generate_latest(registry)
