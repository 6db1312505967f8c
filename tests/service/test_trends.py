import time

import numpy as np
import pytest

from gaitwatch.events import Measures
from gaitwatch.gallery.erasures import Erasures, Kept
from gaitwatch.gallery.records import PersonRecord
from gaitwatch.service.trends import KEPT_DAYS, Trends
from gaitwatch_lab import measuring
from support import event

ANA = PersonRecord(display_name="Ana", gait_notices=True)
NOW_S = time.time()


@pytest.fixture
def live(tmp_path, monkeypatch):
    """Some days of passes, with a restart each morning. Gives the notices."""
    random = np.random.default_rng(0)

    def live(days, record=ANA, passes=3, camera="porch", **changes):
        notices = []
        for day in days:
            monkeypatch.setattr(time, "time", lambda day=day: NOW_S + 86_400 * day)
            (trends := Trends(tmp_path / "trends")).expire()
            for _ in range(passes):
                usual = {"cadence": 110, "stride": 0.8, "symmetry": 0.97, "sway": 0.005} | changes
                noisy = {name: value * random.normal(1, 0.015) for name, value in usual.items()}
                measures = Measures(**dict.fromkeys(Measures.model_fields) | noisy)
                notices += trends.add(event(person="Ana", measures=measures, camera=camera), record)
            trends.save()
        return [(each.measure, round(each.today, 1)) for each in notices]

    return live


@pytest.mark.parametrize("passes", [1, 3])
def test_a_limp_is_noticed_once_and_only_against_the_same_camera(live, passes):
    assert live(range(10), passes=passes) == []
    assert live(range(10, 13), camera="hall", symmetry=0.8) == []
    assert live(range(10, 15), passes=passes, symmetry=0.8) == [("symmetry", 0.8)]


def test_one_odd_pass_is_no_change(live):
    assert live(range(10)) + live([10], passes=1, symmetry=0.7) + live([11]) == []


def test_nothing_is_kept_without_consent_or_past_its_time(live, tmp_path):
    live([0], record=PersonRecord(display_name="Bo"))
    assert not (tmp_path / "trends").exists()
    live([0])
    (path,) = (tmp_path / "trends").iterdir()
    assert any(letter.isdigit() for letter in path.read_text())
    live([KEPT_DAYS + 1], passes=0)
    assert not any(letter.isdigit() for letter in path.read_text())
    opted_out = ANA.model_copy(update={"gait_notices": False})
    Trends(tmp_path / "trends").keep_only(Kept({"Ana": opted_out}, Erasures()).has_history)
    assert not path.exists()


def test_a_drawn_limp_is_noticed_in_someone_named_by_their_gait():
    found = measuring.limps(1, 0.15, None)
    assert (found["noticed"], found["false_notices"]) == (1, 0)
