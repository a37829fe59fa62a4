"""Feature extraction: runs every view and its augmentations through the network."""

from __future__ import annotations

import logging
import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from roomfix.core.arrays import Image
from roomfix.core.errors import InputError
from roomfix.core.progress import Item
from roomfix.survey.vision.dataset import Load, Sample, ViewInfo, usable
from roomfix.training.augmentation import Augmentation, Warp, augment
from roomfix.vision.encoder import Encoder, InputTransform, Network
from roomfix.vision.features import Features
from roomfix.vision.views import Views, camera_row

log = logging.getLogger(__name__)

Result = TypeVar("Result")


@dataclass(frozen=True)
class Augmenter:
    """Makes the same augmentations of the same view, whichever thread asks and when."""

    kind: Augmentation
    count: int
    mirrors: int
    seed: int
    style_images: Sequence[Image]
    """Pictures of the network's size, whose Fourier amplitudes serve as styles."""

    @classmethod
    def of(
        cls,
        sample: Sample,
        transform: InputTransform,
        kind: Augmentation,
        count: int,
        mirrors: int,
        seed: int,
    ) -> Augmenter:
        return cls(kind, count, mirrors, seed, [transform.fit(frame.image) for _, frame in sample])

    def __call__(self, image: Image, number: int) -> list[tuple[Image, Warp]]:
        """The picture itself, its copies, and last the mirrored ones."""
        if self.kind == "none":
            return [(image, Warp())]
        random = np.random.default_rng([self.seed, number])

        def with_augmentations(source: Image, count: int) -> list[tuple[Image, Warp]]:
            style_images = random.integers(len(self.style_images), size=count)
            return [
                (source, Warp()),
                *(augment(source, self.style_images[at], self.kind, random) for at in style_images),
            ]

        upright = with_augmentations(image, self.count)
        return (
            upright + with_augmentations(image[:, ::-1].copy(), self.mirrors - 1) if self.mirrors else upright
        )


def encode(
    sources: Iterable[tuple[ViewInfo, Load]],
    network: Network,
    augmenter: Augmenter,
    rooms: Sequence[str],
    side: int = 0,
) -> Views:
    """A view that is unreadable or shows nothing is named and left out. Any `side` sets the size read."""
    encoder = Encoder(network)

    def encoded(job: tuple[int, tuple[ViewInfo, Load]]) -> Views | None:
        number, (view, load) = job
        try:
            frame = usable(view, load, side or network.lens.short_side)
        except InputError as error:
            log.warning("skipped: %s", error)
            return None
        images, warps = zip(*augmenter(network.lens.fit(frame.image), number), strict=True)
        features = Features.combine(lambda rows: np.array([rows]), [encoder(one).compact() for one in images])
        upright = len(images) - augmenter.mirrors
        heading = view.heading if frame.heading is None else frame.heading
        return Views(
            features=features[:, :upright],
            mirrors=replace(features[:, upright:], patches=None),
            warps=np.array([warps[:upright]], np.float32),
            rooms=np.array([rooms.index(view.room) if view.room else -1]),
            poses=np.array([view.pose or [math.nan] * 3]),
            floors=np.array([view.floor]),
            cameras=np.array([camera_row(view.camera)]),
            headings=np.array([math.nan if heading is None else heading]),
            drives=np.array([view.drive]),
            stamps=np.array([view.stamp]),
            folds=np.array([view.fold]),
            names=np.array([view.name]),
        )

    views = [one for one in in_parallel(encoded, enumerate(sources)) if one is not None]
    if not views:
        raise InputError("the survey has no usable pictures")
    return Views.join(views)


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Results in order. Unlike `Executor.map`, it reads only a few items ahead."""
    workers = min(os.cpu_count() or 1, 8)
    running: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > 2 * workers:
                yield running.popleft().result()
        yield from (future.result() for future in running)
