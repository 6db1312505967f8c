"""`gaitwatch gallery provision` and `revoke`."""

import hashlib
import json
import secrets
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from gaitwatch.cli import hosting
from gaitwatch.cli.common import ConfigFile, MaybeGalleryFolder
from gaitwatch.gallery.records import checked_name
from gaitwatch.service.mqtt.home_assistant import config_topics
from gaitwatch.service.mqtt_settings import Address, HomeAssistantSettings, MqttSettings
from gaitwatch.sync import keys
from gaitwatch.sync.bundle import EVERYONE
from gaitwatch.sync.fetching import checked_url
from gaitwatch.sync.host import BoxRecord, Host
from gaitwatch.system.files import erase_partials, write_atomically
from gaitwatch.system.text import counted
from gaitwatch.types import GaitwatchError

BoxName = Annotated[str, typer.Argument(metavar="BOX")]
PBKDF2_ROUNDS = 101  # Mosquitto's own; the password is random, so more would add nothing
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


def provision(
    name: BoxName,
    folder: MaybeGalleryFolder = None,
    url: Annotated[
        str | None, typer.Option(help="Where the box finds the published files. It is remembered.")
    ] = None,
    site: Annotated[
        str | None, typer.Option(help="A named site, whose people alone the box gets.")
    ] = None,
    broker: Annotated[
        str | None, typer.Option(help="The broker as the box reaches it, if not as the host does.")
    ] = None,
    source: Annotated[str, typer.Option(help="The box's camera.")] = "picamera:0",
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where its files go; ./BOX by default.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Give a box new keys, and keep its settings.")
    ] = False,
    config: ConfigFile = None,
) -> None:
    """Make what a new box needs: its config file, its key, its broker login, and lines for the broker."""
    host = Host(hosting.open_gallery(folder, config))
    remembered = hosting.required_outlet(host).url
    url = _checked_location(url or remembered)
    out, key = out or Path(checked_name(name, "box")), keys.new_key()
    if out.exists() and any(out.iterdir()) and not (out / UNFINISHED).exists():
        raise GaitwatchError(f"{out}: this folder is not empty; choose another with --out")
    with host.changing() as record:
        known = record.boxes.get(checked_name(name, "box"))
        if known and not replace and not _holds_key_of(out, known):
            raise GaitwatchError(
                f"there is a box named {name} already; --replace gives it new keys"
            )
        site = checked_name(site or (known.site if known else EVERYONE), "site")
        mqtt, files = _broker_files(name, _mqtt_for_box(hosting.mqtt_of(record), broker))
        tables: dict[str, dict[str, object]] = {
            "cameras.camera": {"source": source},
            "mqtt": mqtt,
            "sync": {"url": url, "site": site, "host_key": record.root, "key.file": "box.key"},
        }
        files[BLANK_CONFIG if replace else "gaitwatch.toml"] = _toml(tables)
        _write_unfinished(out, files | {"box.key": f"{key}\n"})
        record.add_box(name, site, key)
        assert record.outlet
        record.outlet.url = url
        host.note(f"box {name} {'given new keys' if known else 'added'}, in site {site}")
    (out / UNFINISHED).unlink()
    hosting.publish_again(host.gallery)
    print(
        f"Take {out} to the box, install with `install.sh --settings {out.name}`, and delete it: it holds the key."
    )
    if replace:
        print(
            f"Only the box's keys change. {BLANK_CONFIG} is used only if the box has no config file."
        )
        if not known or site != known.site or url != remembered or broker:
            print(f"See that the box's [sync] and [mqtt] tables are as in {BLANK_CONFIG}.")
    if "mosquitto.acl" in files:
        print(
            "Add its mosquitto.acl and mosquitto.passwd to the broker's acl_file and password_file, ",
            end="",
        )
        print("in place of this box's old lines, and reload it." if replace else "and reload it.")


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
        tls = broker and Address.parse(broker).tls
        trust = hosts.ca_file if tls or not broker else None
        return MqttSettings(
            broker=broker or hosts.broker, ca_file=trust, allow_plaintext=hosts.allow_plaintext
        )
    except ValidationError as error:
        raise GaitwatchError(
            f"--broker: {error.errors()[0]['msg'].removeprefix('Value error, ')}"
        ) from None
    except ValueError as error:
        raise GaitwatchError(f"--broker: {error}") from None


def _broker_files(name: str, mqtt: MqttSettings) -> tuple[dict[str, object], dict[str, str]]:
    """The box's [mqtt] table, and the files that go with it."""
    if not mqtt.broker:
        return {"box": name}, {}
    password, salt, prefix = (
        secrets.token_urlsafe(24),
        secrets.token_bytes(12),
        HomeAssistantSettings().prefix,
    )
    hashed = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, PBKDF2_ROUNDS)
    rights = [
        f"readwrite gaitwatch/{name}/#",
        f"readwrite {config_topics(prefix, name)}",
        f"read {prefix}/status",
    ]
    table = {"box": name, "broker": mqtt.broker, "username": name, "password.file": "mqtt-password"}
    files = {
        "mqtt-password": f"{password}\n",
        "mosquitto.passwd": f"{name}:$7${PBKDF2_ROUNDS}${keys.encoded(salt)}${keys.encoded(hashed)}\n",
        "mosquitto.acl": "".join([f"user {name}\n", *(f"topic {right}\n" for right in rights)]),
    }
    if mqtt.ca_file:
        table["ca_file"], files["ca.pem"] = "ca.pem", mqtt.ca_file.read_text()
    return {**table, **({"allow_plaintext": True} if mqtt.allow_plaintext else {})}, files


def _toml(tables: dict[str, dict[str, object]]) -> str:
    """JSON's strings and booleans are TOML's too."""
    return "\n".join(
        f"[{name}]\n"
        + "".join(
            f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in table.items()
        )
        for name, table in tables.items()
    )


def revoke(name: BoxName, folder: MaybeGalleryFolder = None, config: ConfigFile = None) -> None:
    """Cut a lost or stolen box off from every later bundle, and list whose data it held."""
    host = Host(hosting.find_gallery(folder, config))  # a change that waits must not reach that box
    host.gallery.read()  # a mistyped path is named as such
    hosting.required_outlet(host)
    with host.changing() as record:
        record.revoke([record.box(name).public.id])
        host.note(f"box {name} revoked")
    held = record.held_by(name)
    people = sorted(
        person for person, each in host.gallery.read().people.items() if each.key in held
    )
    print(f"{name} is revoked. It held the data of {counted(len(held), 'person')}:")
    print("".join(f"  {person}\n" for person in people), end="")
    if erased := len(held) - len(people):
        print(f"  and {erased} who {'has' if erased == 1 else 'have'} since been erased or merged")
    print("It also held anyone enrolled at it and not collected.")
    print(
        f"On the broker, remove its login, and what is retained under gaitwatch/{name} and for Home Assistant."
    )
    hosting.publish_again(host.gallery)
