"""Turn the trained small model into 8-bit integers."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from onnxruntime import quantization

from gaitwatch.types import Array
from gaitwatch_lab.training.crops import Example

EXAMPLES = 400  # that set each tensor's range


class _Reader(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, examples: Iterable[Example]) -> None:
        self._inputs = (
            {"pair": each.pair.transpose(2, 0, 1)[None] / np.float32(255)} for each in examples
        )

    def get_next(self) -> dict[str, Array] | None:
        return next(self._inputs, None)


def quantised(weights: bytes, examples: Iterable[Example]) -> bytes:
    with TemporaryDirectory() as folder:
        (path := Path(folder, "small.onnx")).write_bytes(weights)
        quantization.quant_pre_process(
            path, path, skip_symbolic_shape=True
        )  # folds the norms into the kernels
        quantization.quantize_static(
            path,
            path,
            _Reader(examples),
            quantization.QuantFormat.QOperator,
            op_types_to_quantize=["Conv", "Add", "Relu", "Resize"],
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,  # or sums overflow on some x86 processors
        )
        model = onnx.load(path)
    # It lists every operator set that this ONNX Runtime knows, which an older one would refuse.
    used = [
        each
        for each in model.opset_import
        if any(node.domain == each.domain for node in model.graph.node)
    ]
    del model.opset_import[:]
    model.opset_import.extend(used)
    return bytes(model.SerializeToString())
