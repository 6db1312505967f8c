import subprocess
import sys
from types import SimpleNamespace
from typing import get_args

import pytest
import tomli
from hypothesis import given
from hypothesis import strategies as st

from gaitwatch.events import Fault
from gaitwatch.geometry.places import Places
from gaitwatch.service.web import people
from gaitwatch.service.web.places import toml_of
from gaitwatch.service.web.remedies import MANUAL, remedies_for
from gaitwatch.types import GaitwatchError
from sites import Site, held

AREA = (0, 0.5), (1, 0.5), (1e-05, 1)


@given(st.lists(st.text(min_size=1, max_size=64), max_size=3))
def test_the_toml_reads_back_as_drawn_whatever_the_names(names):
    places = Places(zones=dict.fromkeys(names, AREA), ignore=[AREA], line=AREA[:2], inside=AREA[2])
    assert Places(**tomli.loads(toml_of(places))) == places


def test_every_row_of_the_manuals_problems_is_a_remedy():
    table = MANUAL.read_text().split("## Problems in the status")[1].split("\n## ")[0]
    rows = [line for line in table.splitlines() if line.startswith("| ")][1:]
    subjects = [row.split("`")[1] for row in rows if row.startswith("| `")]
    found = [remedies_for(subject, SimpleNamespace(cameras={})) for subject in subjects]
    assert sum(map(len, found)) == len(rows)
    assert not any("](" in each.action or "As for" in each.action for row in found for each in row)


@pytest.mark.parametrize("fault", get_args(Fault))
def test_a_camera_gets_only_the_remedy_for_its_fault(fault):
    status = SimpleNamespace(cameras={"the porch": SimpleNamespace(state=fault)})
    (remedy,) = remedies_for("camera the porch", status)
    assert fault in remedy.cause


def test_a_host_publishes_a_removal_and_a_box_may_not_make_one(tmp_path):
    site = Site(tmp_path)
    site.enrol("Ana", "Ben")
    replica = site.add_box("hall")
    replica.sync()
    copy = SimpleNamespace(folder=lambda _: replica.gallery.folder)
    box = SimpleNamespace(local_gallery=replica.local.folder, sync=copy, state=None)
    box.galleries = lambda: [replica.gallery.folder, replica.local.folder]
    assert [card["from_host"] for card in people.everyone(box)] == [True, True]
    with pytest.raises(GaitwatchError, match="change them on the host"):
        people._remove(box, people.Someone(person="Ana"))
    host = SimpleNamespace(local_gallery=site.gallery.folder, sync=None)
    assert people._remove(host, people.Someone(person="Ana")) == {"warnings": []}
    replica.sync()
    assert list(held(replica.gallery)) == ["Ben"]


def test_a_daemon_without_the_page_loads_no_framework():
    check = "import sys, gaitwatch.service.daemon; print({'bottle', 'waitress'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"
