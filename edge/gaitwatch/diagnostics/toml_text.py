"""Writes settings as TOML, laid out as the manual shows them."""

import json
import re
from collections.abc import Iterator
from datetime import date, time
from typing import Any

Table = dict[str, Any]
BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")


def toml_text(tables: Table) -> str:
    """Tables get headings, as `[mqtt]` and `[cameras.porch]` do. What lies deeper is inline."""
    return "\n".join(filter(None, _sections(tables)))


def _sections(tables: Table) -> Iterator[str]:
    yield _lines({key: value for key, value in tables.items() if not isinstance(value, dict)})
    for kind, table in tables.items():
        if not isinstance(table, dict):
            continue
        if table and all(isinstance(each, dict) for each in table.values()):
            for name, named in table.items():
                yield f"[{_key(kind)}.{_key(name)}]\n{_lines(named)}"
        else:
            yield f"[{_key(kind)}]\n{_lines(table)}"


def _lines(table: Table) -> str:
    return "".join(f"{pair}\n" for pair in _pairs(table))


def _pairs(table: Table) -> list[str]:
    return [f"{_key(key)} = {_value(value)}" for key, value in table.items()]


def _key(key: str) -> str:
    return key if BARE_KEY.fullmatch(key) else _value(key)


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(_pairs(value))} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, float):
        return repr(value)
    # JSON's strings are TOML's too, but for the one control character that JSON leaves bare.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
