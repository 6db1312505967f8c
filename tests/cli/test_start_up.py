"""That a command loads only what it uses."""

import subprocess
import sys

import pytest

LIST_MODULES_AT_EXIT = """
import atexit, sys
atexit.register(lambda: print(*sys.modules))
from gaitwatch.cli.main import main
main()
"""


@pytest.mark.parametrize(
    ("words", "used", "unused"),
    [
        ("--version", "typer", {"numpy", "cv2"}),
        ("run --help", "gaitwatch.cli.run", {"gaitwatch.cli.enrol", "gaitwatch.synthetic"}),
        ("gallery list --help", "gaitwatch.cli.gallery", {"gaitwatch.cli.run", "onnxruntime"}),
    ],
)
def test_a_command_loads_only_what_it_uses(words, used, unused):
    command = [sys.executable, "-c", LIST_MODULES_AT_EXIT, *words.split()]
    loaded = set(subprocess.check_output(command, text=True).splitlines()[-1].split())
    assert used in loaded
    assert not loaded & unused
