import json
import re
import time

import pytest
import typer

from gaitwatch.cli.fleet import fleet
from gaitwatch.config import load_config
from gaitwatch.diagnostics import fleet as surveying
from gaitwatch.diagnostics.fleet_watch import watch_fleet
from gaitwatch.service import hosting
from gaitwatch.service.alerts import Rule
from gaitwatch.service.fleet_alerts import Condition, FleetAlerter
from gaitwatch.service.notifications.sentences import sentence
from gaitwatch.system import clock
from gaitwatch.types import GaitwatchError
from sites import Site
from support import GAITWATCH, drawn_pass, wait_for
from webhook import TOKEN, webhook

WELL = Condition("porch", "north", ())
DOWN = WELL._replace(troubles=("offline",))
ILL = WELL._replace(troubles=("unhealthy",), problems=("disk",))


def alerter(folder, **more):
    kinds = "offline", "unhealthy"
    rules = {kind: Rule(when=kind, notify="admin", **more) for kind in kinds}
    return FleetAlerter(rules, folder / "told.json")


def said(alerts):
    return [re.sub(r" at \d\d:\d\d", "", sentence(each.alert, None)) for each in alerts]


def test_a_lasting_trouble_is_told_once_and_so_is_its_end(tmp_path):
    host = alerter(tmp_path)
    for now_s, condition in ((0, DOWN), (200, WELL), (210, DOWN), (500, DOWN)):
        assert not host.surveyed([condition], now_s)
    assert said(host.surveyed([DOWN], 510)) == ["The box porch was offline."]
    host.save()
    host = alerter(tmp_path)
    assert not host.surveyed([DOWN], 0) + host.surveyed([DOWN], 900)
    assert said(host.surveyed([WELL], 930)) == ["The box porch was online again."]


def test_going_offline_is_no_recovery(tmp_path):
    host = alerter(tmp_path, after_s=0)
    assert said(host.surveyed([ILL], 0)) == ["The box porch was not healthy. Look at: disk."]
    assert said(host.surveyed([DOWN], 1)) == ["The box porch was offline."]


def test_a_sites_boxes_share_one_short_message(tmp_path):
    boxes = [DOWN._replace(box=f"b{n}", site=("north", "south")[n % 2]) for n in range(1000)]
    (text,) = said(alerter(tmp_path, after_s=0, sites="south").surveyed(boxes, 0))
    assert re.fullmatch(r"500 boxes were offline: b1, b3, .*b19 and 490 more\.", text)


def test_a_lost_broker_is_told_of_and_blames_no_box(tmp_path):
    host = alerter(tmp_path)
    assert not host.surveyed([DOWN], 0) + host.blinded(30)
    assert said(host.blinded(330)) == ["The host could not check any box. Is the broker down?"]
    assert not host.blinded(360)
    assert said(host.surveyed([DOWN], 390)) == ["The host could check the boxes again."]


def report(broker, box, availability="online", **fields):
    status = {"healthy": True, "time": clock.timestamp(), "sync": {"confirmed_s": time.time()}}
    broker.send(f"gaitwatch/{box}/status", json.dumps(status | fields), "-r", "-q", 1)
    broker.send(f"gaitwatch/{box}/availability", availability, "-r", "-q", 1)


def test_check_exits_with_1_on_each_trouble(broker, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(surveying, "QUIET_S", 0.2)
    site = Site(tmp_path.resolve())
    gallery = site.gallery
    gallery.add("ana", [drawn_pass(1, 0)])
    site.add_box("porch")
    site.add_box("stolen")
    hosting.revoke(site.host, "stolen")
    hosting.publish(site.host)
    broker.start()

    def troubles():
        try:
            fleet(gallery.folder, broker.address, check=True)
        except typer.Exit as end:
            return end.exit_code, capsys.readouterr().err.replace("gaitwatch: ", "").splitlines()
        return 0, []

    assert troubles() == (1, ["porch is offline"])
    report(broker, "porch")
    assert troubles() == (0, [])
    gallery.remove("ana")
    hosting.publish(site.host)
    report(broker, "dead", "offline")
    report(broker, "ill", healthy=False)
    report(broker, "quiet", time=clock.timestamp(time.time() - 3600))
    assert troubles() == (
        1,
        [
            "dead is offline",
            "ill is not healthy",
            "porch has not confirmed a removal",
            "quiet is offline",
        ],
    )


def test_the_watcher_notifies_through_an_outage_and_a_kill(broker, start, tmp_path):
    report(broker.start(), "porch", "offline")
    with webhook(tmp_path) as phone:
        rule = "alerts.down = { when = 'offline', notify = 'phone', after_s = 0 }"
        (config := tmp_path / "host.toml").write_text(phone.table + rule)
        command = *GAITWATCH, "fleet", "--watch", "--broker", broker.address, "--config", config
        phone.status = 503
        first = start(*command)
        wait_for(lambda: phone.tries and (tmp_path / "state/fleet/told.json").exists(), "a try")
        first.kill()
        first.wait()
        phone.status = 200
        second = start(*command)
        wait_for(lambda: phone.messages, "the message")
        second.terminate()
        assert second.wait(30) == 0
    ((title, body),) = phone.messages
    assert title == "gaitwatch fleet: down"
    assert body.startswith("Late: The box porch was offline at ")
    assert TOKEN not in first.err.read_text() + second.err.read_text()


def test_the_watcher_needs_a_rule():
    with pytest.raises(GaitwatchError, match="nothing to watch for"):
        watch_fleet(None, load_config(None), None, None)
