"""A config file and its secrets, changed in memory and saved only if they would run."""

import secrets
from itertools import count
from pathlib import Path

import tomli
from pydantic import ValidationError

from gaitwatch.config import load_config
from gaitwatch.diagnostics.toml_text import Table, toml_text
from gaitwatch.diagnostics.trials import BrokerChoice, CameraChoice
from gaitwatch.service.alerts import listed
from gaitwatch.service.notifications.address import Address
from gaitwatch.service.settings import ServiceSettings
from gaitwatch.system.files import read_text, write_atomically
from gaitwatch.types import GaitwatchError

HEADING = "# Written by `gaitwatch setup`. You may edit it: docs/settings.md has every setting.\n\n"
TOKEN_BYTES = 16
USUAL_CAMERA = "camera"
NOTIFIER = "phone"
RULE = "recognised"
CAMERA_KEYS = "source", "username", "password"
BROKER_KEYS = "broker", "username", "password", "ca_file", "allow_plaintext"
OPEN_TO_OTHERS = 0o007


class Draft:
    """Starts from the file at `path`, if there is one, and keeps whatever is not changed."""

    def __init__(self, path: Path, tables: Table | None = None) -> None:
        self.path = path
        self.tables = _tables_in(path) if tables is None else tables
        self._folder = path.absolute().parent
        self._files: dict[str, str] = {}

    def camera_name(self, wanted: str | None) -> str:
        """The camera that is named, or else the only one."""
        names = list(self.tables.get("cameras", {}))
        if wanted is None and len(names) > 1:
            raise GaitwatchError(f"say which camera, with --camera: {', '.join(names)}, or another")
        return wanted or next(iter(names), USUAL_CAMERA)

    def set_camera(self, name: str, choice: CameraChoice) -> None:
        """Adds a camera, or changes its source and login. Its zones stay."""
        table = self.tables.setdefault("cameras", {}).setdefault(name, {})
        password = self._secret("camera-password", choice.password)
        _replace(table, CAMERA_KEYS, choice.source, choice.username, password)

    def set_broker(self, choice: BrokerChoice) -> None:
        """Changes the broker and its login. Consent to plain text is for one broker only."""
        password = self._secret("mqtt-password", choice.password)
        # A copy, since the service cannot see /home.
        authority = choice.ca_file and self._file("ca.pem", read_text(choice.ca_file, "--ca-file"))
        values = choice.address, choice.username, password, authority, choice.allow_plaintext
        _replace(self.tables.setdefault("mqtt", {}), BROKER_KEYS, *values)

    def set_home_assistant(self, enabled: bool) -> None:
        """Whether the box announces itself to Home Assistant."""
        if enabled and not self.tables.get("mqtt", {}).get("broker"):
            raise GaitwatchError("Home Assistant hears of this box through MQTT; give --broker too")
        self.tables.setdefault("home_assistant", {})["enabled"] = enabled

    def set_page(self, bind: str) -> None:
        """Turns the page on. A token that is in use stays."""
        table = self.tables.setdefault("web", {})
        table |= {"enabled": True, "bind": bind}
        if "token" not in table:
            table["token"] = self._secret("web-token", secrets.token_hex(TOKEN_BYTES))

    def set_notification(self, url: str) -> None:
        """Sends an alert to an Apprise address whenever someone is recognised."""
        Address(url)  # which refuses one that Apprise does not know
        notifier = self.tables.setdefault("notify", {}).setdefault(NOTIFIER, {})
        notifier["url"] = self._secret("notify-url", url)
        rules = self.tables.setdefault("alerts", {})
        if not any(NOTIFIER in listed(rule.get("notify", [])) for rule in rules.values()):
            rule = rules.setdefault(RULE, {"when": "match"})
            rule["notify"] = [*listed(rule.get("notify", [])), NOTIFIER]

    def settings(self) -> ServiceSettings:
        """The settings as they stand. Their secrets cannot be read until they are saved."""
        try:
            return ServiceSettings.model_validate(self.tables, context={"folder": self._folder})
        except ValidationError as error:
            fault = error.errors()[0]
            cause = fault["msg"].removeprefix("Value error, ")
            key = ".".join(str(part) for part in fault["loc"] if part != "[key]")
            raise GaitwatchError(f"setting {key}: {cause}" if key else cause) from None

    def save(self, *, keep_old: bool = True) -> Path | None:
        """Writes the secrets and then the config file. Gives where the old one is kept."""
        settings = self.settings()
        if not settings.cameras:
            raise GaitwatchError("say what to watch, with --source")
        gallery = None if settings.local_gallery else settings.state.absolute() / "gallery"
        if gallery:
            self.tables["gallery"] = str(gallery)
        old_name = None
        if keep_old and self.path.exists():
            old_name = self._file(f"{self.path.name}.old", read_text(self.path, "the config file"))
        try:
            config = (HEADING + toml_text(self.tables)).encode()
            files = {name: text.encode() for name, text in self._files.items()}
        except UnicodeError:
            raise GaitwatchError("an answer is not UTF-8 text, so nothing is saved") from None
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        if gallery and not gallery.exists():
            gallery.parent.mkdir(0o700, parents=True, exist_ok=True)
            gallery.mkdir(0o700)
        mode = _private_mode(self._folder)
        for name, content in files.items():
            write_atomically(self._folder / name, content, mode)
        write_atomically(self.path.resolve(), config, mode)
        return self._folder / old_name if old_name else None

    def _secret(self, name: str, secret: str | None) -> Table | None:
        return {"file": self._file(name, f"{secret}\n")} if secret else None

    def _file(self, wanted: str, text: str) -> str:
        """A name that holds nothing else, so that the old config still works after a failure."""
        names = (f"{wanted}-{number}" if number > 1 else wanted for number in count(1))
        name = next(name for name in names if self._can_hold(name, text))
        self._files[name] = text
        return name

    def _can_hold(self, name: str, text: str) -> bool:
        if name in self._files:
            return self._files[name] == text
        path = self._folder / name
        return not path.exists() or path.read_bytes() == text.encode(errors="replace")


def _tables_in(path: Path) -> Table:
    if not path.exists():
        return {}
    load_config(path)  # which names the line of a mistake
    return tomli.loads(read_text(path, "the config file"))


def _replace(table: Table, keys: tuple[str, ...], *values: object) -> None:
    for key, value in zip(keys, values, strict=True):
        if value:
            table[key] = value
        else:
            table.pop(key, None)


def _private_mode(folder: Path) -> int:
    """The installer's folder is root's, and the service reads it through its group."""
    found = folder.stat()
    is_the_services = found.st_uid == 0 and found.st_gid != 0 and not found.st_mode & OPEN_TO_OTHERS
    return 0o640 if is_the_services else 0o600
