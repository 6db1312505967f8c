import subprocess
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "systemd"
SERVICES = sorted(path.name for path in FOLDER.glob("*.service"))
BREAK_CAMERAS = """
    PrivateDevices ProtectClock DeviceAllow PrivateUsers ProcSubset MemoryDenyWriteExecute
    PrivateTmp
"""


def analyze(*words):
    done = subprocess.run(["systemd-analyze", *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize("name", [*SERVICES, "gaitwatch-publish.timer"])
def test_a_unit_verifies_without_a_word(name, tmp_path):
    for unit in (*FOLDER.glob("*.service"), *FOLDER.glob("*.timer")):  # the command must exist
        (tmp_path / unit.name).write_text(
            unit.read_text().replace("/opt/gaitwatch/current/venv", sys.prefix)
        )
    (tmp_path / "gaitwatch.service.d").mkdir()
    (tmp_path / "gaitwatch.service.d/gpu.conf").write_text((FOLDER / "gpu.conf").read_text())
    assert not analyze("verify", "--recursive-errors=no", tmp_path / name)


@pytest.mark.parametrize("name", SERVICES)
def test_the_exposure_is_at_most_3(name):
    analyze("security", "--offline=true", "--threshold=30", FOLDER / name)


def test_no_hardening_breaks_a_camera_or_the_gpu():
    keys = {
        line.partition("=")[0] for line in (FOLDER / "gaitwatch.service").read_text().splitlines()
    }
    assert not keys & set(BREAK_CAMERAS.split())
