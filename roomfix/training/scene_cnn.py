"""The scene CNN of "Application of Deep Convolutional Neural Networks and Smartphone Sensors for Indoor
Localization": eight convolutions, six poolings, four dropouts and two dense layers, trained from scratch.

The text gives no widths, so these are ours. So are the batch norms, without which it hardly learns from
a few hundred pictures, and the outlier exposure, without which it cannot tell another building.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn

from roomfix.training.loop import Group, Trainer, TrainingResult
from roomfix.training.pictures import Pictures
from roomfix.training.stages import Stages, transform_for

EPOCHS = 150
_RATE = 2e-3
_DENSE = 256
_LEVELS = {"mean": [0.45] * 3, "std": [0.25] * 3}


class SceneCnn(Stages):
    def __init__(self, aspect: float, side: int) -> None:
        super().__init__()
        self.transform = transform_for(aspect, side, 16, _LEVELS)
        # As in the paper, only the convolutions from the fourth on have a ReLU.
        self.early = nn.Sequential(
            *(*_convolution(3, 16, size=5, stride=2), _pooling()),
            *(*_convolution(16, 32), _pooling()),
            *(*_convolution(32, 64), _pooling()),
            *(*_convolution(64, 128), nn.ReLU()),
        )
        self.middle = nn.Sequential(
            *(*_convolution(128, 128), nn.ReLU(), _pooling(), nn.Dropout(0.1)),
            *(*_convolution(128, 192), nn.ReLU()),
        )
        self.last = nn.Sequential(
            *(*_convolution(192, 192), nn.ReLU(), _pooling(), nn.Dropout(0.1)),
            *(*_convolution(192, 256), nn.ReLU(), _pooling(), nn.Dropout(0.3)),
        )
        with torch.no_grad():
            inputs = self.eval().last(self.middle(self.early(self.blank()))).numel()
        self.dense = nn.Sequential(nn.Flatten(), nn.Linear(inputs, _DENSE), nn.BatchNorm1d(_DENSE), nn.ReLU())

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        early = self.early(image)
        middle = self.middle(early)
        return early, middle, self.dense(self.last(middle))[..., None, None]


class _Classifier(nn.Module):
    def __init__(self, network: SceneCnn, room_count: int) -> None:
        super().__init__()
        self.network = network
        self.head = nn.Sequential(nn.Flatten(), nn.Dropout(0.5), nn.Linear(_DENSE, room_count))

    def forward(self, image: Tensor) -> Tensor:
        logits: Tensor = self.head(self.network(image)[-1])
        return logits


def train_scene_cnn(network: SceneCnn, pictures: Pictures, trainer: Trainer) -> TrainingResult:
    model = _Classifier(network, pictures.room_count + 1).train()
    return trainer.fit(
        model, [Group(model.parameters(), _RATE)], *pictures.examples(outliers=True), "Training the CNN"
    )


def _convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> list[nn.Module]:
    return [nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs)]


def _pooling() -> nn.Module:
    return nn.MaxPool2d(2, ceil_mode=True)
