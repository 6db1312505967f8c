"""The base of every stage's settings, and the kinds of value that several share."""

import difflib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    model_validator,
)

from gaitwatch.system.files import read_text
from gaitwatch.types import GaitwatchError

# Where the unit loads credentials from. Commands run by hand look there too.
CREDENTIAL_STORE = "/etc/credstore"


class Settings(BaseModel):
    """A frozen table of settings, in which an unknown key is an error."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True
    )


class KeyFault(ValueError):  # noqa: N818
    """From a check over several settings, which blames one of them."""

    def __init__(self, cause: str, *key: str) -> None:
        super().__init__(cause)
        self.key = key


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """The end of a message that offers the nearest known name, if one is near."""
    by_lower_case = {name.lower(): name for name in known}
    close = difflib.get_close_matches(wrong.lower(), by_lower_case, 1)
    return f"; did you mean {by_lower_case[close[0]]}?" if close else ""


class Typed(str):
    """A value from the command line, where a path starts from the working folder."""


def anchored(path: Any, info: ValidationInfo) -> Any:
    """A path from the settings, taken from the config file's folder unless it was typed."""
    if not isinstance(path, str):
        return path
    if not path.strip() or "\0" in path:
        raise ValueError("it is not a path; leave the key out for none")
    folder = Path()
    if info.context and not isinstance(path, Typed):
        folder = info.context["folder"]
    # Path.expanduser raises on an unknown user, where the shell leaves the name alone.
    return folder / os.path.expanduser(path)  # noqa: PTH111


UserPath = Annotated[Path, BeforeValidator(anchored)]


def _topic_level(name: str) -> str:
    if not name or not name.isprintable() or set(name) & set("/#+"):
        raise ValueError(
            "it becomes part of an MQTT topic, so it cannot be empty or hold /, # or +"
        )
    return name


TopicLevel = Annotated[str, Field(max_length=64), AfterValidator(_topic_level)]


class Secret(Settings):
    """Where a password is, never the password itself."""

    file: UserPath | None = None
    env: str | None = None
    credential: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _names_one_place(cls, value: Any) -> Any:
        places = value.values() if isinstance(value, dict) else ()
        if len([place for place in places if place is not None]) != 1:
            forms = '{ file = "PATH" }, { env = "NAME" } or { credential = "NAME" }'
            raise ValueError(f"say where the secret is: {forms}")
        return value

    def read(self) -> str:
        """The secret itself."""
        if self.env is not None:
            place = f"the environment variable {self.env}"
            secret = os.environ.get(self.env, "")
        else:
            store = os.environ.get("CREDENTIALS_DIRECTORY", CREDENTIAL_STORE)
            path = self.file or Path(store, self.credential or "")
            place = str(path)
            secret = read_text(path, "a secret").rstrip("\r\n")
        if not secret:
            raise GaitwatchError(f"{place} should hold a secret, but is empty")
        return secret
