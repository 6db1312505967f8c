"""A small convolutional network on the energy image, after Shiraga and others, "GEINet" (2016).

It has four layers where that has two, and learnt from synthetic walkers alone, with an angular
margin.
"""

import hashlib
from importlib.resources import files
from pathlib import Path

import numpy as np

from gaitwatch.inference.runtime import onnx_runtime
from gaitwatch.signatures import shapes
from gaitwatch.signatures.classic.common import Cue
from gaitwatch.signatures.classic.gei import energy
from gaitwatch.types import Array

SHIPPED = files("gaitwatch_models").joinpath("energy-cnn.onnx")


def cue_with(path: Path | None) -> tuple[str, Cue]:
    """A name that changes with the weights, and the cue. Without a path, they are those shipped."""
    onnxruntime = onnx_runtime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # fatal errors only

    def signature(image: Array) -> Array:
        (found,) = session.run(["signature"], {"image": image[None, None].astype(np.float32)})[0]
        return np.asarray(found / (np.linalg.norm(found) + 1e-9))

    try:
        weights = (path or SHIPPED).read_bytes()
        session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        signature(np.zeros((shapes.ROWS, shapes.COLUMNS)))
    except OSError as error:
        raise ValueError(f"{path}: cannot read cnn_weights: {error.strerror}") from None
    except Exception:  # noqa: BLE001  (ONNX Runtime's errors share no base)
        raise ValueError(
            f"{path}: cnn_weights is not a file from `gaitwatch-lab train cnn`"
        ) from None

    cue = Cue(lambda samples: signature(energy(samples)), classifier="nearest")
    return f"cnn{hashlib.sha256(weights).hexdigest()[:8]}", cue
