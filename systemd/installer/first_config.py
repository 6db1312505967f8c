"""Prints the example config with a camera and a broker filled in."""

import argparse
import json
import re
import sys
from pathlib import Path

from gaitwatch.config import load_config
from gaitwatch.types import GaitwatchError

EXAMPLE = Path(__file__).parents[1] / "gaitwatch.toml"


def quoted(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)  # JSON's strings are TOML's too


def filled_in(text: str, table: str, key: str, value: str) -> str:
    """With the table's heading and its key uncommented. `value` is TOML."""
    before, after = re.split(rf"^#?\[{re.escape(table)}\]$", text, flags=re.MULTILINE)
    line = f"{key} = {value}"
    after = re.sub(f"^#?{key} = .*", lambda _: line, after, count=1, flags=re.MULTILINE)
    return f"{before}[{table}]{after}"


def checked_source(given: argparse.Namespace) -> str:
    overrides = [f"mqtt.broker={given.broker}"] if given.broker else []
    overrides.append(f"mqtt.allow_plaintext={given.allow_plaintext}")
    source: str = given.source
    try:
        (camera,) = load_config(EXAMPLE, overrides, source).cameras.values()
    except GaitwatchError as error:
        sys.exit(f"install.sh: {error}")
    if not camera.is_live:
        sys.exit("install.sh: --source takes a camera; write loop:FILE to play a clip as one")
    if source.startswith("loop:"):
        return f"loop:{Path(source.removeprefix('loop:')).absolute()}"
    return source


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("broker")
    parser.add_argument("--username")
    for flag in ("--password", "--ca-file", "--allow-plaintext", "--home-assistant"):
        parser.add_argument(flag, action="store_true")
    given = parser.parse_args()
    values = {
        ("cameras.camera", "source"): quoted(checked_source(given)),
        ("mqtt", "broker"): given.broker and quoted(given.broker),
        ("mqtt", "username"): given.username and quoted(given.username),
        ("mqtt", "password"): given.password and '{ file = "mqtt-password" }',
        ("mqtt", "ca_file"): given.ca_file and '"ca.pem"',
        ("mqtt", "allow_plaintext"): given.allow_plaintext and "true",
        ("home_assistant", "enabled"): given.home_assistant and "true",
    }
    text = EXAMPLE.read_text()
    for (table, key), value in values.items():
        if value:
            text = filled_in(text, table, key, value)
    print(text, end="")


if __name__ == "__main__":
    main()
