"""Make the files that a new box needs, and record its key on the host."""

import hashlib
import json
import re
import secrets
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from gaitwatch.gallery.records import checked_name
from gaitwatch.service import hosting
from gaitwatch.service.mqtt.home_assistant import config_topics
from gaitwatch.service.mqtt_settings import Address, HomeAssistantSettings, MqttSettings
from gaitwatch.sync import keys
from gaitwatch.sync.bundle import EVERYONE
from gaitwatch.sync.fetching import checked_url
from gaitwatch.sync.host import BoxRecord, Host
from gaitwatch.system.files import erase_partials, write_atomically
from gaitwatch.system.settings import TopicLevel
from gaitwatch.types import GaitwatchError

PBKDF2_ROUNDS = 101  # Mosquitto's own; the password is random, so more would add nothing
PASSWORD_BYTES = 24
SALT_BYTES = 12
BLANK_CONFIG = "blank-box.toml"  # the installer takes it only where there is no config file
UNFINISHED = "unfinished"  # lies among a box's files until the host has recorded their key
BOX_FILES = (
    "gaitwatch.toml",
    BLANK_CONFIG,
    "box.key",
    "mqtt-password",
    "ca.pem",
    "mosquitto.passwd",
    "mosquitto.acl",
)
Table = dict[str, object]


class Provisioned(NamedTuple):
    """What was made for a box."""

    folder: Path
    has_login: bool  # for the broker
    has_new_settings: bool  # other than those that it may have already


def provision(
    host: Host,
    name: str,
    *,
    url: str | None,
    site: str | None,
    broker: str | None,
    source: str,
    camera: str = "camera",
    out: Path | None,
    replace: bool,
) -> Provisioned:
    """Writes a box's files, and then records its key. It can be repeated if it is killed."""
    heading = _camera_heading(camera)
    remembered = hosting.required_outlet(host).url
    url = _checked_location(url or remembered)
    out = out or Path(checked_name(name, "box"))
    if out.exists() and any(out.iterdir()) and not (out / UNFINISHED).exists():
        raise GaitwatchError(f"{out}: this folder is not empty; choose another with --out")
    key = keys.new_key()
    with host.changing() as record:
        known = record.boxes.get(checked_name(name, "box"))
        if known and not replace and not _holds_key_of(out, known):
            raise GaitwatchError(
                f"there is a box named {name} already; --replace gives it new keys"
            )
        site = checked_name(site or (known.site if known else EVERYONE), "site")
        mqtt, files = _broker_files(name, _mqtt_for_box(hosting.mqtt_of(record), broker))
        tables: dict[str, Table] = {
            heading: {"source": source},
            "mqtt": mqtt,
            "sync": {"url": url, "site": site, "host_key": record.root, "key.file": "box.key"},
        }
        config_name = BLANK_CONFIG if replace else "gaitwatch.toml"
        files[config_name] = "\n".join(_toml(*each) for each in tables.items())
        files["box.key"] = f"{key}\n"
        _write_unfinished(out, files)
        record.add_box(name, site, key)
        assert record.outlet
        record.outlet.url = url
        host.note(f"box {name} {'given new keys' if known else 'added'}, in site {site}")
    (out / UNFINISHED).unlink()
    is_as_before = known and site == known.site and url == remembered and not broker
    return Provisioned(out, "mosquitto.acl" in files, has_new_settings=not is_as_before)


def _camera_heading(name: str) -> str:
    try:
        TypeAdapter(TopicLevel).validate_python(name)
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise GaitwatchError(f"--camera: {cause}") from None
    is_bare = re.fullmatch("[A-Za-z0-9_-]+", name)
    return f"cameras.{name if is_bare else json.dumps(name, ensure_ascii=False)}"


def _holds_key_of(out: Path, box: BoxRecord) -> bool:
    path = out / "box.key"
    return path.exists() and keys.BoxKey.parse(path.read_text()).public == box.public


def _write_unfinished(out: Path, files: dict[str, str]) -> None:
    """In place of what a killed command may have left there."""
    out.mkdir(0o700, parents=True, exist_ok=True)
    (out / UNFINISHED).touch(0o600)
    erase_partials(out)
    for file in BOX_FILES:
        if file in files:
            write_atomically(out / file, files[file].encode())
        else:
            (out / file).unlink(missing_ok=True)


def _checked_location(url: str | None) -> str:
    if not url:
        raise GaitwatchError(
            "say where the box will find the published files, such as --url http://HOST:8420"
        )
    try:
        return url if url.startswith("/") else checked_url(url)
    except ValueError as error:
        raise GaitwatchError(f"--url: {error}") from None


def _mqtt_for_box(hosts: MqttSettings, broker: str | None) -> MqttSettings:
    try:
        needs_trust = not broker or Address.parse(broker).tls
        return MqttSettings(
            broker=broker or hosts.broker,
            ca_file=hosts.ca_file if needs_trust else None,
            allow_plaintext=hosts.allow_plaintext,
        )
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise GaitwatchError(f"--broker: {cause}") from None
    except ValueError as error:
        raise GaitwatchError(f"--broker: {error}") from None


def _broker_files(name: str, mqtt: MqttSettings) -> tuple[Table, dict[str, str]]:
    """The box's [mqtt] table, and the files that go with it."""
    table: Table = {"box": name}
    if not mqtt.broker:
        return table, {}
    table |= {"broker": mqtt.broker, "username": name, "password.file": "mqtt-password"}
    password = secrets.token_urlsafe(PASSWORD_BYTES)
    salt = secrets.token_bytes(SALT_BYTES)
    hashed = keys.encoded(hashlib.pbkdf2_hmac("sha512", password.encode(), salt, PBKDF2_ROUNDS))
    prefix = HomeAssistantSettings().prefix
    files = {
        "mqtt-password": f"{password}\n",
        "mosquitto.passwd": f"{name}:$7${PBKDF2_ROUNDS}${keys.encoded(salt)}${hashed}\n",
        "mosquitto.acl": (
            f"user {name}\n"
            f"topic readwrite gaitwatch/{name}/#\n"
            f"topic readwrite {config_topics(prefix, name)}\n"
            f"topic read {prefix}/status\n"
        ),
    }
    if mqtt.ca_file:
        table["ca_file"] = "ca.pem"
        files["ca.pem"] = mqtt.ca_file.read_text()
    if mqtt.allow_plaintext:
        table["allow_plaintext"] = True
    return table, files


def _toml(name: str, table: Table) -> str:
    """JSON's strings and booleans are TOML's too."""
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in table.items())
    return f"[{name}]\n{''.join(lines)}"
