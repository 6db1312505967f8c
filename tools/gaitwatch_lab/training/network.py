"""Train the small network that turns an energy image into a signature, and save it as ONNX."""

from collections.abc import Callable, Sequence

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch.nn import functional

from gaitwatch.signatures.shapes import COLUMNS, ROWS
from gaitwatch.types import Array

LAYERS = [(1, 16, 2), (16, 24, 2), (24, 32, 1), (32, 16, 1)]  # channels in and out, and stride
OUTPUTS, BATCH = 48, 64
SHARPNESS, MARGIN = 16, 0.15  # of the loss, in cosines
PIXEL_NOISE = 0.03
FRESH_RATE, FURTHER_RATE = 2e-3, 3e-4  # the peak learning rate


def _network() -> torch.nn.Sequential:
    layers: list[torch.nn.Module] = []
    for before, after, stride in LAYERS:
        layers += [torch.nn.Conv2d(before, after, 3, stride, 1), torch.nn.ReLU()]
    flat = LAYERS[-1][1] * (ROWS // 4) * (COLUMNS // 4)
    return torch.nn.Sequential(
        *layers, torch.nn.Flatten(), torch.nn.Dropout(0.2), torch.nn.Linear(flat, OUTPUTS)
    )


def trained(
    people: Sequence[Array], steps: int, start: bytes | None, on_step: Callable[[int], None]
) -> bytes:
    """Learns to tell people apart by the angle between their signatures, and gives the weights.

    Each of `people` is one person's images. `start` is an earlier result to carry on from.
    """
    torch.manual_seed(0)
    torch.set_num_threads(1)
    images = torch.tensor(np.concatenate(people), dtype=torch.float32)[:, None]
    owners = torch.tensor(np.repeat(range(len(people)), [len(each) for each in people]))
    network = _network()
    if start:
        saved = onnx.load_from_string(start).graph.initializer
        network.load_state_dict(
            {each.name: torch.tensor(numpy_helper.to_array(each)).float() for each in saved}
        )
    else:
        for layer in network:
            if isinstance(layer, torch.nn.Conv2d):
                torch.nn.init.kaiming_normal_(layer.weight)
    with torch.no_grad():
        signatures = [network(images[owners == person]).mean(0) for person in range(len(people))]
        mean = torch.stack(signatures).mean(0)
        network.get_parameter(f"{len(network) - 1}.bias").sub_(mean)
    centres = torch.nn.Parameter(functional.normalize(torch.stack(signatures) - mean))
    optimiser = torch.optim.AdamW([*network.parameters(), centres], weight_decay=0.02)
    rate = FURTHER_RATE if start else FRESH_RATE
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps)
    for step in range(1, steps + 1):
        batch = torch.randint(len(images), (BATCH,))
        noisy = images[batch] + PIXEL_NOISE * torch.randn(BATCH, 1, ROWS, COLUMNS)
        cosines = functional.normalize(network(noisy)) @ functional.normalize(centres).T
        margins = MARGIN * functional.one_hot(owners[batch], len(people))
        loss = functional.cross_entropy(SHARPNESS * (cosines - margins), owners[batch])
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        schedule.step()
        on_step(step)
    return _as_onnx(network)


def _as_onnx(network: torch.nn.Sequential) -> bytes:
    """The weights are 16-bit, under torch's names, so that training can carry on from the file."""
    weights = {
        name: value.numpy().astype(np.float16) for name, value in network.state_dict().items()
    }
    nodes = [
        helper.make_node("Cast", [name], [f"{name}32"], to=onnx.TensorProto.FLOAT)
        for name in weights
    ]
    latest = "image"
    for number, (*_, stride) in enumerate(LAYERS):
        inputs = [latest, f"{2 * number}.weight32", f"{2 * number}.bias32"]
        nodes.append(
            helper.make_node("Conv", inputs, [f"sum{number}"], strides=[stride] * 2, pads=[1] * 4)
        )
        latest = f"layer{number}"
        nodes.append(helper.make_node("Relu", [f"sum{number}"], [latest]))
    last = len(network) - 1
    nodes.append(helper.make_node("Flatten", [latest], ["flat"]))
    inputs = ["flat", f"{last}.weight32", f"{last}.bias32"]
    nodes.append(helper.make_node("Gemm", inputs, ["signature"], transB=1))
    graph = helper.make_graph(
        nodes,
        "energy-cnn",
        [helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [1, 1, ROWS, COLUMNS])],
        [helper.make_tensor_value_info("signature", onnx.TensorProto.FLOAT, [1, OUTPUTS])],
        [numpy_helper.from_array(value, name) for name, value in weights.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return bytes(model.SerializeToString())
