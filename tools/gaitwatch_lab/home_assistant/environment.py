"""Installs Home Assistant Core in an environment of its own, since it needs a newer Python."""

import json
import subprocess
from importlib.metadata import distributions
from pathlib import Path

from gaitwatch.types import GaitwatchError
from gaitwatch_lab import rig

RELEASE = "2026.12.4"
PYTHON = "python>=3.14.2,<3.15"
INTEGRATIONS = "mqtt", "hassio"  # the first imports the second
# Core imports these. They are taken without PyRIC, which has no wheel and is for a stuck radio.
BLUETOOTH = "home-assistant-bluetooth", "habluetooth", "bluetooth-auto-recovery"
BLUETOOTH_NEEDS = "bleak-retry-connector", "bluetooth-data-tools", "btsocket"


def python_in(folder: Path) -> Path:
    """The environment's interpreter. What is missing is installed first."""
    python = folder / "bin/python"
    receipt = folder / f"homeassistant-{RELEASE}.installed"
    if not python.exists():
        channel = "--override-channels", "--channel", "conda-forge"
        _run(rig.program("micromamba"), "create", "-y", "--prefix", folder, *channel, PYTHON, "pip")
    elif not (folder / "conda-meta").is_dir():
        raise GaitwatchError(f"{folder} is another kind of environment; name a new folder")
    if not receipt.exists():
        install = python, "-m", "pip", "install", "--no-compile", "--only-binary", ":all:"
        _run(*install, "--no-deps", f"homeassistant=={RELEASE}")
        packages = next(folder.glob("lib/python3.*/site-packages"))
        pins = "--constraint", packages / "homeassistant/package_constraints.txt"
        _run(*install, *pins, "--no-deps", *BLUETOOTH)
        _run(*install, *pins, *BLUETOOTH_NEEDS, *_requirements(packages))
        receipt.touch()
    return python


def _requirements(packages: Path) -> list[str]:
    (core,) = distributions(name="homeassistant", path=[str(packages)])
    wanted = [each for each in core.requires or [] if not each.startswith(BLUETOOTH)]
    for name in INTEGRATIONS:
        manifest = packages / "homeassistant/components" / name / "manifest.json"
        wanted += json.loads(manifest.read_text())["requirements"]
    return wanted


def _run(*command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise GaitwatchError(f"Home Assistant cannot be installed: {cause}")
