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
        self._inputs = ({"pair": each.pair[None]} for each in examples)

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
    _take_bytes(model.graph)
    # It lists every operator set that this ONNX Runtime knows, which an older one would refuse.
    domains = {node.domain for node in model.graph.node}
    used = [each for each in model.opset_import if each.domain in domains]
    del model.opset_import[:]
    model.opset_import.extend(used)
    return bytes(model.SerializeToString())


def _take_bytes(graph: onnx.GraphProto) -> None:
    """The input's bytes are turned into floats and straight back, which is cut out."""
    steps = [node for node in graph.node if node.op_type != "Constant"][:4]
    kinds = [node.op_type for node in steps]
    assert kinds == ["Transpose", "Cast", "Div", "QuantizeLinear"], kinds
    (scale,) = (each for each in graph.initializer if each.name == steps[-1].input[1])
    assert np.isclose(onnx.numpy_helper.to_array(scale), 1 / 255)
    steps[0].output[0] = steps[-1].output[0]
    for node in steps[1:]:
        graph.node.remove(node)
