"""AdamW with early stopping: the one training loop of all room networks."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from roomfix.core.errors import SettingsError
from roomfix.core.progress import Progress, silently

_BATCH = 16
_WEIGHT_DECAY = 0.05
_WARM_UP = 0.1
_SMOOTHING = 0.1
_PATIENCE = 0.3
"""The share of the epochs that may pass without a gain."""
_LEAST_PATIENCE = 3

Batch = tuple[Tensor, Tensor]
"""Inputs, and for each its room or a share for every room."""


class Examples(NamedTuple):
    size: int
    batch: Callable[[list[int]], Batch]


class Group(NamedTuple):
    """Weights that learn, and their peak rate."""

    weights: Iterable[nn.Parameter]
    rate: float


class TrainingResult(NamedTuple):
    epochs: int
    best: int
    """The epoch whose weights were kept."""

    def __str__(self) -> str:
        return f"epoch {self.best} of {self.epochs} was the best"


@dataclass(frozen=True)
class Trainer:
    """AdamW with a linear warm-up and a cosine schedule."""

    epochs: int
    device: str = "cpu"
    progress: Progress = silently

    def fit(
        self, model: nn.Module, groups: Iterable[Group], learned: Examples, held: Examples, label: str
    ) -> TrainingResult:
        """Stops once `held` has long not improved, and keeps the best weights. With none held, the last.

        The model learns in the mode that it comes in, and is left on the CPU, in evaluation mode.
        """
        learning_mode = model.training
        model.to(self.device)
        optimizer = self._optimizer(model, groups)
        batch_count = math.ceil(learned.size / _BATCH)
        steps = self.epochs * batch_count
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: _rate((step + 0.5) / steps))
        least, best, kept, news = math.inf, 0, model.state_dict(), ""
        for epoch in range(1, self.epochs + 1):
            model.train(learning_mode)
            batches = torch.randperm(learned.size).tensor_split(batch_count)
            for chosen in self.progress(batches, f"{label}, epoch {epoch} of {self.epochs}{news}"):
                loss = nn.functional.cross_entropy(
                    *self._answers(model, learned, chosen), label_smoothing=_SMOOTHING
                )
                if not loss.isfinite():
                    raise SettingsError(f"{label} diverged on {self.device}: try another survey_seed")
                optimizer.zero_grad()
                torch.autograd.backward(loss)
                nn.utils.clip_grad_norm_(model.parameters(), 5.0)
                optimizer.step()
                schedule.step()
            held_loss, wrong = self._evaluate(model.eval(), held) if held.size else (-epoch, None)
            news = "" if wrong is None else f" ({wrong:.0%} wrong so far)"
            if held_loss < least:
                least, best, kept = held_loss, epoch, copy.deepcopy(model.state_dict())
            elif epoch - best >= max(_PATIENCE * self.epochs, _LEAST_PATIENCE):
                break
        model.load_state_dict(kept)
        model.cpu()
        return TrainingResult(epoch, best)

    def _optimizer(self, model: nn.Module, groups: Iterable[Group]) -> torch.optim.Optimizer:
        """Freezes what is in no group. Biases, norms and gates do not decay."""
        model.requires_grad_(False)
        options = []
        for group in groups:
            weights = [weight.requires_grad_() for weight in group.weights]
            for matrices, decay in ((False, 0.0), (True, _WEIGHT_DECAY)):
                chosen = [weight for weight in weights if (weight.ndim > 1) == matrices]
                options.append({"params": chosen, "lr": group.rate, "weight_decay": decay})
        return torch.optim.AdamW(options, fused=True)

    def _answers(self, model: nn.Module, examples: Examples, chosen: Tensor) -> Batch:
        inputs, rooms = (part.to(self.device) for part in examples.batch(chosen.tolist()))
        # Half the digits are plenty to learn with, and twice as fast where the processor has them.
        quick = inputs.device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        with torch.autocast("cpu", torch.bfloat16, enabled=quick):
            return model(inputs.contiguous(memory_format=torch.channels_last)).float(), rooms

    @torch.no_grad()
    def _evaluate(self, model: nn.Module, held: Examples) -> tuple[float, float]:
        """The cross-entropy at the best of three temperatures, and the share wrong."""
        answers = [self._answers(model, held, chosen) for chosen in torch.split(torch.arange(held.size), 32)]
        logits, rooms = map(torch.cat, zip(*answers, strict=True))
        loss = min(nn.functional.cross_entropy(scale * logits, rooms) for scale in (0.5, 1.0, 2.0))
        return loss.item(), (logits.argmax(dim=1) != rooms).float().mean().item()


def _rate(done: float) -> float:
    return min(done / _WARM_UP, 1.0) * math.cos(math.pi / 2 * done) ** 2


def check_device(name: str) -> None:
    try:
        torch.ones(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise SettingsError(f"device: torch cannot use {name!r}: {str(error).splitlines()[0]}") from error


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Makes new weights, batches and augmentation repeatable, and leaves the caller's randomness alone."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield
