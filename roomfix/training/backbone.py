"""Pretrained timm networks, cut down to their last three stages' activations."""

from __future__ import annotations

from pathlib import Path

from torch import Tensor, nn

from roomfix.core.errors import SettingsError
from roomfix.training.stages import Stages, absorb, colour_correction, lens_for
from roomfix.training.weights import pretrained


class Backbone(Stages):
    def __init__(self, name: str, weights: Path | None, aspect: float, side: int) -> None:
        super().__init__()
        self.body = pretrained(name, weights, features_only=True, out_indices=(-3, -2, -1))
        config = self.body.pretrained_cfg
        self.lens = lens_for(aspect, side, self.body.feature_info.reduction()[-1], config)
        if hasattr(getattr(self.body, "model", None), "set_input_size"):
            self.body.model.set_input_size(img_size=(self.lens.height, self.lens.width))
        absorb(self.body, *colour_correction(self.lens, config))
        self.eval()

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.body(image))

    def last_stage(self) -> nn.Module:
        if not hasattr(self.body, "return_layers"):
            raise SettingsError("fine_tune: this backbone's last stage cannot be trained alone; use whole")
        cut = list(self.body).index(list(self.body.return_layers)[-2]) + 1
        return nn.Sequential(*list(self.body.values())[cut:])
