"""The installer's steps for a broker, alone, since a whole install takes long."""

import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from gaitwatch.config import load_config

FOLDER = Path(__file__).parents[2] / "systemd"
PASSWORD = " $(a) `b` \\n 'é\" " + "long" * 40  # so the packet's length takes two bytes
# With the files in a scratch folder, and this Python as the new release's.
STEPS = f"""
set -euo pipefail
here={FOLDER} ETC=$PWD new=$PWD PYTHON=/usr/bin/python3 role=box camera=usb:0 settings=
source <(grep -v ^readonly $here/installer/common.sh)
source $here/installer/settings.sh
source $here/installer/broker.sh
place() {{ install -m 640 "$@"; }}
check_broker_options
check_broker
place_settings
"""
OPTIONS = "username password_file ca_file allow_plaintext home_assistant no_broker_check"


@pytest.fixture
def install(tmp_path):
    (tmp_path / "venv").symlink_to(sys.prefix)
    (tmp_path / "password").write_text(f"{PASSWORD}\n")

    def install(stdin=subprocess.DEVNULL, **options):
        env = os.environ | dict.fromkeys(OPTIONS.split(), "") | options
        command = ["bash", "-c", STEPS]
        done = subprocess.run(
            command, env=env, cwd=tmp_path, stdin=stdin, capture_output=True, text=True
        )
        assert (done.returncode == 0) == (tmp_path / "gaitwatch.toml").exists(), done.stderr
        assert "longlong" not in done.stdout + done.stderr
        return done.stderr

    return install


def test_a_stock_broker_needs_consent_and_a_login(install, broker, tmp_path):
    logins = tmp_path / "logins"
    subprocess.run(["mosquitto_passwd", "-c", "-b", logins, "ana", PASSWORD], check=True)
    broker.start(f"password_file {logins}")
    address = f"127.1:{broker.port}"  # it is loopback, and does not look it

    assert "give --allow-plaintext" in install(broker=address, no_broker_check="yes")
    assert "needs a login" in install(broker=address, allow_plaintext="yes")
    wrong = {"username": "bo", "password_file": "password"}
    assert "refused this user" in install(broker=address, allow_plaintext="yes", **wrong)
    assert "whether it has TLS" in install(broker=f"mqtts://{address}")

    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"y\nana\n{PASSWORD}\n".encode())
    install(terminal, broker=address, home_assistant="yes")
    os.close(keyboard)
    os.close(terminal)
    settings = load_config(tmp_path / "gaitwatch.toml")
    assert (settings.mqtt.username, settings.mqtt.password.read()) == ("ana", PASSWORD)
    assert settings.mqtt.allow_plaintext
    assert settings.home_assistant.enabled


def test_a_certificate_must_be_trusted(install, broker, tmp_path):
    making = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=broker"
    making += " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out own.pem"
    subprocess.run(making.split(), cwd=tmp_path, check=True, capture_output=True)
    broker.start(f"allow_anonymous true\ncertfile {tmp_path}/own.pem\nkeyfile {tmp_path}/key.pem")
    assert "not trusted" in install(broker=f"mqtts://{broker.address}")
    install(broker=f"mqtts://{broker.address}", ca_file="own.pem")
    authority = load_config(tmp_path / "gaitwatch.toml").mqtt.ca_file
    assert authority.read_text() == (tmp_path / "own.pem").read_text()
