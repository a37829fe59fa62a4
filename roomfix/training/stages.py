"""The base of every room network, and its ONNX export: a picture in, two or three stages' activations out."""

from __future__ import annotations

import io
import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from roomfix.vision.encoder import InputTransform

_WIDEST = 3.0


class Stages(nn.Module):
    transform: InputTransform
    has_last_stage = True

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        """Early, middle and perhaps last, each pictures x channels x height x width."""
        raise NotImplementedError

    def blank(self) -> Tensor:
        return torch.zeros(1, 3, self.transform.height, self.transform.width)

    def to_onnx(self) -> bytes:
        return to_onnx(self, self.blank(), "image", ["early", "middle", "last"][: 2 + self.has_last_stage])


def transform_for(aspect: float, side: int, stride: int, config: Mapping[str, Any]) -> InputTransform:
    """For pictures `aspect` times as wide as high, with about the area of a square of `side` pixels.

    `config` has the mean and std of each colour that the network expects, as timm gives them.
    """
    aspect = min(max(aspect, 1 / _WIDEST), _WIDEST)
    height = stride * max(2, round(side / math.sqrt(aspect) / stride))
    width = stride * max(2, round(side * math.sqrt(aspect) / stride))
    means, spreads = _levels(config)
    return InputTransform(width, height, round(means.mean().item()), spreads.mean().item())


def colour_correction(transform: InputTransform, config: Mapping[str, Any]) -> tuple[Tensor, Tensor]:
    """Each colour's gain and offset, from the transform's input to what the network expects."""
    means, spreads = _levels(config)
    return transform.spread / spreads, (transform.mean - means) / spreads


def absorb(network: nn.Module, gains: Tensor, offsets: Tensor) -> None:
    """Makes the first layer scale and shift each colour by itself."""
    first = next(layer for layer in network.modules() if isinstance(layer, nn.Conv2d))
    shift = first.weight.data.sum(dim=(2, 3)) @ offsets
    first.bias = nn.Parameter(shift if first.bias is None else shift + first.bias.data)
    first.weight.data *= gains[:, None, None]


def _levels(config: Mapping[str, Any]) -> tuple[Tensor, Tensor]:
    return 255 * torch.tensor(config["mean"]), 255 * torch.tensor(config["std"])


def to_onnx(
    module: torch.nn.Module, example: torch.Tensor, input_name: str, output_names: Sequence[str]
) -> bytes:
    """A model for inputs of `example`'s shape and type."""
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module.eval(),
            (example,),
            file,  # type: ignore[arg-type]
            input_names=[input_name],
            output_names=output_names,
            opset_version=17,
            dynamo=False,
        )
    return file.getvalue()


def resized(model: bytes, height: int, width: int) -> bytes:
    """The same fully convolutional network, for pictures of another size."""
    network = onnx.load_from_string(model)
    _, _, rows, columns = network.graph.input[0].type.tensor_type.shape.dim
    rows.dim_value, columns.dim_value = height, width
    del network.graph.value_info[:]
    for output in network.graph.output:
        output.type.tensor_type.ClearField("shape")
    return bytes(network.SerializeToString())
