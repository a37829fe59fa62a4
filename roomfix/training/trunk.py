"""Cuts any timm CNN into a trunk, which stays frozen, and a tail."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from timm.models import get_notrace_functions, get_notrace_modules
from torch import Tensor, fx, nn

from roomfix.core.errors import SettingsError
from roomfix.training.stages import Stages, absorb, colour_correction, transform_for
from roomfix.training.weights import pretrained
from roomfix.vision.features import Features
from roomfix.vision.glimpse import CODE_BUDGET, as_code

_STRIDE = 32
_TAIL_SHARES = (1 / 6, 1 / 2)
"""Of the weights. For MobileNet-v2 this gives the paper's cut, before its last block."""


class _Gap(NamedTuple):
    """A point in the network that everything passes through."""

    node: fx.Node
    shape: torch.Size
    weights_before: int


class Trunk(Stages):
    def __init__(self, name: str, weights: Path | None, aspect: float, side: int) -> None:
        super().__init__()
        network = pretrained(name, weights, num_classes=0).eval()
        self.transform = transform_for(aspect, side, _STRIDE, network.pretrained_cfg)
        try:
            absorb(network, *colour_correction(self.transform, network.pretrained_cfg))
            traced = fx.GraphModule(network, _Tracer().trace(network))
            early, middle, cut = _stages(
                _gaps(traced, self.blank()), sum(map(torch.numel, traced.parameters()))
            )
        except (RuntimeError, ValueError, TypeError, AssertionError, StopIteration) as error:
            raise SettingsError(
                f"backbone: {name} is no CNN that can be cut into a trunk and tails"
            ) from error
        nodes = list(traced.graph.nodes)
        self.body = _between(traced, nodes[0], [early.node, middle.node, cut.node])
        # In a tuple, so that it is no part of this module.
        self._tail = (_between(traced, cut.node, nodes[-1].args[0]),)
        self.pool: nn.Module = nn.Identity()
        self.eval()._shrink_to_budget(max(cut.shape[2:]))

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        early, middle, cut = self.body(image)
        return early, middle, self.pool(cut)

    @property
    def tail(self) -> nn.Module:
        """The pretrained rest of the network."""
        return self._tail[0]

    @torch.no_grad()
    def _shrink_to_budget(self, extent: int) -> None:
        """A wide network's last activations are averaged over cells, until they are fit to travel."""
        for cell in range(2, extent + 1):
            early, middle, cut = (stage[0].numpy() for stage in self(self.blank()))
            if len(as_code(Features.of(early, middle, cut, trunk=True))) <= CODE_BUDGET:
                return
            self.pool = nn.AvgPool2d(cell, ceil_mode=True, count_include_pad=False)


class _Tracer(fx.Tracer):
    traced_func_name = "forward_features"

    def __init__(self) -> None:
        super().__init__(autowrap_modules=(math,), autowrap_functions=tuple(get_notrace_functions()))

    def is_leaf_module(self, module: nn.Module, name: str) -> bool:
        return isinstance(module, tuple(get_notrace_modules())) or super().is_leaf_module(module, name)


@torch.no_grad()
def _gaps(traced: fx.GraphModule, image: Tensor) -> list[_Gap]:
    run = fx.Interpreter(traced, garbage_collect_values=False)
    run.run(image)
    gaps, awaited, weights = list[_Gap](), set[fx.Node](), 0
    for node in traced.graph.nodes:
        awaited.discard(node)
        if node.op == "call_module":
            weights += sum(map(torch.numel, traced.get_submodule(node.target).parameters()))
        shape = getattr(run.env[node], "shape", torch.Size())
        channels_last = bool(gaps) and shape[1:3] == gaps[-1].shape[2:] != shape[2:]
        if not awaited and len(shape) == 4 and not channels_last:
            gaps.append(_Gap(node, shape, weights))
        awaited.update(node.users)
    return gaps


def _stages(gaps: Sequence[_Gap], weights: int) -> list[_Gap]:
    """The last gap at each of the two finer resolutions, and the cut: the narrowest with a fair tail."""

    def unfitness(gap: _Gap) -> tuple[float, int]:
        share = 1 - gap.weights_before / weights
        return max(_TAIL_SHARES[0] - share, share - _TAIL_SHARES[1], 0), gap.shape.numel()

    cut = min(reversed(gaps), key=unfitness)
    last_at = {gap.shape[2:]: gap for gap in gaps[1 : gaps.index(cut) + 1]}
    return list(last_at.values())[-3:]


def _between(traced: fx.GraphModule, start: fx.Node, ends: Any) -> nn.Module:
    """The part of a network that computes `ends`, one node or several, from `start`."""
    graph = fx.Graph()
    copies = {start: graph.placeholder("x")}
    nodes = list(traced.graph.nodes)
    for node in nodes[nodes.index(start) + 1 : nodes.index(ends[-1] if isinstance(ends, list) else ends) + 1]:
        copies[node] = graph.node_copy(node, copies.__getitem__)
    graph.output(fx.node.map_arg(ends, copies.__getitem__))
    return fx.GraphModule(traced, graph)
