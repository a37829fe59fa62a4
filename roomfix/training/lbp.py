"""Trains one head's LBP-CNN on its owner's frames and on simulated ones."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain, islice

import numpy as np
import torch
from torch.nn import functional

from roomfix.core.progress import Progress
from roomfix.laser.calibration import LaserCalibration
from roomfix.laser.lbp import Strips
from roomfix.training.lbp_examples import Example, simulated_examples
from roomfix.training.lbp_network import LbpCnn
from roomfix.training.stages import to_onnx

_BATCH = 64
_EXAMPLES_PER_STEP = 3
_CLASS_WEIGHT = 0.7
"""From a sweep. At 0.15 gloss is learned only by luck; at 1 the ranges are a third worse."""
_TAPED_SHARE, _SHOWN_SHARE = 0.1, 0.3


def train_lbp(
    calibration: LaserCalibration,
    taped: Sequence[Example],
    shown: Sequence[Example],
    steps: int,
    progress: Progress,
) -> bytes:
    """The network as ONNX, from the frames at taped distances and those `shown` as examples."""
    count = _EXAMPLES_PER_STEP * steps
    simulated = progress(islice(simulated_examples(calibration, taped), count), "Simulating the head", count)
    strips = Strips(calibration)
    rows = [(strips.patterns(one.spots), one.range, one.obstacle) for one in chain(taped, shown, simulated)]
    patterns, ranges, obstacles = (torch.from_numpy(np.array(column)) for column in zip(*rows, strict=True))
    # The owner's few frames are the only real ones, so they are drawn far more often than the rest.
    groups = (len(taped), _TAPED_SHARE), (len(shown), _SHOWN_SHARE), (count, 1.0)
    chances = torch.cat([torch.full((size,), share / size) for size, share in groups if size])
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        channels, length = patterns[0].flatten(0, -2).shape
        network = LbpCnn(channels, length, calibration.min_range, calibration.max_range)
        optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, total_steps=steps + 1, pct_start=0.1)
        for step in progress(range(steps), "Training the LBP-CNN", steps):
            # A batch's own statistics shift every range in it, so the last steps do without them.
            network.train(step < 0.6 * steps)
            batch = torch.multinomial(chances, _BATCH, replacement=True)
            log_ranges, scores = network(_mirrored(patterns[batch]))
            loss = _loss(log_ranges, scores, ranges[batch].float(), obstacles[batch])
            optimizer.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
            schedule.step()
    return to_onnx(network, patterns[:1], "patterns", ["log_range", "scores"])


def _mirrored(patterns: torch.Tensor) -> torch.Tensor:
    """The same scenes upside down, or left for right: another order of the beams."""
    orders = torch.tensor([[0, 1, 2, 3], [1, 0, 3, 2], [3, 2, 1, 0], [2, 3, 0, 1]])
    patterns = patterns[torch.arange(len(patterns))[:, None], orders[torch.randint(4, (len(patterns),))]]
    return patterns.flip(3) if torch.rand(()) < 0.5 else patterns


def _loss(
    log_range: torch.Tensor, scores: torch.Tensor, ranges: torch.Tensor, obstacles: torch.Tensor
) -> torch.Tensor:
    taped = ranges.isfinite()
    errors = functional.smooth_l1_loss(log_range[taped], ranges[taped].log(), reduction="none", beta=0.003)
    # A share of a long range is more centimetres.
    distance = (errors * ranges[taped].sqrt()).mean()
    return distance + _CLASS_WEIGHT * functional.cross_entropy(scores, obstacles.long())
