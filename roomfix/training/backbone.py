"""Pretrained timm networks, cut down to the activations of their last stages."""

from __future__ import annotations

from pathlib import Path

import timm
from torch import Tensor, nn

from roomfix.core.errors import SettingsError
from roomfix.training.stages import Stages, absorb, colour_correction, transform_for
from roomfix.training.weights import pretrained
from roomfix.vision.encoder import InputTransform


def is_resnet(name: str) -> bool:
    """Such a network takes pictures of any size, and its last stage holds most of its weights."""
    return bool(timm.is_model(name) and timm.models.is_model_in_modules(name, ("resnet",)))


class Backbone(Stages):
    def __init__(
        self, name: str, weights: Path | None, aspect: float, side: int, last_stage: bool = True
    ) -> None:
        super().__init__()
        self.has_last_stage, self._aspect = last_stage, aspect
        stages = (-3, -2, -1) if last_stage else (-3, -2)
        self.body = pretrained(name, weights, features_only=True, out_indices=stages)
        config = self.body.pretrained_cfg
        self.transform = self.transform_of_side(side)
        if hasattr(getattr(self.body, "model", None), "set_input_size"):
            self.body.model.set_input_size(img_size=(self.transform.height, self.transform.width))
        absorb(self.body, *colour_correction(self.transform, config))
        self.eval()

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.body(image))

    def transform_of_side(self, side: int) -> InputTransform:
        return transform_for(
            self._aspect, side, self.body.feature_info.reduction()[-1], self.body.pretrained_cfg
        )

    def last_stage(self) -> nn.Module:
        if not hasattr(self.body, "return_layers"):
            raise SettingsError("fine_tune: this backbone's last stage cannot be trained alone; use whole")
        cut = list(self.body).index(list(self.body.return_layers)[-2]) + 1
        return nn.Sequential(*list(self.body.values())[cut:])
