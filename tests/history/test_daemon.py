import json
import shutil

from gaitwatch.history.store import History, history_path
from servers import kill
from support import bytes_in, gaitwatch, wait_for


def test_what_was_shown_outlives_a_kill_but_not_a_removal(box, gallery, clips, tmp_path):
    shutil.copytree(gallery, tmp_path / "people")
    box.start(
        "gallery = 'people'\nstate = 'state'\nhistory.days = 1\n"
        f"cameras.porch.source = 'loop:{clips}/ana3.mp4'"
    )
    history = History(history_path(box.state))
    shown = wait_for(
        lambda: [each.event.id for each in history.query() if each.event.candidates], "a pass", 90
    )
    kill(box.process)
    listed = gaitwatch("history", "--json", "--config", box.config).stdout.splitlines()
    assert set(shown) <= {json.loads(line)["id"] for line in listed}
    assert not any(each["candidates"] for each in box.events("pass"))
    assert b'"Ana"' in bytes_in(box.state)
    gaitwatch("gallery", "remove", "Ana", "--gallery", tmp_path / "people")
    assert b"Ana" not in bytes_in(box.state)
