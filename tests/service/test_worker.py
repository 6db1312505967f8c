"""Faults in the middle of a walk."""

import pytest

from gaitwatch.gait.falls import FallWatch
from gaitwatch.gait.passes import Pass
from gaitwatch.service.daemon import Daemon
from gaitwatch.service.settings import ServiceSettings
from support import passes, wait_for


def test_a_change_of_method_during_a_walk_ends_the_pass_under_the_old_one(gallery, clips, box):
    text = f"gallery = 'gallery'\ncameras.a.source = 'loop:{clips}/ana3.mp4'\n"
    box.start(text)
    walking = wait_for(
        lambda: [each for each in box.events("cycle") if each["person"]], "a walker"
    )[0]
    box.reload(f"signature = 'gei'\n{text}")
    (ended,) = wait_for(
        lambda: [each for each in box.events("pass") if each["id"] == walking["id"]], "the pass"
    )
    assert ended["person"] == "Ana"
    wait_for(lambda: "reloaded" in box.log, "the reload")
    assert box.status.last_error is None


@pytest.mark.parametrize("where", ["later in the frame", "in judging the pass"])
def test_a_fault_in_the_frame_that_ends_a_pass_does_not_lose_it(
    gallery, clips, model, monkeypatch, where
):
    real, seen = FallWatch.update, []

    def update(self, time_s, tracks, *more):
        if len(seen) > 20 and not tracks:
            raise ZeroDivisionError
        seen.extend(tracks)
        return real(self, time_s, tracks, *more)

    if where == "later in the frame":
        monkeypatch.setattr(FallWatch, "update", update)
    else:
        monkeypatch.setattr(Pass, "finish", lambda _: 1 / 0)
    settings = ServiceSettings.model_validate(
        {"gallery": gallery, "cameras": {"a": {"source": f"{clips}/ana3.mp4"}}}
    )
    events = []
    with pytest.raises(ZeroDivisionError):
        Daemon(lambda: settings, events.append).run()
    expected = "Ana" if where == "later in the frame" else "uncertain"
    assert [each.person or each.reason for each in passes(events)] == [expected]
