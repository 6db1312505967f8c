"""The graph of `population.onnx`: whitened strips, a learned embedding of each, and the view."""

import io

import numpy as np
import onnx
import scipy.linalg
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional

from gaitwatch.signatures.population import ANCHORS, EMBEDDING, WHITENED
from gaitwatch.types import Array
from gaitwatch_lab.modelling.examples import AT_FIRST_PLACE
from gaitwatch_lab.muon import Convolution

TERMS, ORIENTATIONS = 5, 8
# The whole body and the shins: rows and columns of cells, and strips.
PARTS = (16, 11, 4), (18, 6, 2)
PART_SIZES = [rows * columns * ORIENTATIONS for rows, columns, _ in PARTS]
CHANNELS, NARROW = 48, 28
DROPOUT = 0.15
HARMONICS = slice(0, 1), slice(1, 3)  # that are whitened; the next adds nothing there
SHRINKAGE = 0.3  # added to each variance, as a share of the mean variance within a person
SMALL_TENSOR = 100  # numbers, under which 16 bits save nothing


def _layer(inputs: int, outputs: int, size: int) -> nn.Module:
    return nn.Sequential(Convolution(inputs, outputs, size=size), nn.ReLU())


class _Branch(nn.Module):
    """Convolutions over one part's cells, and then a projection for each strip."""

    def __init__(self, rows: int, columns: int, strips: int) -> None:
        super().__init__()
        self.cells = rows, columns
        self.first = _layer(TERMS * ORIENTATIONS, CHANNELS, 3)
        self.second = _layer(CHANNELS, CHANNELS, 3)
        self.narrow = _layer(CHANNELS, NARROW, 1)
        width = rows * columns * NARROW // strips
        self.heads = nn.ModuleList(nn.Linear(width, EMBEDDING, bias=False) for _ in range(strips))
        self.norm = nn.BatchNorm1d(strips * EMBEDDING, affine=False)

    def forward(self, waves: Tensor) -> tuple[Tensor, Tensor]:
        """The strips' embeddings side by side, and the features that they come from."""
        cells = waves.reshape(-1, TERMS, *self.cells, ORIENTATIONS).permute(0, 2, 3, 1, 4)
        features = self.first(cells.flatten(3).permute(0, 3, 1, 2))
        features = self.narrow(features + self.second(features))
        flat = functional.dropout(features.permute(0, 2, 3, 1).flatten(1), DROPOUT, self.training)
        strips = flat.chunk(len(self.heads), 1)
        embeddings = [head(strip) for head, strip in zip(self.heads, strips, strict=True)]
        return self.norm(torch.cat(embeddings, 1).float()), features


class Embedding(nn.Module):
    """From waves to each strip's embedding, and the log odds of each of `ANCHORS`."""

    def __init__(self, sample: Tensor) -> None:
        """`sample` is some waves, to standardise by."""
        super().__init__()
        self.mean = nn.Parameter(sample.mean(0), requires_grad=False)
        deviation = (sample - self.mean).pow(2).mean((0, 2)).sqrt()
        self.gain = nn.Parameter(1 / deviation[:, None], requires_grad=False)
        self.body, self.shins = (_Branch(*part) for part in PARTS)
        _, columns, strips = PARTS[0]
        self.view = nn.Linear(strips * columns * NARROW, len(ANCHORS))

    def forward(self, waves: Tensor) -> tuple[Tensor, Tensor]:
        body, shins = torch.split((waves - self.mean) * self.gain, PART_SIZES, -1)
        of_body, features = self.body(body)
        of_shins, _ = self.shins(shins)
        rows, _, strips = PARTS[0]
        view = self.view(functional.avg_pool2d(features, (rows // strips, 1)).flatten(1))
        return torch.cat([of_body, of_shins], 1), view.float()


class Population(nn.Module):
    """All that a box runs. For each strip, its whitened waves; and then each one's embedding."""

    def __init__(self, embedding: Embedding, waves: Array) -> None:
        """`waves` are the examples', by site, person and pass."""
        super().__init__()
        self.embedding = embedding
        sizes = [
            size // strips
            for size, (*_, strips) in zip(PART_SIZES, PARTS, strict=True)
            for _ in range(strips)
        ]
        ends = np.cumsum(sizes).tolist()
        strips = [slice(end - size, end) for end, size in zip(ends, sizes, strict=True)]
        self.places = [(terms, strip) for strip in strips for terms in HARMONICS]
        self.whitenings = nn.ParameterList(
            torch.tensor(_whitening(waves[..., terms, strip])) for terms, strip in self.places
        )

    def forward(self, waves: Tensor) -> tuple[Tensor, Tensor]:
        centred = waves - self.embedding.mean
        whitened = [
            (centred[:, terms, strip] @ whitening).flatten(1)
            for (terms, strip), whitening in zip(self.places, self.whitenings, strict=True)
        ]
        embeddings, view = self.embedding(waves)
        return torch.cat([*whitened, embeddings], 1), view.softmax(1)

    def as_onnx(self) -> bytes:
        """With its weights in 16 bits."""
        torch.onnx.export(
            self.eval(),
            (self.embedding.mean[None],),
            file := io.BytesIO(),  # type: ignore[arg-type]
            input_names=["waves"],
            output_names=["vector", "view"],
            opset_version=17,
            dynamo=False,
        )
        model = onnx.load_from_string(file.getvalue())
        for tensor in model.graph.initializer:
            name, values = tensor.name, numpy_helper.to_array(tensor)
            if values.dtype == np.float32 and values.size > SMALL_TENSOR:
                tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.16"))
                cast = helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
                model.graph.node.insert(0, cast)
        return bytes(model.SerializeToString())


def _whitening(waves: Array) -> Array:
    """The directions in which people at one site differ most, for all else that varies."""
    waves = waves.astype(np.float32)
    people = waves[:, :, :AT_FIRST_PLACE].mean(2)
    sites = people.mean(1)
    within = _scatter(waves - waves.mean(2, keepdims=True))
    between = _scatter(people - sites[:, None])
    total = within + between + _scatter(sites - sites.mean(0))
    total += SHRINKAGE * np.trace(within) / len(within) * np.eye(len(within))
    _, directions = scipy.linalg.eigh(between, total)
    return np.asarray(directions[:, -WHITENED:], np.float32)


def _scatter(deviations: Array) -> Array:
    rows = deviations.reshape(-1, deviations.shape[-1])
    return np.asarray(rows.T @ rows / len(rows))
