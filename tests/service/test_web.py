import base64
import os
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from playwright.sync_api import expect, sync_playwright
from prometheus_client.parser import text_string_to_metric_families

from servers import listens, program
from support import free_port, gaitwatch

TOKEN = "0123456789abcdef"
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]


def get(port, path, **headers):
    try:
        with build_opener(ProxyHandler({})).open(
            Request(f"http://127.0.0.1:{port}{path}", headers=headers)
        ) as reply:
            return reply.status, reply.read().decode()
    except HTTPError as error:
        return error.code, error.read().decode()


def test_the_page_in_chromium(gallery, clips, box):
    name, port = "<img src=x onerror=alert(1)> Ána", free_port()
    gaitwatch("gallery", "rename", "--gallery", gallery, "Ana", name)
    box.start(
        f"gallery = 'gallery'\n[web]\nenabled = true\nport = {port}\ntoken.env = 'TOKEN'\n"
        f"[cameras.'<b>porch é?']\nsource = 'loop:{clips}/ana3.mp4'\n"
        "zones.path = [[0, 0.6], [1, 0.6], [1, 1], [0, 1]]\n"
        "[cameras.shed]\nsource = 'usb:7'\n[alerts.'<b>typo']\nwhen = 'match'\npeople = 'Anna'",
        env={"TOKEN": TOKEN},
    )
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program("chromium"), args=QUIET, env=dict(os.environ)
        )
        page = browser.new_context(http_credentials={"username": "", "password": TOKEN}).new_page()
        errors = []
        page.on("pageerror", errors.append)
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.goto(f"http://127.0.0.1:{port}/")
        porch = page.locator("figure").first
        expect(porch.locator("h2")).to_have_text("<b>porch é?")
        expect(porch.locator("polygon.zone")).to_be_visible()
        expect(page.locator("#problems")).to_contain_text("camera shed: usb:7: no such camera")
        expect(page.locator("#notes")).to_contain_text(
            "alert <b>typo: it names a person or group that is not"
        )
        expect(page.locator("#health")).to_have_text("needs attention")
        page.wait_for_selector("rect.named", timeout=60_000)
        expect(page.locator("#passes")).to_contain_text(name)
        assert (
            base64.b64decode(porch.locator("image").get_attribute("href").partition(",")[2])[:2]
            == b"\xff\xd8"
        )
        porch.locator("svg").click()
        expect(porch.locator(".points")).to_have_text("[[0.50, 0.50]]")
        assert (page.locator("img").count(), errors) == (0, [])
        gaitwatch("gallery", "remove", "--gallery", gallery, "Ana")
        expect(page.locator("body")).not_to_contain_text("Ána")
        box.stop()
        expect(page.locator("#health")).to_have_text("not answering")
        expect(page.locator("image[href]")).to_have_count(0)


def test_who_may_see_what(clips, box):
    port, camera = free_port(), f"[cameras.porch]\nsource = 'loop:{clips}/ana3.mp4'\n"
    box.start(f"{camera}[web]\nport = {port}", env={"TOKEN": TOKEN})
    assert not listens(port)
    box.reload(f"{camera}[web]\nport = {port}\nenabled = true")
    box.until(lambda status: listens(port) and get(port, "/healthz") == (200, "ok\n"), "the page")
    assert get(port, "/view/porch")[0] == 200
    assert get(port, "/view/porch", Host="other.invalid")[0] == 403
    assert get(port, "/../gaitwatch.toml")[0] == 404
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
    for path in ("/", "/state", "/view/porch", "/metrics"):
        tries = (
            {},
            {"Authorization": "Bearer wrong"},
            {"Authorization": "Basic ?"},
            {"Authorization": f"Bearer {TOKEN}"},
        )
        assert [get(port, path, **headers)[0] for headers in tries] == [401, 401, 401, 200]
    assert TOKEN not in box.log
