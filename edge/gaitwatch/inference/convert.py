"""Converts BlazePose from TFLite to ONNX. It covers the nine operators that the model uses."""

import pickle
import sys
from typing import Any

import numpy as np
import onnx
import tflite
from onnx import helper, numpy_helper
from onnx.utils import Extractor

from gaitwatch.inference.band_packing import paired
from gaitwatch.inference.model_cache import MANIFEST
from gaitwatch.types import Array

CHANNELS_FIRST = [0, 3, 1, 2]
DEPTHWISE_ORDER = [3, 0, 1, 2]
OPSET = 13
IR_VERSION = 8
# The model's own numbers for types.JOINTS.
LANDMARKS = [0, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32]
DTYPES = {
    tflite.TensorType.FLOAT32: np.float32,
    tflite.TensorType.FLOAT16: np.float16,
    tflite.TensorType.INT32: np.int32,
}


class _Converter:
    """TFLite is channels-last. The result is channels-first, in its input and outputs too."""

    def __init__(self, original: bytes) -> None:
        self.model = tflite.Model.GetRootAs(original)
        self.graph = self.model.Subgraphs(0)
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        self.names = {self.graph.Inputs(0): "image"}
        self.dequantised: dict[int, Array] = {}
        self.pads: dict[int, list[int]] = {}

    def shape(self, tensor: int) -> list[int]:
        shape = self.graph.Tensors(tensor).ShapeAsNumpy()
        return [int(size) for size in (shape[CHANNELS_FIRST] if len(shape) == 4 else shape)]

    def output_name(self, tensor: int) -> str | None:
        return MANIFEST.outputs.get(self.graph.Tensors(tensor).Name().decode())

    def value(self, index: int) -> Array:
        if index in self.dequantised:
            return self.dequantised[index]
        tensor = self.graph.Tensors(index)
        raw: Array = self.model.Buffers(tensor.Buffer()).DataAsNumpy()
        return raw.view(DTYPES[tensor.Type()]).reshape(tensor.ShapeAsNumpy())

    def constant(self, value: Array) -> str:
        self.weights.append(numpy_helper.from_array(value, f"w{len(self.weights)}"))
        return str(self.weights[-1].name)

    def node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def activated(self, name: str, options: Any) -> str:
        activation = options.FusedActivationFunction()
        if activation == tflite.ActivationFunctionType.RELU6:
            limits = [self.constant(np.array(limit, np.float32)) for limit in (0, 6)]
            return self.node("Clip", name, *limits)
        if activation == tflite.ActivationFunctionType.RELU:
            return self.node("Relu", name)
        return name

    def convolution(self, operator: Any, *, is_depthwise: bool) -> str:
        image, kernel_index, bias_index = operator.InputsAsNumpy()
        kernel = self.value(kernel_index)
        if is_depthwise:
            options = _options(operator, tflite.DepthwiseConv2DOptions)
            kernel = kernel.transpose(DEPTHWISE_ORDER)
        else:
            options = _options(operator, tflite.Conv2DOptions)
            kernel = kernel.transpose(CHANNELS_FIRST)
        kept = LANDMARKS if self.output_name(operator.Outputs(0)) == "heatmaps" else slice(None)
        weights = self.constant(kernel[kept]), self.constant(self.value(bias_index)[kept])
        groups = len(kernel) if is_depthwise else 1
        window = _window(options, self.pads.get(image))
        name = self.node("Conv", self.names[image], *weights, group=groups, **window)
        return self.activated(name, options)

    def operator(self, kind: str, operator: Any) -> str:
        inputs = operator.InputsAsNumpy()
        output = operator.Outputs(0)
        source = self.names[inputs[0]]
        if kind in ("CONV_2D", "DEPTHWISE_CONV_2D"):
            return self.convolution(operator, is_depthwise=kind != "CONV_2D")
        if kind == "MAX_POOL_2D":
            options = _options(operator, tflite.Pool2DOptions)
            size = [options.FilterHeight(), options.FilterWidth()]
            name = self.node("MaxPool", source, kernel_shape=size, **_window(options))
            return self.activated(name, options)
        if kind == "ADD":
            name = self.node("Add", source, self.names[inputs[1]])
            return self.activated(name, _options(operator, tflite.AddOptions))
        if kind == "PAD":  # each feeds one convolution, which pads for free
            self.pads[output] = self.value(inputs[1])[1:3].T.ravel().tolist()
            return source
        if kind == "LOGISTIC":
            return self.node("Sigmoid", source)
        if kind == "RESIZE_BILINEAR":
            centred = _options(operator, tflite.ResizeBilinearOptions).HalfPixelCenters()
            grid = "half_pixel" if centred else "asymmetric"
            scales = np.divide(self.shape(output), self.shape(inputs[0]), dtype=np.float32)
            factors = self.constant(scales)
            return self.node(
                "Resize", source, "", factors, mode="linear", coordinate_transformation_mode=grid
            )
        if kind == "RESHAPE":  # only ever of one pixel, so the order of the axes does not matter
            shape = self.constant(np.array(self.shape(output), np.int64))
            return self.node("Reshape", source, shape)
        raise NotImplementedError(kind)

    def convert(self) -> onnx.ModelProto:
        for operator in map(self.graph.Operators, range(self.graph.OperatorsLength())):
            code = self.model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode()
            kind = tflite.opcode2name(code)
            output = operator.Outputs(0)
            if kind == "DEQUANTIZE":
                self.dequantised[output] = self.value(operator.Inputs(0)).astype(np.float32)
            else:
                self.names[output] = self.operator(kind, operator)
        results = []
        for tensor in self.graph.OutputsAsNumpy():
            if name := self.output_name(tensor):
                self.nodes.append(helper.make_node("Identity", [self.names[tensor]], [name]))
                results.append(_floats(name, [None] * len(self.shape(tensor))))
        image = _floats("image", self.shape(self.graph.Inputs(0)))
        graph = helper.make_graph(self.nodes, "pose", [image], results, self.weights)
        opsets = [helper.make_opsetid("", OPSET)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)


def _floats(name: str, shape: list[Any]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)


def _options(operator: Any, kind: Any) -> Any:
    options = kind()
    table = operator.BuiltinOptions()
    options.Init(table.Bytes, table.Pos)
    return options


def _window(options: Any, pads: list[int] | None = None) -> dict[str, Any]:
    strides = [options.StrideH(), options.StrideW()]
    if options.Padding() == tflite.Padding.SAME:
        return {"strides": strides, "auto_pad": "SAME_UPPER"}
    return {"strides": strides, "pads": pads or [0] * 4}


def _feeder(model: onnx.ModelProto, name: str, kind: str) -> str:
    """The input of the last operator of a kind on the way to that tensor."""
    node = next(each for each in model.graph.node if name in each.output)
    return str(node.input[0]) if node.op_type == kind else _feeder(model, node.input[0], kind)


def convert(original: bytes) -> dict[str, bytes]:
    """The model in three parts, so that an observation runs only what it needs.

    All but `presence` take any size and batch.
    """
    full = onnx.shape_inference.infer_shapes(_Converter(original).convert())
    half_size = _feeder(full, "mask", "Resize")
    shared = _ancestors(full, "heatmaps") & _ancestors(full, "presence")
    deepest = next(node.output[0] for node in reversed(full.graph.node) if node.output[0] in shared)
    ends = {
        "trunk": ("image", [half_size, "heatmaps", deepest]),
        "mask": (half_size, ["mask"]),
        "presence": (deepest, ["presence"]),
    }
    parts = {
        part: Extractor(full).extract_model([start], outputs)
        for part, (start, outputs) in ends.items()
    }
    for graph in (parts["trunk"].graph, parts["mask"].graph):
        del graph.value_info[:]
        for tensor in (*graph.input, *graph.output):
            for axis in (0, 2, 3):
                tensor.type.tensor_type.shape.dim[axis].dim_param = f"{tensor.name}_{axis}"
    parts["mask"] = paired(parts["mask"])
    return {part: each.SerializeToString() for part, each in parts.items()}


def _ancestors(model: onnx.ModelProto, name: str) -> set[str]:
    found = {name}
    for node in reversed(model.graph.node):
        if node.output[0] in found:
            found.update(node.input)
    return found


if __name__ == "__main__":
    pickle.dump(convert(sys.stdin.buffer.read()), sys.stdout.buffer)
