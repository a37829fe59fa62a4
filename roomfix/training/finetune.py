"""Fine-tunes a backbone to tell a site's rooms apart."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import nn

from roomfix.core.arrays import Image
from roomfix.core.progress import Progress
from roomfix.training.backbone import Backbone

_BATCH = 16
_LEARNING_RATE = 2e-4
_HEAD_LEARNING_RATE = 2e-2
_LOGIT_SCALE = 16.0


def fine_tune(
    backbone: Backbone,
    examples: Sequence[tuple[Image, int]],
    whole: bool,
    epochs: int,
    seed: int,
    progress: Progress,
) -> None:
    """Unless `whole`, only the last stage learns, from activations that are computed once.

    Batch norms keep their statistics: a few hundred pictures of one building would spoil them.
    """
    backbone.to(memory_format=torch.channels_last)
    rooms = torch.tensor([room for _, room in examples])

    def pictures(batch: torch.Tensor) -> torch.Tensor:
        inputs = np.concatenate([backbone.lens.as_input(examples[at][0]) for at in batch.tolist()])
        return torch.from_numpy(inputs).contiguous(memory_format=torch.channels_last)

    if whole:
        _train(backbone, lambda batch: backbone(pictures(batch))[-1], rooms, epochs, seed, progress)
        return
    trunk, tail = backbone.split()
    with torch.no_grad():
        batches = progress(torch.split(torch.arange(len(rooms)), _BATCH), "Caching activations")
        cached = [row for batch in batches for row in trunk(pictures(batch)).bfloat16()]

    def from_cache(batch: torch.Tensor) -> torch.Tensor:
        inputs = torch.stack([cached[at] for at in batch.tolist()]).float()
        activations: torch.Tensor = tail(inputs.contiguous(memory_format=torch.channels_last))
        return activations

    _train(tail, from_cache, rooms, epochs, seed, progress)


def _train(
    learner: nn.Module,
    activations: Callable[[torch.Tensor], torch.Tensor],
    rooms: torch.Tensor,
    epochs: int,
    seed: int,
    progress: Progress,
) -> None:
    with torch.no_grad():
        channels = activations(torch.tensor([0])).shape[1]
    # A head of zeros sends no random gradients into the pretrained layers.
    head = torch.zeros(channels, int(rooms.max()) + 1, requires_grad=True)
    optimizer = torch.optim.AdamW(learner.parameters(), weight_decay=0)
    optimizer.add_param_group({"params": [head]})
    random = torch.Generator().manual_seed(seed)
    orders = [torch.randperm(len(rooms), generator=random) for _ in range(epochs)]
    batches = [batch for order in orders for batch in torch.split(order, _BATCH)]
    for step, batch in enumerate(progress(batches, "Fine-tuning")):
        share = math.sin(math.pi * (step + 0.5) / len(batches))
        for group, rate in zip(optimizer.param_groups, (_LEARNING_RATE, _HEAD_LEARNING_RATE), strict=True):
            group["lr"] = rate * share
        logits = _LOGIT_SCALE * nn.functional.normalize(activations(batch).mean(dim=(2, 3))) @ head
        loss = nn.functional.cross_entropy(logits, rooms[batch], label_smoothing=0.1)
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
