"""Prints the example config with a camera and a broker filled in.

Usage: first_config.py SOURCE BROKER
"""

import json
import re
import sys
from pathlib import Path

from gaitwatch.config import load_config
from gaitwatch.types import GaitwatchError

EXAMPLE = Path(__file__).parents[1] / "gaitwatch.toml"


def filled_in(text: str, key: str, value: str) -> str:
    line = f"{key} = {json.dumps(value, ensure_ascii=False)}"  # JSON's strings are TOML's too
    return re.sub(f"^#?{key} = .*", lambda _: line, text, count=1, flags=re.MULTILINE)


def main(source: str, broker: str) -> None:
    try:
        (camera,) = load_config(
            EXAMPLE, [f"mqtt.broker={broker}"] if broker else [], source
        ).cameras.values()
    except GaitwatchError as error:
        sys.exit(f"install.sh: {error}")
    if not camera.is_live:
        sys.exit("install.sh: --source takes a camera; write loop:FILE to play a clip as one")
    if source.startswith("loop:"):
        source = f"loop:{Path(source.removeprefix('loop:')).absolute()}"
    text = filled_in(EXAMPLE.read_text(), "source", source)
    print(filled_in(text, "broker", broker) if broker else text, end="")


if __name__ == "__main__":
    main(*sys.argv[1:])
