from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitwatch.config import load_config
from gaitwatch.types import GaitwatchError

PORCH = "[cameras.porch]\nsource = 'usb:0'\n"
RULE = "[alerts.a]\nwhen = 'anyone'\n"


@pytest.fixture
def load(tmp_path):
    def load(text, *overrides):
        (tmp_path / "gaitwatch.toml").write_bytes(text.encode() if isinstance(text, str) else text)
        return load_config(tmp_path / "gaitwatch.toml", overrides)

    return load


def test_overrides_beat_the_file_which_may_come_from_notepad(load):
    config = load(
        "\ufeff[model]\r\nmax_rate = 4\r\n[background]\r\nsize = 200\r\n", "model.max_rate=8"
    )
    assert (config.model.max_rate, config.background.size) == (8, 200)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "[model]\nmax_rte = 8",
            "gaitwatch.toml, line 2: model.max_rte: no such key; did you mean model.max_rate?",
        ),
        ("[modle]\nmax_rate = 8", "modle: no such key; did you mean model?"),
        ("max_rate = 8", "did you mean model.max_rate?"),
        ("[cameras.porch]\nsorce = 'usb:0'", "did you mean cameras.porch.source?"),
        ("[cameras.'a/b']\nsource = 'usb:0'", "cannot be empty or hold /, # or +"),
        (
            "[cameras.a]\nsource = 'usb:0'\n\n[cameras.b]\nfps = 9",
            "line 4: cameras.b.source: it is missing",
        ),
        ("[[cameras]]\nsource = 'usb:0'", "in the form [KIND.NAME]"),
        ("[cameras.a]\nsource = 'usb:x'", "line 2: cameras.a.source: write usb:N"),
        (
            f"{PORCH}zones.a = [\n[0, 0],\n[640, 0],\n[1, 1]]",
            "line 3: cameras.porch.zones.a: a point is [x, y] in",
        ),
        (f"{PORCH}ignore = [[[0, 0], [1, 1]]]", "three or more corners"),
        (f"{PORCH}line = [[0, 0], [1, 1]]", "line and inside go together"),
        (f"{PORCH}line = [[0, 0], [1, 1]]\ninside = [0.5, 0.5]", "to one side"),
        (
            f"{PORCH}gallery = 'g'",
            "line 3: cameras.porch.gallery: no such key; did you mean gallery? It goes above",
        ),
        (
            f"{PORCH}{RULE}cameras = ['proch']",
            "line 5: alerts.a.cameras: there is no camera 'proch'; did you mean porch?",
        ),
        (f"{PORCH}{RULE}zones = ['path']", "have no zone 'path'"),
        (f"{PORCH}{RULE}direction = 'in'", "a line to cross"),
        (f"{RULE}hours = '22:00-06:00'", "line 3: alerts.a.hours: hours need a time zone"),
        (f"{RULE}hours = '10pm-6am'", "22:00-06:30"),
        (f"{RULE}people = ['Ana']", 'go with when = "match"'),
        (f"{RULE}cooldown = 5", "did you mean alerts.a.cooldown_s?"),
        ("timezone = 'europe/pariss'", "did you mean Europe/Paris?"),
        ("[web]\nenabled = true\nbind = '0.0.0.0'", "line 3: web.bind: the page shows the cameras"),
        ("[sync]\nulr = 'x'", "did you mean sync.url?"),
        ("[model]\nmax_rate = 0", "model.max_rate: Input should be greater than 0"),
        ("[model]\nmax_rate = nan", "model.max_rate"),
        ("[background]\nmethod = 'mog'", "'median' or 'mog2'"),
        ("[matching]\nunknown_score = 9", "unknown_score cannot be above match_score"),
        ("[mqtt]\nbroker = 'broker.example'", "needs TLS"),
        ("[mqtt]\nbroker = 'http://localhost'", "write the broker as"),
        ("[mqtt]\nbroker = 'localhost'\nca_file = 'ca.pem'", "write mqtts://"),
        ("[mqtt]\npassword = { file = 'secret' }", "needs a username"),
        ("[model\n", "line 1"),
        ("gallery = 'é'".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_fault_is_one_line_with_its_cause(load, text, message):
    with pytest.raises(GaitwatchError) as caught:
        load(text)
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    "override",
    [
        "mqtt.broker=mqtt://me:hunter2@localhost",
        "mqtt.password=hunter2",
        "web.token=hunter2",
        "sync.url=https://me:hunter2@localhost",
        "cameras.a.source=rtps://me:hunter2@localhost",
        "cameras.a.source=rtsp://me:hunter2/localhost",
        "cameras.a.source=me:hunter2@localhost/stream",
    ],
)
def test_a_password_in_the_wrong_place_is_not_repeated(override):
    with pytest.raises(GaitwatchError) as caught:
        load_config(None, [override])
    assert override.split(".")[0] in str(caught.value)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    "broker", ["localhost", "127.0.0.1:1884", "[::1]", "mqtts://broker.example"]
)
def test_loopback_and_tls_need_no_permission(broker):
    assert load_config(None, [f"mqtt.broker={broker}"]).mqtt.broker == broker


def test_paths_start_from_the_file_and_typed_ones_from_the_working_folder(load, tmp_path):
    config = load("gallery = 'g'\n[cameras.a]\nsource = 'loop:a.mp4'", "state=s")
    assert (config.gallery, config.state) == (tmp_path / "g", Path("s"))
    assert config.cameras["a"].source == f"loop:{tmp_path}/a.mp4"


@pytest.mark.parametrize("place", ["file = 'secret'", "env = 'SECRET'", "credential = 'secret'"])
def test_a_secret_comes_from_a_file_the_environment_or_systemd(load, tmp_path, monkeypatch, place):
    password = load(f"[mqtt]\nusername = 'me'\npassword = {{ {place} }}").mqtt.password
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    with pytest.raises(GaitwatchError, match=r"(?i)secret"):
        password.read()
    (tmp_path / "secret").write_bytes("\ufeffp@ss #é\r\n".encode())
    monkeypatch.setenv("SECRET", "p@ss #é")
    assert password.read() == "p@ss #é"


def test_a_tilde_is_the_home_folder():
    assert load_config(None, ["gallery=~/gallery"]).gallery == Path.home() / "gallery"


WORDS = st.sampled_from(
    ["model", "max_rate", "mqtt", "broker", "cameras", "a", "source", "", "gallery"]
)


@given(
    st.lists(
        st.tuples(st.lists(WORDS, min_size=1, max_size=3).map(".".join), st.text(max_size=8)),
        max_size=3,
    )
)
def test_no_override_crashes(pairs):
    with suppress(GaitwatchError):
        assert load_config(None, [f"{key}={value}" for key, value in pairs]).model.max_rate > 0
