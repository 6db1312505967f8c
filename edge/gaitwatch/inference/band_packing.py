"""Rewrites the mask's last layers to work on two bands of a picture at once, with the same result.

They have 8 channels, and ONNX Runtime's quick kernels take 16 at a time. Paired, they run in a
third of the time.
"""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from gaitwatch.types import Array


def paired(single: onnx.ModelProto) -> onnx.ModelProto:
    """The graph for two bands. The second's channels follow the first's, in input and output."""
    (source,) = single.graph.input
    (result,) = single.graph.output
    channels = 2 * source.type.tensor_type.shape.dim[1].dim_value
    values = {each.name: numpy_helper.to_array(each) for each in single.graph.initializer}
    nodes: list[onnx.NodeProto] = []

    def convolve(image: str, output: str, **weights: Array) -> str:
        named = {f"{output}_{role}": each.astype(np.float32) for role, each in weights.items()}
        values.update(named)
        _, inputs, _, side = weights["kernel"].shape
        groups = channels // inputs
        pads = [side // 2] * 4
        nodes.append(helper.make_node("Conv", [image, *named], [output], group=groups, pads=pads))
        return output

    sums = {node.output[0] for node in single.graph.node if node.op_type == "Add"}
    for node in single.graph.node:
        image, *others = node.input
        output = node.output[0]
        if node.op_type != "Conv":
            # Only a convolution puts a tensor in the quick kernels' layout, or fuses with a clip.
            if node.op_type == "Resize" or image in sums:
                image = convolve(image, f"{image}_copy", kernel=np.ones((channels, 1, 1, 1)))
            options = {each.name: helper.get_attribute_value(each) for each in node.attribute}
            nodes.append(helper.make_node(node.op_type, [image, *others], [output], **options))
            continue
        kernel, bias = (values[name] for name in others)
        if len(kernel) == 1:  # by channel and then summed, or it would be padded to 16 outputs
            apart = np.tile(kernel.swapaxes(0, 1), (2, 1, 1, 1))
            image = convolve(image, f"{output}_apart", kernel=apart)
            kernel = np.ones((1, channels // 2, 1, 1))
        is_depthwise = kernel.shape[1] == 1
        blocks = np.ones((2, 1)) if is_depthwise else np.eye(2)
        doubled = np.kron(blocks[..., None, None], kernel)
        convolve(image, output, kernel=doubled, bias=np.tile(bias, 2))
    used = {name for node in nodes for name in node.input}
    weights = [
        numpy_helper.from_array(value, name) for name, value in values.items() if name in used
    ]
    graph = helper.make_graph(nodes, "paired", [source], [result], weights)
    for tensor in (*graph.input, *graph.output):
        tensor.type.tensor_type.shape.dim[1].dim_value *= 2
    return helper.make_model(graph, opset_imports=single.opset_import, ir_version=single.ir_version)
