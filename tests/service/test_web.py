import base64
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from prometheus_client.parser import text_string_to_metric_families

from servers import listens
from support import free_port

TOKEN = "0123456789abcdef"
JSON = {"Content-Type": "application/json"}
PRIVATE = "/history", "/review", "/review/walk", "/people", "/enrolment"
CHANGES = [
    *(f"/review/{name}" for name in ("check", "teach", "discard", "undo", "wrong")),
    *(f"/people/{name}" for name in ("set", "remove")),
    *(f"/enrolment/{name}" for name in ("start", "stop", "cancel", "save")),
]


def get(port, path, data=None, **headers):
    try:
        with build_opener(ProxyHandler({})).open(
            Request(f"http://127.0.0.1:{port}{path}", data, headers=headers)
        ) as reply:
            return reply.status, reply.read().decode()
    except HTTPError as error:
        return error.code, error.read().decode()


def test_who_may_see_what(clips, box):
    port, camera = free_port(), f"[cameras.porch]\nsource = 'loop:{clips}/ana3.mp4'\n"
    box.start(f"{camera}[web]\nport = {port}", env={"TOKEN": TOKEN})
    assert not listens(port)
    box.reload(f"{camera}[web]\nport = {port}\nenabled = true")
    box.until(lambda status: listens(port) and get(port, "/healthz") == (200, "ok\n"), "the page")
    assert get(port, "/view/porch")[0] == 200
    assert get(port, "/view/porch", Host="other.invalid")[0] == 403
    assert get(port, "/../gaitwatch.toml")[0] == 404
    assert {get(port, path)[0] for path in PRIVATE} == {403}
    assert {get(port, path, b"{}", **JSON)[0] for path in CHANGES} == {403}
    samples = [
        each
        for family in text_string_to_metric_families(get(port, "/metrics")[1])
        for each in family.samples
    ]
    assert next(each for each in samples if each.name == "gaitwatch_frames_total").value > 0
    assert {"gaitwatch_healthy", "gaitwatch_frames_dropped_total"} < {each.name for each in samples}
    box.reload(
        f"[cameras.porch]\nsource = 'usb:7'\n[web]\nport = {port}\nenabled = true\n"
        "token.env = 'TOKEN'"
    )
    box.until(lambda status: status.cameras["porch"].state == "lost", "the reload")
    assert get(port, "/healthz") == (503, "unhealthy\n")
    for path in ("/state", "/view/porch", "/metrics", "/history", "/review", "/people"):
        tries = (
            {},
            {"Authorization": "Bearer wrong"},
            {"Authorization": "Basic ?"},
            {"Authorization": f"Bearer {TOKEN}"},
        )
        assert [get(port, path, **headers)[0] for headers in tries] == [401, 401, 401, 200]
    password = {"Authorization": f"Basic {base64.b64encode(f'me:{TOKEN}'.encode()).decode()}"}
    assert get(port, "/state", **password)[0] == 200
    for path in CHANGES:
        tries = (
            JSON,
            password | {"Content-Type": "text/plain"},  # all that another site's form can send
            password | JSON | {"Sec-Fetch-Site": "same-site"},
            password | JSON,  # let in, and then told what it lacks
        )
        assert [get(port, path, b"{}", **headers)[0] for headers in tries] == [401, 403, 403, 400]
    for query in ("since_s=soon", "kind=x", "person=%ff", "since_s=nan"):
        assert get(port, f"/history?{query}", **password)[0] == 400
    assert TOKEN not in box.log
