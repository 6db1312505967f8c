"""The commands at the top of docs/install.md, as they are written there."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

from gaitwatch.synthetic import Scene, Walker, crossing
from support import SMALL, gaitwatch, wait_for
from webhook import webhook

ROOT = Path(__file__).parents[2]
PASSWORD = "the-brokers-password"


def documented_commands():
    block = re.search(r"```sh\n(.*?)```", (ROOT / "docs/install.md").read_text(), re.DOTALL)[1]
    return [shlex.split(line.removeprefix("sudo ")) for line in block.splitlines()]


def start_as_installed(box, folder):
    """On the installer's own config file, with its paths moved. Its camera is not there."""
    making = [sys.executable, ROOT / "systemd/installer/first_config.py", "usb:97", ""]
    (folder / "gallery").mkdir()
    text = subprocess.check_output(making, text=True)
    box.start(text.replace("/var/lib/gaitwatch", str(folder)))


def test_they_end_in_a_named_alert_and_an_entity(box, broker, rtsp, tmp_path):
    install, *commands = documented_commands()
    assert install == ["systemd/install.sh"]
    assert len(commands) <= 4

    there = crossing(Walker.random(1), seed=1, start_s=0.5)
    back = crossing(Walker.random(1), leftwards=True, seed=2, start_s=there.end_s + 0.5)
    Scene([there, back], SMALL, fps=15).write(tmp_path / "hall.mp4")
    rtsp.start(tmp_path / "hall.mp4")
    logins = tmp_path / "logins"
    subprocess.run(["mosquitto_passwd", "-c", "-b", logins, "porch", PASSWORD], check=True)
    heard = broker.start(f"password_file {logins}").subscribe("-u", "porch", "-P", PASSWORD)
    start_as_installed(box, tmp_path)

    with webhook(tmp_path) as hook:
        camera = [rtsp.url, ""]
        # The address is loopback and does not look it, so plain text needs a yes.
        stock_broker = [f"127.1:{broker.port}", "y", "porch", PASSWORD]
        home_assistant, page = "y", "n"
        answers = {
            "setup": ["y", *camera, *stock_broker, home_assistant, page, hook.url],
            "enrol": ["y"],
        }
        for program, name, *words in commands:
            assert program == "gaitwatch"
            if name == "enrol":
                words += ["--cycles", 2]  # to save time
            if name == "status":
                box.until(lambda status: status.people == 1, "the daemon to notice")
            typed = "".join(f"{each}\n" for each in answers.get(name, ()))
            gaitwatch(name, *words, answer=typed, env={"GAITWATCH_CONFIG": str(box.config)})
        wait_for(lambda: any("Ana" in text for _, text in hook.messages), "an alert that names Ana")

    entities = {topic: json.loads(config) for topic, config in heard("config")}
    assert all(topic.startswith("homeassistant/") for topic in entities)
    assert any("Ana" in str(entity["name"]) for entity in entities.values())
