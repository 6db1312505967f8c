"""All the settings, from a TOML file and `--set` overrides."""

import bisect
import difflib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, get_args, get_origin

import tomli
from pydantic import BaseModel, ValidationError

from gaitwatch.service.settings import ServiceSettings
from gaitwatch.service.shared_settings import SharedSettings, require_allowed
from gaitwatch.system.files import read_text
from gaitwatch.system.settings import KeyFault, Typed
from gaitwatch.types import GaitwatchError

Key = tuple[str | int, ...]
LONGEST_VALUE = 100  # lines; past that an error's line may be the value's last
CLOSE = 0.6  # how alike a key must be to a misspelt one, to be suggested
VERY_CLOSE = 0.8  # if that spelling is right in another table


def load_config(
    path: Path | None, overrides: Sequence[str] | None = None, source: str | None = None
) -> ServiceSettings:
    """Reads and checks the settings. `source` replaces the only camera's, or adds a camera."""
    text = read_text(path, "the config file") if path else ""
    tables = _tables(text, path)
    typed = [_override(tables, override) for override in overrides or ()]
    if source is not None:
        cameras = tables.get("cameras", {})
        if not isinstance(cameras, dict) or len(cameras) > 1:
            raise GaitwatchError(
                "--source cannot say which of the config file's cameras it replaces"
            )
        typed.append(_put(tables, ("cameras", next(iter(cameras), "camera"), "source"), source))
    folder = path.absolute().parent if path else Path()
    try:
        return ServiceSettings.model_validate(tables, context={"folder": folder})
    except ValidationError as error:
        key, cause = _explain(error)
        was_typed = any(each[: len(key)] == key for each in typed)
        raise _blame(key, cause, path, None if was_typed else _line_of(key, text)) from None


def load_shared(path: Path) -> str:
    """The text of a file of settings for a host's boxes, once it has been checked."""
    text = read_text(path, "the settings")
    tables = _tables(text, path)
    if not tables:
        raise GaitwatchError(f"{path}: it sets nothing; to take settings away, use --clear")
    try:
        require_allowed(tables)
        SharedSettings.model_validate(tables)
    except KeyFault as fault:
        raise _blame(fault.key, str(fault), path, _line_of(fault.key, text)) from None
    except ValidationError as error:
        key, cause = _explain(error)
        raise _blame(key, cause, path, _line_of(key, text)) from None
    return text


def _tables(text: str, path: Path | None) -> dict[str, Any]:
    try:
        return tomli.loads(text)
    except tomli.TOMLDecodeError as error:
        raise GaitwatchError(f"{path}, line {error.lineno}: not valid TOML: {error.msg}") from None


def _blame(key: Key, cause: str, path: Path | None, line: int | None) -> GaitwatchError:
    place = f"{path}, line {line}:" if line else "setting"
    name = ".".join(part for part in key if isinstance(part, str))
    return GaitwatchError(f"{place} {name}: {cause}")


def _override(tables: dict[str, Any], override: str) -> Key:
    key, equals, value = override.partition("=")
    if not equals:
        raise GaitwatchError("--set takes KEY=VALUE, such as model.max_rate=8")
    return _put(tables, tuple(key.strip().split(".")), value.strip())


def _put(table: dict[str, Any], key: tuple[str, ...], value: str) -> Key:
    for parent in key[:-1]:
        table = table.setdefault(parent, {})
        if not isinstance(table, dict):
            raise GaitwatchError(
                f"cannot set {'.'.join(key)}: {parent} is a single setting, not a table"
            )
    table[key[-1]] = Typed(value)
    return key


def _explain(error: ValidationError) -> tuple[Key, str]:
    # A misspelt key also makes the right one look missing, so it goes first.
    fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    blamed = getattr(fault.get("ctx", {}).get("error"), "key", ())
    key = tuple(part for part in (*fault["loc"], *blamed) if part != "[key]")
    if fault["type"] == "extra_forbidden":
        return key, f"no such key{_right_key(key)}"
    causes = {
        "missing": "it is missing",
        "model_type": "it must be a table",
        "dict_type": "it must be a table of names, each in the form [KIND.NAME]",
        "tuple_type": "it must be a list, in square brackets",
    }
    return key, causes.get(fault["type"], fault["msg"].removeprefix("Value error, "))


def _right_key(wrong: Key) -> str:
    """A key may be misspelt, or written under the wrong heading."""
    *parents, name = map(str, wrong)
    known = list(_keys(ServiceSettings, wrong))
    siblings = {key[-1]: ".".join(key) for key in known if list(key[:-1]) == parents}
    elsewhere = next((key for key in known if key[-1] == name), None)
    cutoff = VERY_CLOSE if elsewhere else CLOSE
    if close := difflib.get_close_matches(name.lower(), siblings, 1, cutoff):
        return f"; did you mean {siblings[close[0]]}?"
    if not elsewhere:
        return f"; the keys there are {', '.join(siblings)}"
    if len(elsewhere) == 1:
        return f"; did you mean {name}? It goes above the first [table]."
    return f"; did you mean {'.'.join(elsewhere)}?"


def _keys(
    model: type[BaseModel], near: Key, prefix: tuple[str, ...] = ()
) -> Iterator[tuple[str, ...]]:
    """Every key. In a table of names, such as cameras, the name is that in `near` if it has one."""
    for name, field in model.model_fields.items():
        key = (*prefix, name)
        yield key
        if get_origin(field.annotation) is dict:
            is_named = near[: len(key)] == key and len(near) > len(key)
            key = (*key, str(near[len(key)]) if is_named else "NAME")
        for kind in (field.annotation, *get_args(field.annotation)):
            if BaseModel in getattr(kind, "__mro__", ()):
                yield from _keys(kind, near, key)  # type: ignore[arg-type]


def _line_of(key: Key, text: str) -> int | None:
    """Where the key, or else its nearest table, is first written.

    The parser tells no lines, so it is asked about ever longer beginnings of the file.
    """
    lines = [f"{line}\n" for line in text.split("\n")]

    def depth(count: int) -> int:
        last = min(count + LONGEST_VALUE, len(lines))
        for end in range(count, last + 1):  # to the end of a value begun there
            try:
                value: Any = tomli.loads("".join(lines[:end]))
            except tomli.TOMLDecodeError:
                continue
            found = 0
            while found < len(key) and isinstance(value, dict) and key[found] in value:
                value = value[key[found]]
                found += 1
            return found
        return 0

    return bisect.bisect_left(range(len(lines) + 1), depth(len(lines)), key=depth) or None
