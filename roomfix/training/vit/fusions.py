"""The four ways in which the two branches exchange what they see."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import torch
from timm.layers import Attention, LayerScale
from timm.models.crossvit import CrossAttentionBlock
from torch import Tensor, nn

Norm = partial(nn.LayerNorm, eps=1e-6)
Tokens = list[Tensor]
"""For the small branch and the large, pictures x tokens x width. The class token is the first."""


class Shape(NamedTuple):
    """Of one branch's tokens."""

    width: int
    heads: int
    grid: tuple[int, int]


class TokenFusion(nn.Module):
    """Projects each branch's tokens to where they meet the other's, mixes them, and projects them back."""

    def __init__(self, shapes: Sequence[Shape], meeting_widths: Sequence[int]) -> None:
        super().__init__()
        pairs = [(shape.width, width) for shape, width in zip(shapes, meeting_widths, strict=True)]
        self.there = nn.ModuleList(_projection(own, met) for own, met in pairs)
        self.back = nn.ModuleList(_projection(met, own) for own, met in pairs)
        self.gates = nn.ModuleList()
        self._shapes = shapes

    def gate(self) -> None:
        """Makes it add to the tokens, at first nothing: replacing them would ruin a pretrained branch."""
        self.gates.extend(LayerScale(shape.width, 0.0) for shape in self._shapes)

    def mix(self, tokens: Tokens) -> Tokens:
        """For each branch, its leading tokens or all, at the meeting width."""
        raise NotImplementedError

    def forward(self, tokens: Tokens) -> Tokens:
        fused = []
        for at, (own, mixed) in enumerate(zip(tokens, self.mix(tokens), strict=True)):
            new, count = self.back[at](mixed), mixed.shape[1]
            if self.gates:
                new = own[:, :count] + self.gates[at](new)
            fused.append(torch.cat([new, own[:, count:]], dim=1))
        return fused

    def _projected(self, tokens: Tokens, count: int | None = None) -> Tokens:
        return [there(own[:, :count]) for there, own in zip(self.there, tokens, strict=True)]


class CrossAttention(TokenFusion):
    """Each class token attends to the other branch's patches."""

    def __init__(self, shapes: Sequence[Shape]) -> None:
        others = shapes[::-1]
        super().__init__(shapes, [other.width for other in others])
        self.attention = nn.ModuleList(
            CrossAttentionBlock(other.width, other.heads, qkv_bias=True, norm_layer=Norm) for other in others
        )

    def mix(self, tokens: Tokens) -> Tokens:
        meetings = zip(self.attention, self._projected(tokens, 1), tokens[::-1], strict=True)
        return [attend(torch.cat([own, other[:, 1:]], dim=1)) for attend, own, other in meetings]


class ClassSum(TokenFusion):
    def __init__(self, shapes: Sequence[Shape]) -> None:
        super().__init__(shapes, [shapes[-1].width] * 2)

    def mix(self, tokens: Tokens) -> Tokens:
        small, large = self._projected(tokens, 1)
        return [small + large] * 2


class TokenPairs(ClassSum):
    """Sums the class tokens, and the patches that lie on each other."""

    def mix(self, tokens: Tokens) -> Tokens:
        small, large = self._projected(tokens)
        fine, coarse = (shape.grid for shape in self._shapes)
        return [small + _regridded(large, coarse, fine), large + _regridded(small, fine, coarse)]


class Concatenation(ClassSum):
    """Self-attention over all tokens of both branches."""

    def __init__(self, shapes: Sequence[Shape]) -> None:
        super().__init__(shapes)
        width, heads, _ = shapes[-1]
        self.attention = nn.Sequential(Norm(width), Attention(width, heads, qkv_bias=True))

    def mix(self, tokens: Tokens) -> Tokens:
        joined, small = torch.cat(self._projected(tokens), dim=1), tokens[0].shape[1]
        joined = joined + self.attention(joined)
        return [joined[:, :small], joined[:, small:]]


FUSIONS = {
    "cross-attention": CrossAttention,
    "class-sum": ClassSum,
    "token-pairs": TokenPairs,
    "concatenation": Concatenation,
}


def as_map(tokens: Tensor, grid: tuple[int, int]) -> Tensor:
    """The patches, as pictures x width x rows x columns."""
    return tokens[:, 1:].transpose(1, 2).reshape(-1, int(tokens.shape[2]), *grid)


def _regridded(tokens: Tensor, grid: tuple[int, int], wanted: tuple[int, int]) -> Tensor:
    patches = nn.functional.interpolate(as_map(tokens, grid), wanted, mode="bilinear")
    return torch.cat([tokens[:, :1], patches.flatten(2).transpose(1, 2)], dim=1)


def _projection(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(Norm(inputs), nn.GELU(), nn.Linear(inputs, outputs))
