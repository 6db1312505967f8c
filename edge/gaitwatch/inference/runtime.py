"""Imports ONNX Runtime, or says why this machine cannot."""

import os
import platform
import subprocess
import sys
from functools import cache
from importlib.resources import files
from typing import Any

from gaitwatch.types import GaitwatchError

TRIAL = """
import sys, onnxruntime
onnxruntime.InferenceSession(sys.argv[1], providers=["CPUExecutionProvider"])
"""


@cache
def onnx_runtime() -> Any:
    """The `onnxruntime` module. Import it nowhere else: a bad build aborts the whole process."""
    if _is_arm_with_cores_offline() and _trial_crashes():
        raise GaitwatchError(
            "this build of ONNX Runtime crashes while some processor cores are offline; choose a"
            " power mode that uses them all (see `sudo nvpmodel -q`), or else use the CPU's"
            " onnxruntime 1.18.1 (`install.sh --no-gpu`, or `pip install onnxruntime==1.18.1`)"
        )
    import onnxruntime

    return onnxruntime


def _is_arm_with_cores_offline() -> bool:
    """As a Jetson is in most of its power modes."""
    online = os.sysconf("SC_NPROCESSORS_ONLN")
    present = os.sysconf("SC_NPROCESSORS_CONF")
    return platform.machine() == "aarch64" and online < present


def _trial_crashes() -> bool:
    """Tries in another process. PyPI's 1.20 to 1.23 crash; NVIDIA's cannot be told by version."""
    model = files("gaitwatch_models") / "small.onnx"
    trial = subprocess.run([sys.executable, "-c", TRIAL, str(model)], capture_output=True, cwd="/")
    return trial.returncode < 0
