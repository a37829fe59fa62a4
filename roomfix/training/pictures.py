"""A survey's pictures as examples to learn from, augmented anew in every epoch."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torchvision.transforms import v2

from roomfix.core.arrays import Image
from roomfix.training.loop import Batch, Examples
from roomfix.training.outliers import OUTLIERS, outlier
from roomfix.vision.encoder import InputTransform

PLAIN_SHARE = 0.3
"""Of the examples, those that show the picture itself and no copy."""
_MIXED_SHARE = 0.5


class Picture(NamedTuple):
    image: Image
    """Fitted to the transform."""
    room: int


@dataclass(frozen=True)
class Pictures:
    learned: Sequence[Picture]
    held: Sequence[Picture]
    """They tell when to stop."""
    transform: InputTransform
    copy: Callable[[Image, int], Image]
    """A picture as another camera might see it, for a seed."""

    @property
    def room_count(self) -> int:
        return 1 + max(picture.room for picture in (*self.learned, *self.held))

    def examples(self, mixed: bool = False, outliers: bool = False) -> tuple[Examples, Examples]:
        """Those to learn from, and those held.

        `mixed` adds RandAugment, erasing, mixup and CutMix. `outliers` adds a class after the last room.
        """
        mixer = _Mixer(self.room_count) if mixed else None

        def augmented(chosen: list[int]) -> Batch:
            pictures = [self._copied(self.learned[at]) for at in chosen]
            if outliers:
                pictures += map(self._outlier, chosen[: math.ceil(OUTLIERS.share * len(chosen))])
            if mixer:
                return mixer.blend(*self.batch([mixer.distort(picture) for picture in pictures]))
            return self.batch(pictures)

        return (
            Examples(len(self.learned), augmented),
            Examples(len(self.held), lambda chosen: self.batch([self.held[at] for at in chosen])),
        )

    def batch(self, pictures: Sequence[Picture]) -> Batch:
        inputs = np.concatenate([self.transform.as_input(picture.image) for picture in pictures])
        return torch.from_numpy(inputs), torch.tensor([picture.room for picture in pictures])

    def _outlier(self, at: int) -> Picture:
        random = np.random.default_rng(int(torch.randint(2**31, ())))
        return self._copied(Picture(outlier(self.learned[at].image, random), self.room_count))

    def _copied(self, picture: Picture) -> Picture:
        if torch.rand(()) < PLAIN_SHARE:
            return picture
        return picture._replace(image=self.copy(picture.image, int(torch.randint(2**31, ()))))


class _Mixer:
    def __init__(self, room_count: int) -> None:
        self._distort = v2.Compose([v2.RandAugment(), v2.RandomErasing(0.25, value=128)])
        self._blend = v2.RandomChoice(
            [v2.MixUp(alpha=0.8, num_classes=room_count), v2.CutMix(num_classes=room_count)]
        )

    def distort(self, picture: Picture) -> Picture:
        planes = self._distort(torch.tensor(picture.image).permute(2, 0, 1))
        return picture._replace(image=planes.permute(1, 2, 0).numpy())

    def blend(self, inputs: torch.Tensor, rooms: torch.Tensor) -> Batch:
        blended: Batch = self._blend(inputs, rooms) if torch.rand(()) < _MIXED_SHARE else (inputs, rooms)
        return blended
