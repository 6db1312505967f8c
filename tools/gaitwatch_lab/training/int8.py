"""Turn the trained segmenter into 8-bit integers."""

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
    """The model in 8 bits, with ranges that suit these examples."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "small.onnx")
        path.write_bytes(weights)
        # This folds the norms into the kernels.
        quantization.quant_pre_process(path, path, skip_symbolic_shape=True)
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
    domains = {node.domain for node in model.graph.node}
    used = [each for each in model.opset_import if each.domain in domains]
    del model.opset_import[:]
    model.opset_import.extend(used)
    return bytes(model.SerializeToString())
