"""Each of the page's jobs, in Chromium, on a desktop and on a phone. They share one daemon."""

import os
import re
import shutil
import subprocess
import time
import uuid
from datetime import datetime, timezone
from types import SimpleNamespace

import pytest
import tomli
from playwright.sync_api import expect, sync_playwright

from gaitwatch.events import Fall
from gaitwatch.gallery.store import Gallery
from gaitwatch.geometry.places import Places
from gaitwatch.history.store import History, history_path
from gaitwatch.recognition.decision import MatchingSettings
from gaitwatch.review.desk import Desk
from gaitwatch.review.settings import ReviewSettings
from gaitwatch.system.clock import DAY_S, timestamp
from gaitwatch_lab.rig import GAITWATCH
from servers import listens, program
from support import SMALL, drawn_pass, event, free_port, wait_for

TOKEN = "0123456789abcdef"
NAME = "<img src=x onerror=alert(1)> Ána"
PORCH = "<b>porch é?"
SIZES = {"desktop": {"width": 1280, "height": 800}, "phone": {"width": 390, "height": 844}}
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]
EARLIER_S = time.time() - 3 * DAY_S
SETTINGS = """
gallery = 'gallery'
state = 'state'
history.days = 7
review = {{ hours = 1, pictures = true }}
web = {{ enabled = true, port = {port}, token.env = 'TOKEN' }}
alerts.'<b>typo' = {{ when = 'match', people = 'Anna' }}
[cameras.'{porch}']
source = 'loop:{clips}/ana3.mp4'
zones.'a long name at the edge' = [[1, 0], [1, 1], [0, 1], [0, 0]]
[cameras.shed]
source = 'usb:7'
"""


def new_id():
    return uuid.uuid4().hex


def an_earlier_day():
    """Newest last: over a page of strangers, someone who was near to Ana, and a fall."""
    nearest = {"candidates": [{"person": "Ana", "score": 2}], "against": ["upper_body"]}
    uncertain = {"outcome": "unusable", "reason": "uncertain", "score": 2, "match_score": 4}
    fallen = event(id=new_id(), outcome="unusable", reason="no_cycle", score=None)
    events = [
        *(event(id=new_id(), camera="shed") for _ in range(55)),
        event(id=new_id(), **uncertain, **nearest),
        Fall(id=new_id(), camera="porch", source="", start_s=1, pass_id=fallen.id, person=None),
        fallen,
    ]
    return [
        ("box", each.model_copy(update={"time": timestamp(EARLIER_S + number / 1000)}))
        for number, each in enumerate(events)
    ]


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program("chromium"), args=QUIET, env=dict(os.environ)
        )


@pytest.fixture(scope="module")
def home(tmp_path_factory, clips, _ana):
    folder, port = tmp_path_factory.mktemp("home"), free_port()
    gallery = Gallery(shutil.copytree(_ana, folder / "gallery"))
    with gallery.changing() as manifest:
        manifest.people["Ana"].display_name = NAME
    config, log = folder / "gaitwatch.toml", folder / "log"
    config.write_text(SETTINGS.format(port=port, porch=PORCH, clips=clips))
    command = [*GAITWATCH, "run", "--config", config]
    env = os.environ | {"TOKEN": TOKEN}
    with log.open("w") as errors:
        daemon = subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=errors)
    try:
        wait_for(lambda: listens(port), "the page", 90)
        History(history_path(folder / "state")).add(an_earlier_day())
        kept = ReviewSettings(hours=1, pictures=True)
        desk = Desk(folder / "state/review", kept, gallery, None, MatchingSettings())
        yield SimpleNamespace(address=f"http://127.0.0.1:{port}/", gallery=gallery, desk=desk)
    finally:
        daemon.kill()
        daemon.wait()
    assert not re.search(f"Traceback|internal error|{TOKEN}", log.read_text())


@pytest.fixture(scope="module", params=SIZES)
def _signed_in(request, browser, home):
    with browser.new_context(viewport=SIZES[request.param], timezone_id="UTC") as context:
        page = context.new_page()
        page.size, page.faults = request.param, []
        page.on("pageerror", lambda error: page.faults.append(error))
        page.on("console", lambda said: "Security" in said.text and page.faults.append(said.text))
        page.goto(f"{home.address}#token={TOKEN}")
        yield page


@pytest.fixture
def page(_signed_in):
    yield _signed_in
    assert _signed_in.faults == []
    assert _signed_in.locator("img[src=x], b").count() == 0
    assert _signed_in.evaluate("document.documentElement.scrollWidth <= innerWidth")
    _signed_in.goto(_signed_in.url.split("#")[0] + "#health")


def visit(page, tab):
    page.locator("nav").get_by_text(tab).click()
    return page.locator(f"#tab-{tab.lower()}")


def press(within, label):
    within.get_by_role("button", name=label, exact=True).click()


def confirm(page):
    page.locator("dialog[open] .main").click()


def test_the_live_view(page):
    porch, shed = visit(page, "Live").locator("figure").nth(0), page.locator("figure").nth(1)
    assert TOKEN not in page.url
    expect(porch.locator("h2")).to_have_text(PORCH)
    expect(porch.locator("img")).to_have_js_property("naturalWidth", SMALL[0])
    expect(shed.locator(".absence")).to_contain_text("No picture: usb:7: no such camera")
    page.wait_for_selector(".label.named", timeout=60_000)
    assert porch.locator(".picture").evaluate(
        """(picture) => [...picture.querySelectorAll(".label")].every((label) => {
            const [inner, outer] = [label, picture].map((each) => each.getBoundingClientRect());
            return inner.left > outer.left - 1 && inner.right < outer.right + 1
                && inner.top > outer.top - 1;
        })"""
    )
    match = page.locator("#passes .match").last
    expect(match).to_contain_text(f"Recognised as {NAME}")
    expect(match).to_contain_text("where a name needs")
    assert match.locator("time").bounding_box()["height"] < 30  # one line
    match.locator("strong").select_text()
    for _ in range(2):
        page.wait_for_event("requestfinished", lambda request: request.url.endswith("/state"))
    assert page.evaluate("getSelection().toString()") == f"Recognised as {NAME}"


def test_drawing(page):
    porch = visit(page, "Live").locator("figure").first
    picture = porch.locator(".picture")
    expect(picture.locator("img")).to_be_visible()
    porch.locator("summary").click()
    expect(porch).to_contain_text("where their feet are")

    def tap(*points):
        size = picture.bounding_box()
        for x, y in points:
            picture.click(position={"x": x * size["width"], "y": y * size["height"]}, force=True)

    def finish(key):
        press(porch, "Finish shape")
        expect(porch.locator(".toml")).to_contain_text(key)

    press(porch, "Delete")
    tap((0.5, 0.5))
    press(porch, "Clear points")
    tap(*((x / 10, 0.5) for x in range(1, 9)), (0.5, 0.9), (0.1, 0.1))
    press(porch, "Undo point")
    expect(picture.locator(".point")).to_have_count(9)
    porch.get_by_label("Zone’s name").fill('the "path"')  # noqa: RUF001
    finish("zones.")
    square = (0.2, 0.9), (0.8, 0.9), (0.7, 0.6), (0.3, 0.6)
    for kind in ("ignore", "line"):
        porch.locator("select").select_option(kind)
        tap(*square[:3])
        finish(f"{kind} =")
    porch.locator("select").select_option("floor")
    tap(*square)
    metres = porch.locator("input[type=number]")
    for place, value in enumerate("00003303"):
        metres.nth(place).fill(value)
    press(porch, "Finish shape")
    expect(page.locator("#toast")).to_contain_text("may lie on a line")
    metres.nth(2).fill("3")
    finish("floor =")
    places = Places(**tomli.loads(porch.locator(".toml").inner_text()))
    assert [(name, len(area)) for name, area in places.zones.items()] == [('the "path"', 9)]
    assert [len(area) for area in places.ignore] == [3]
    assert places.inside == pytest.approx(square[2], abs=0.01)
    assert places.floor[1] == pytest.approx((0.8, 0.9, 3, 0), abs=0.01)
    porch.locator("summary").click()


def test_history(page):
    tab = visit(page, "History")
    events = tab.locator(".event")
    day = datetime.fromtimestamp(EARLIER_S, timezone.utc)
    tab.get_by_label("From").fill(f"{day:%F}")
    tab.locator("[name=until]").fill(f"{day:%F}")
    expect(events.locator("strong").first).to_have_text("A pass with a fall")
    expect(tab.locator(".day")).to_have_text(re.compile(f"{day:%A, %B} {day.day}"))
    expect(events.nth(1)).to_contain_text("Someone fell")
    expect(events.nth(2).locator("strong")).to_have_text("Not recognised")
    expect(events.nth(2)).to_contain_text(f"Nearest, but not a match: {NAME}")
    expect(events.nth(2).locator(".scale")).to_have_text("a name: 4.0")
    press(tab, "Show older")
    expect(events).to_have_count(58)
    tab.locator("[name=kind]").select_option("fall")
    expect(events).to_have_count(1)
    tab.locator("[name=kind]").select_option("")
    tab.locator("[name=camera]").select_option("shed")
    expect(events.locator("strong")).to_have_text(["A stranger"] * 50)
    tab.locator("[name=person]").select_option("Ana")
    expect(events).to_have_count(0)
    press(tab, "Clear filters")
    expect(events.first).to_be_visible()


def test_teaching_undoing_and_discarding(page, home):
    person, camera = f"Bo <b>{page.size}", f"gate-{page.size}"
    for take in (0, 2):
        home.desk.keep(event(id=new_id(), camera=camera), drawn_pass(5, take).bodies, SMALL)
    group = visit(page, "Review").locator(".group", has_text=camera)
    expect(group.locator("h2")).to_have_text("2 passes that look like one walker")
    walk = group.locator("canvas").first
    walk.scroll_into_view_if_needed()
    frames = set()
    wait_for(lambda: frames.add(walk.evaluate("c => c.toDataURL()")) or len(frames) > 2, "a walk")
    group.locator("select").select_option(label="Someone new…")
    group.get_by_label("Their name").fill("ana")
    press(group, "Teach")
    expect(page.locator("#toast")).to_contain_text("is enrolled already")
    group.get_by_label("Their name").fill(person)
    with home.gallery.changing() as manifest:
        manifest.requires_consent = True
    press(group, "Teach")
    confirm(page)
    expect(page.locator("#toast")).to_contain_text("requires consent")
    with home.gallery.changing() as manifest:
        manifest.requires_consent = False
    group.get_by_label("How they agreed").fill("said so")
    press(group, "Teach")
    confirm(page)
    lesson = page.locator("#lessons li", has_text=person)
    expect(lesson).to_contain_text("2 passes")
    assert len(home.gallery.read().people[person].passes) == 2
    assert home.gallery.read().people[person].consent == "said so"
    press(lesson, "Undo")
    expect(lesson).to_have_count(0)
    assert not home.gallery.read().record_of(person).passes

    def is_back():
        press(page, "Refresh")
        return group.count()

    wait_for(is_back, "the index to lose the lesson")
    press(group, "Discard")
    confirm(page)
    expect(group).to_have_count(0)
    assert camera not in {held.event.camera for held in home.desk.waiting()}


def test_marking_a_wrong_match(page, home):
    match = event(person="Ana", id=new_id(), camera=f"door-{page.size}")
    home.desk.keep(match, drawn_pass(6).bodies, SMALL)
    History(history_path(home.gallery.folder.parent / "state")).add([("box", match)])
    press(visit(page, "History").locator(".event", has_text=match.camera), "Wrong person")
    confirm(page)
    expect(page.locator("#toast")).to_contain_text("Marked as wrong")
    group = visit(page, "Review").locator(".group", has_text=match.camera)
    group.locator("select").select_option("Ana")
    press(group, "Teach")
    expect(page.locator("dialog")).to_contain_text("was marked as not being Ana")
    press(page.locator("dialog"), "Cancel")
    assert home.desk.lessons() == []
    home.desk.discard([match.id])


def test_consent_expiry_and_removal(page, home):
    person = f"Maximiliana Featherstonehaugh {page.size}"
    home.gallery.add(person, [drawn_pass(6, 1)])
    card = visit(page, "People").locator(".person", has_text=person)
    expect(card).to_contain_text("no consent recorded")
    card.locator("summary").click()
    card.get_by_label("How they agreed").fill("signed form 12")
    card.get_by_label("Erase after").fill("2020-01-01")
    press(card, "Save")
    expect(page.locator("#toast")).to_contain_text("is past")
    card.get_by_label("Erase after").fill("2099-12-31")
    press(card, "Save")
    expect(card).to_contain_text("erased after 2099-12-31")
    record = home.gallery.read().people[person]
    assert (record.consent, bool(record.consent_date)) == ("signed form 12", True)
    card.locator("summary").click()
    press(card, "Remove")
    confirm(page)
    expect(card).to_have_count(0)
    assert person not in home.gallery.read().people


def test_live_enrolment(page, home):
    before = len(home.gallery.read().people["Ana"].passes)
    form, sitting = visit(page, "People").locator("#enrol"), page.locator("#sitting")
    form.locator("select").first.select_option("Ana")
    form.locator("[name=camera]").select_option("shed")
    press(form, "Start")
    expect(sitting).to_contain_text("camera shed: usb:7: no such camera")
    press(sitting, "Cancel")
    form.locator("[name=camera]").select_option(PORCH)
    press(form, "Start")
    expect(sitting.locator("img")).to_be_visible()
    expect(sitting.locator("#stop-sitting")).to_be_visible()
    press(sitting, "That is enough")
    expect(sitting).to_contain_text("Were they all Ana?")
    assert len(home.gallery.read().people["Ana"].passes) == before
    press(sitting, "Yes, save")
    expect(page.locator("#toast")).to_contain_text("Ana now has")
    assert len(home.gallery.read().people["Ana"].passes) > before


def test_health(page):
    tab = visit(page, "Health")
    expect(page.locator("#badge")).to_have_text("needs attention")
    problem = tab.locator(".card", has_text="camera shed").first
    expect(problem.locator(".remedy")).to_contain_text("Check the cable")
    expect(tab).to_contain_text("alert <b>typo: it names a person or group that is not enrolled")


@pytest.mark.parametrize("size", SIZES)
def test_signing_in(browser, home, size):
    with browser.new_context(viewport=SIZES[size]) as context:
        page = context.new_page()
        page.goto(f"{home.address}#token=wrong")
        expect(page.locator("#badge")).to_have_text("token refused")
        page.get_by_label("Token").fill(TOKEN)
        press(page, "Sign in")
        expect(page.locator("#tab-live")).to_be_visible()


def test_the_token_as_a_browsers_password(browser, home):
    with browser.new_context(http_credentials={"username": "", "password": TOKEN}) as context:
        page = context.new_page()
        page.goto(f"{home.address}#people")
        expect(page.locator("#cards")).to_contain_text(NAME)


def test_it_asks_for_nothing_outside_its_own_path(browser, home):
    """As under a proxy that serves it below a path."""
    prefix, strays = f"{home.address}proxy/path/", []

    def forward(route):
        url = route.request.url
        strays.extend([] if url.startswith(prefix) else [url])
        route.continue_(url=url.replace(prefix, home.address))

    with browser.new_context() as context:
        context.route("**/*", forward)
        page = context.new_page()
        page.goto(f"{prefix}#token={TOKEN}")
        expect(page.locator("figure img").first).to_be_visible()
        expect(visit(page, "People")).to_contain_text(NAME)
    assert strays == []


def test_with_no_token_and_then_no_daemon(browser, box, clips):
    port = free_port()
    box.state.mkdir()
    (box.state / "switches.json").write_text('{"armed": false, "paused": ["b"]}')
    box.start(
        f"web = {{enabled = true, port = {port}}}\ncameras.a.source = 'loop:{clips}/ana3.mp4'\n"
        "cameras.b.source = 'usb:7'\nhome_assistant = {enabled = true, commands = true}"
    )
    with browser.new_context() as context:
        pages = [context.new_page() for _ in SIZES]
        for page, size in zip(pages, SIZES.values(), strict=True):
            page.set_viewport_size(size)
            page.goto(f"http://127.0.0.1:{port}/#review")
            expect(page.locator("#no-token")).to_be_visible()
            expect(visit(page, "Health")).to_contain_text("alerts: disarmed")
            expect(visit(page, "Live").locator(".state")).to_contain_text(["ok", "paused"])
            expect(page.locator("#cameras .absence").last).to_contain_text("the camera is closed")
        box.stop()
        for page in pages:
            expect(page.locator("#badge")).to_have_text("not answering")
            expect(page.locator(".state")).to_have_text(["not known"] * 2)
            expect(page.locator("img[src]")).to_have_count(0)
