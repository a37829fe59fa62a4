"""What every room network is to the rest of roomfix: a picture in, two or three stages' activations out."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from roomfix.training.export import to_onnx
from roomfix.vision.encoder import Lens

_WIDEST = 3.0


class Stages(nn.Module):
    lens: Lens
    has_last_stage = True

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        """Early, middle and perhaps last, each pictures x channels x height x width."""
        raise NotImplementedError

    def blank(self) -> Tensor:
        return torch.zeros(1, 3, self.lens.height, self.lens.width)

    def to_onnx(self) -> bytes:
        return to_onnx(self, self.blank(), "image", ["early", "middle", "last"][: 2 + self.has_last_stage])


def lens_for(aspect: float, side: int, stride: int, config: Mapping[str, Any]) -> Lens:
    """For pictures `aspect` times as wide as high, with about the area of a square of `side` pixels.

    `config` has the mean and std of each colour that the network expects, as timm gives them.
    """
    aspect = min(max(aspect, 1 / _WIDEST), _WIDEST)
    height = stride * max(2, round(side / math.sqrt(aspect) / stride))
    width = stride * max(2, round(side * math.sqrt(aspect) / stride))
    means, spreads = _levels(config)
    return Lens(width, height, round(means.mean().item()), spreads.mean().item())


def colour_correction(lens: Lens, config: Mapping[str, Any]) -> tuple[Tensor, Tensor]:
    """Each colour's gain and offset, from the lens's input to what the network expects."""
    means, spreads = _levels(config)
    return lens.spread / spreads, (lens.mean - means) / spreads


def absorb(network: nn.Module, gains: Tensor, offsets: Tensor) -> None:
    """Makes the first layer scale and shift each colour by itself."""
    first = next(layer for layer in network.modules() if isinstance(layer, nn.Conv2d))
    shift = first.weight.data.sum(dim=(2, 3)) @ offsets
    first.bias = nn.Parameter(shift if first.bias is None else shift + first.bias.data)
    first.weight.data *= gains[:, None, None]


def _levels(config: Mapping[str, Any]) -> tuple[Tensor, Tensor]:
    return 255 * torch.tensor(config["mean"]), 255 * torch.tensor(config["std"])
