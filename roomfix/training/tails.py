"""Trains one heading-driven tail, on the trunk's stored activations."""

from __future__ import annotations

import copy
import dataclasses

import numpy as np
import torch
from torch import nn

from roomfix.core.arrays import Floats, Ints
from roomfix.training.finetune import Classifier
from roomfix.training.loop import Batch, Examples, Trainer
from roomfix.training.pictures import PLAIN_SHARE
from roomfix.training.stages import to_onnx

EPOCHS = 50
_RATE = 3e-3
_HELD_COPIES = 3
_BRIEF = 0.3
"""Of the epochs and of the rates, where a tail that has learned goes on."""


class Tail:
    def __init__(self, pretrained: nn.Module, cuts: Floats, rooms: Ints, room_count: int) -> None:
        """`cuts` is views x copies x the trunk's last activations. Copy 0 is the picture itself."""
        self._cuts, self._rooms = cuts, rooms
        self._example = torch.zeros(1, *cuts.shape[2:])
        self._model = Classifier(copy.deepcopy(pretrained), self._example, room_count)

    def learn(self, learned: Ints, held: Ints, trainer: Trainer, label: str) -> Tail:
        groups = self._model.groups(self._model.body, _RATE)
        trainer.fit(self._model.train(), groups, self._drawn(learned), self._fixed(held), label)
        return self

    def adapted(self, views: Ints, trainer: Trainer, label: str) -> Tail:
        """A copy that has gone on briefly, with these views."""
        tail = copy.copy(self)
        tail._model = model = copy.deepcopy(self._model).train()
        brief = dataclasses.replace(trainer, epochs=max(1, round(_BRIEF * trainer.epochs)))
        brief.fit(
            model, model.groups(model.body, _RATE, _BRIEF), self._drawn(views), self._fixed(views[:0]), label
        )
        return tail

    def to_onnx(self) -> bytes:
        return to_onnx(nn.Sequential(self._model, nn.Softmax(dim=1)), self._example, "cut", ["rooms"])

    def _drawn(self, views: Ints) -> Examples:
        """Another copy of each view in each epoch."""

        def batch(chosen: list[int]) -> Batch:
            copies = torch.randint(self._cuts.shape[1], (len(chosen),))
            return self._batch(views[chosen], (copies * (torch.rand(len(chosen)) > PLAIN_SHARE)).numpy())

        return Examples(len(views), batch)

    def _fixed(self, views: Ints) -> Examples:
        copies = min(_HELD_COPIES, self._cuts.shape[1])
        return Examples(
            copies * len(views),
            lambda chosen: self._batch(views[np.array(chosen) // copies], np.array(chosen) % copies),
        )

    def _batch(self, views: Ints, copies: Ints) -> Batch:
        return torch.from_numpy(self._cuts[views, copies]).float(), torch.from_numpy(self._rooms[views])
