"""How a dual ViT learns."""

from __future__ import annotations

from collections.abc import Sequence

from torch import nn

from roomfix.training.loop import Group, Outcome, Trainer
from roomfix.training.pictures import Pictures
from roomfix.training.vit.network import DualVit, VitClassifier

EPOCHS = 8
EPOCHS_FROM_SCRATCH = 30
_RATE = 5e-4
"""An eighth of the paper's, which has 21,000 classes of ImageNet to learn from."""
_RATE_FROM_SCRATCH, _PRETRAINED_RATE = 1e-4, 1e-5


def train_vit(
    network: DualVit, started: Sequence[nn.Module], pictures: Pictures, trainer: Trainer
) -> Outcome:
    """`started` are the pretrained modules. Of such a large branch, only the last stage learns."""
    model = VitClassifier(network, pictures.room_count, centred=not started).train()
    pretrained = {weight for module in started for weight in module.parameters()}
    late = {*network.large.stages[-1].parameters(), *network.large.norm.parameters()}
    frozen = pretrained.intersection(network.large.parameters()) - late
    new_rate = _RATE if started else _RATE_FROM_SCRATCH
    groups = [
        Group([weight for weight in model.parameters() if weight not in pretrained], new_rate),
        Group([weight for weight in model.parameters() if weight in pretrained - frozen], _PRETRAINED_RATE),
    ]
    return trainer.fit(model, groups, *pictures.examples(mixed=True), "Training the ViT")
