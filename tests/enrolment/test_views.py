import pytest

from gaitwatch.enrolment import views
from gaitwatch.gallery.store import Gallery, NewPass
from gaitwatch.synthetic import Walk, Walker
from support import SMALL, true_bodies

ACROSS, COMING, LEAVING = [(-3, 6), (3, 6)], [(-2, 9), (1, 5.5)], [(1, 5.5), (-2, 9)]


@pytest.mark.parametrize(
    ("own", "everyones", "lacking"),
    [
        ([90], [], []),
        ([40], [], [140]),
        ([40, 135], [], []),
        ([90], [20], []),
        ([90], [20, 25], [20, 25]),
    ],
)
def test_what_is_lacking(own, everyones, lacking):
    assert views.lacking(own, everyones) == lacking


def test_each_camera_has_its_own_views(tmp_path):
    gallery = Gallery(tmp_path)
    for person, camera, paths in (
        (1, "porch", [COMING, LEAVING, ACROSS, ACROSS[::-1]]),
        (2, "porch", [COMING]),
        (2, "hall", [ACROSS]),
    ):
        walks = (Walk(Walker.random(person), path) for path in paths)
        gallery.add(f"p{person}", [NewPass(true_bodies(each), camera, SMALL) for each in walks])
    assert views.report(gallery, gallery.read(), ["p2"], "porch") == [
        "p2 is seen at porch coming at a slant; not yet side-on or leaving at a slant"
    ]
    assert views.report(gallery, gallery.read(), ["p1", "p2"], "hall") == [
        "p2 is seen at hall side-on; no view is missing"
    ]
