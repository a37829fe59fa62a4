"""Pretrained timm networks, cut down to their last three stages' activations."""

from __future__ import annotations

import io
import logging
import math
import warnings
from pathlib import Path
from typing import Any

import timm
import torch
from torch import nn

from roomfix.core.errors import SettingsError
from roomfix.vision.encoder import Lens

_WIDEST = 3.0

# timm warns of the classifier's weights, which are left out on purpose.
logging.getLogger("timm").setLevel(logging.ERROR)


class Backbone(nn.Module):
    def __init__(self, name: str, weights: Path | None, aspect: float, side: int) -> None:
        """For pictures `aspect` times as wide as high, with about the area of a square of `side` pixels."""
        super().__init__()
        self.body = _pretrained(name, weights)
        aspect = min(max(aspect, 1 / _WIDEST), _WIDEST)
        stride = self.body.feature_info.reduction()[-1]
        height = stride * max(2, round(side / math.sqrt(aspect) / stride))
        width = stride * max(2, round(side * math.sqrt(aspect) / stride))
        if hasattr(getattr(self.body, "model", None), "set_input_size"):
            self.body.model.set_input_size(img_size=(height, width))
        means, spreads = (255 * torch.tensor(self.body.pretrained_cfg[key]) for key in ("mean", "std"))
        self.lens = Lens(width, height, round(means.mean().item()), spreads.mean().item())
        self._absorb(self.lens.spread / spreads, (self.lens.mean - means) / spreads)
        self.eval()

    def _absorb(self, gains: torch.Tensor, offsets: torch.Tensor) -> None:
        """Makes the first layer scale and shift each colour by itself."""
        first = next(layer for layer in self.body.modules() if isinstance(layer, nn.Conv2d))
        shift = first.weight.data.sum(dim=(2, 3)) @ offsets
        first.bias = nn.Parameter(shift if first.bias is None else shift + first.bias.data)
        first.weight.data *= gains[:, None, None]

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(self.body(image))

    def split(self) -> tuple[nn.Module, nn.Module]:
        """All but the last stage, and the last."""
        if not hasattr(self.body, "return_layers"):
            raise SettingsError("fine_tune: this backbone's last stage cannot be trained alone; use whole")
        cut = list(self.body).index(list(self.body.return_layers)[-2]) + 1
        layers = list(self.body.values())
        return nn.Sequential(*layers[:cut]), nn.Sequential(*layers[cut:])

    def to_onnx(self) -> bytes:
        file = io.BytesIO()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            torch.onnx.export(
                self,
                (torch.zeros(1, 3, self.lens.height, self.lens.width),),
                file,  # type: ignore[arg-type]
                input_names=["image"],
                output_names=["early", "middle", "last"],
                opset_version=17,
                dynamo=False,
            )
        return file.getvalue()


def _pretrained(name: str, weights: Path | None) -> Any:
    if not timm.is_model(name):
        raise SettingsError(f"backbone: timm has no model called {name!r}")
    if weights and not weights.is_file():
        raise SettingsError(f"backbone_file: {weights} does not exist")
    overlay = {"file": str(weights)} if weights else None
    try:
        return timm.create_model(
            name,
            pretrained=True,
            pretrained_cfg_overlay=overlay,
            features_only=True,
            out_indices=(-3, -2, -1),
        )
    except Exception as error:  # The hub, safetensors and torch each raise kinds of their own.
        cause = next(iter(str(error).splitlines()), type(error).__name__)
        remedy = f"from {weights}" if weights else "(offline, give their file with --backbone-file)"
        raise SettingsError(f"the weights of {name} could not be loaded {remedy}: {cause}") from error
