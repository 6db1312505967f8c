"""Starts the Home Assistant add-on: from its options and the Supervisor's broker, to the daemon."""

import argparse
import os
import pwd
import subprocess
import sys
import time
from pathlib import Path
from string import Template
from typing import NoReturn
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import tomli
from pydantic import BaseModel, ValidationError

from gaitwatch.diagnostics.draft import Draft
from gaitwatch.diagnostics.trials import BrokerChoice, readings_of
from gaitwatch.service.settings import WebSettings
from gaitwatch.system.files import read_text, write_atomically
from gaitwatch.system.text import printable
from gaitwatch.types import GaitwatchError

INGRESS = Path(__file__).with_name("ingress.conf")
ANSWER_S = 10
RETRY_S = 2
NO_SERVICE = 400  # the Supervisor's status while no add-on provides a broker


class CameraOption(BaseModel):
    name: str
    source: str
    username: str | None = None
    password: str | None = None


class Options(BaseModel):
    """As in the schema of config.yaml."""

    box: str
    cameras: list[CameraOption]
    notify_url: str | None = None
    settings: str | None = None


class MqttService(BaseModel):
    host: str
    port: int
    ssl: bool = False
    username: str | None = None
    password: str | None = None


class Reply(BaseModel):
    data: MqttService


def read_options(path: Path) -> Options:
    try:
        return Options.model_validate_json(read_text(path, "the add-on's options"))
    except ValidationError as error:
        fault = error.errors()[0]
        raise GaitwatchError(f"option {'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None


def ask_supervisor(supervisor: str, token: str) -> MqttService | None:
    request = Request(f"{supervisor}/services/mqtt", headers={"Authorization": f"Bearer {token}"})
    try:
        with build_opener(ProxyHandler({})).open(request, timeout=ANSWER_S) as reply:
            return Reply.model_validate_json(reply.read()).data
    except HTTPError as error:
        if error.code == NO_SERVICE:
            return None
        raise GaitwatchError(f"the Supervisor will not name the broker: {error}") from None
    except OSError as error:
        raise GaitwatchError(f"the Supervisor does not answer: {error}") from None
    except ValidationError:
        raise GaitwatchError("the Supervisor's answer names no broker") from None


def supervisors_broker(supervisor: str, wait_s: float) -> BrokerChoice:
    """Waits, since at boot Mosquitto may not have announced itself yet."""
    token = os.environ.pop("SUPERVISOR_TOKEN", "")  # the daemon has no use for it
    until_s = time.monotonic() + wait_s
    while not (found := ask_supervisor(supervisor, token)):
        if time.monotonic() >= until_s:
            raise GaitwatchError("there is no broker; install and start the Mosquitto add-on")
        time.sleep(RETRY_S)
    address = f"{'mqtts' if found.ssl else 'mqtt'}://{found.host}:{found.port}"
    # The add-ons' network does not leave the machine.
    return BrokerChoice(address, found.username, found.password, allow_plaintext=not found.ssl)


def give_up_root(name: str, state: Path) -> None:
    user = pwd.getpwnam(name)
    state.mkdir(0o700, exist_ok=True)
    if os.geteuid() == user.pw_uid:
        return
    state.parent.chmod(0o711)
    for path in (state, *state.rglob("*")):  # a restored backup may be root's
        os.lchown(path, user.pw_uid, user.pw_gid)
    os.setgroups(list({each.stat().st_gid for each in Path("/dev").glob("video*")} - {0}))
    os.setgid(user.pw_gid)
    os.setuid(user.pw_uid)
    os.environ["HOME"] = str(state)


def draft_of(options: Options, config: Path) -> Draft:
    """The options, over the further settings."""
    try:
        draft = Draft(config, tomli.loads(options.settings or ""))
    except tomli.TOMLDecodeError as error:
        raise GaitwatchError(f"settings, line {error.lineno}: not TOML: {error.msg}") from None
    names = [camera.name for camera in options.cameras]
    if not names or len(set(names)) < len(names):
        raise GaitwatchError("under Configuration, add a camera, and give each its own name")
    try:
        for camera in options.cameras:
            reading, *_ = readings_of(camera.source, camera.username, camera.password)
            draft.set_camera(camera.name, reading)
        draft.tables.setdefault("mqtt", {})["box"] = options.box
        draft.set_page("127.0.0.1")
        if options.notify_url:
            draft.set_notification(options.notify_url)
    except (AttributeError, TypeError):
        raise GaitwatchError("settings: a single value stands where a [table] belongs") from None
    return draft


def start_ingress(web: WebSettings, folder: Path, listen: str, gateway: str) -> None:
    assert web.token
    values = {"listen": listen, "gateway": gateway, "port": web.port, "token": web.token.read()}
    config = folder / INGRESS.name
    write_atomically(config, Template(INGRESS.read_text()).substitute(values).encode())
    subprocess.Popen(["nginx", "-p", folder, "-c", config])


def start(given: argparse.Namespace) -> NoReturn:
    config = Path(os.environ["GAITWATCH_CONFIG"])
    options = read_options(given.options)
    broker = supervisors_broker(given.supervisor, given.wait)
    give_up_root(given.user, Path(os.environ["GAITWATCH_STATE"]))
    draft = draft_of(options, config)
    draft.set_broker(broker)
    draft.set_home_assistant(True)
    draft.save(keep_old=False)
    start_ingress(draft.settings().web, config.parent, given.listen, given.gateway)
    command = [sys.executable, "-m", "gaitwatch", "run", "--set", "model.download=false"]
    os.execv(sys.executable, command)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--options", type=Path, default=Path("/data/options.json"))
    parser.add_argument("--supervisor", default="http://supervisor")
    parser.add_argument("--wait", type=float, default=60, help="seconds, for a broker")
    parser.add_argument("--listen", default="8099")
    parser.add_argument("--gateway", default="172.30.32.2", help="where ingress comes from")
    parser.add_argument("--user", default="gaitwatch")
    try:
        start(parser.parse_args())
    except GaitwatchError as error:
        sys.exit(printable(f"gaitwatch: {error}"))


if __name__ == "__main__":
    main()
