"""Transfer learning: a linear classifier on pretrained layers, and the fine-tuning of a backbone."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from roomfix.training.backbone import Backbone
from roomfix.training.loop import Group, Trainer, TrainingResult
from roomfix.training.pictures import Pictures

_LOGIT_SCALE = 16.0
_HEAD_RATE = 5e-3


class Classifier(nn.Module):
    """Each room's logit, from the average of `body`'s last activations. It starts in evaluation mode."""

    def __init__(self, body: nn.Module, example: Tensor, room_count: int) -> None:
        super().__init__()
        self.body = body
        self.eval()
        with torch.no_grad():
            channels = self._last(example).shape[1]
        # A head of zeros sends no random gradients into the pretrained layers.
        self.slopes = nn.Parameter(torch.zeros(channels, room_count))

    def forward(self, inputs: Tensor) -> Tensor:
        return _LOGIT_SCALE * nn.functional.normalize(self._last(inputs).mean(dim=(2, 3))) @ self.slopes

    def groups(self, learner: nn.Module, rate: float, share: float = 1.0) -> list[Group]:
        """`learner` is the part of the body that learns."""
        return [Group(learner.parameters(), share * rate), Group([self.slopes], share * _HEAD_RATE)]

    def _last(self, inputs: Tensor) -> Tensor:
        answer = self.body(inputs)
        last: Tensor = answer[-1] if isinstance(answer, tuple) else answer
        return last


EPOCHS = 10
_RATE = 2e-4


def fine_tune(backbone: Backbone, pictures: Pictures, whole: bool, trainer: Trainer) -> TrainingResult:
    """Unless `whole`, only the last stage learns.

    Batch norms keep their statistics: a few hundred pictures of one building would spoil them.
    """
    model = Classifier(backbone, backbone.blank(), pictures.room_count)
    groups = model.groups(backbone if whole else backbone.last_stage(), _RATE)
    return trainer.fit(model, groups, *pictures.examples(), "Fine-tuning")
