"""The paper's LBP-CNN: eight 1-D convolutions, pooled in pairs, self-attention and a dense layer of 10."""

from __future__ import annotations

import math

import torch
from torch import nn

_WIDTH = 32
_PAIRS = 4


class LbpCnn(nn.Module):
    def __init__(self, channels: int, steps: int, min_range: float, max_range: float) -> None:
        super().__init__()
        self.middle, self.reach = math.log(max_range * min_range) / 2, math.log(max_range / min_range) / 2
        layers: list[nn.Module] = []
        for pair in range(_PAIRS):
            for inputs in (_WIDTH if pair else channels, _WIDTH):
                layers += [
                    nn.Conv1d(inputs, _WIDTH, 3, padding=1, bias=False),
                    nn.BatchNorm1d(_WIDTH),
                    nn.ReLU(),
                ]
            layers.append(nn.MaxPool1d(2))
        self.convolutions = nn.Sequential(*layers)
        tokens = steps >> _PAIRS
        self.places = nn.Parameter(0.5 * torch.randn(tokens, _WIDTH))
        self.query_key_value = nn.Linear(_WIDTH, 3 * _WIDTH)
        # Leaky, since of only ten units none can be spared to die.
        self.dense = nn.Sequential(nn.Flatten(), nn.Linear(tokens * _WIDTH, 10), nn.LeakyReLU(0.2))
        self.distance = nn.Linear(10, 1)
        self.classes = nn.Linear(10, 2)

    def forward(self, patterns: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """From batch x ... x steps: the range's logarithm, and softmax scores for wall and obstacle."""
        tokens = self.convolutions(patterns.flatten(1, -2).float()).transpose(1, 2) + self.places
        query, key, value = self.query_key_value(tokens).chunk(3, dim=-1)
        attention = torch.softmax(query @ key.transpose(1, 2) / math.sqrt(_WIDTH), dim=-1)
        features = self.dense(tokens + attention @ value)
        return self.middle + self.reach * self.distance(features)[:, 0], self.classes(features)
