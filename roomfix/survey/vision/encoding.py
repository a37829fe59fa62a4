"""Runs every shot and its augmented copies through the network."""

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
from roomfix.survey.vision.shots import Load, Sample, Shot, usable
from roomfix.training.styles import Augmentation, Warp, augment
from roomfix.vision.encoder import Encoder, Lens, Network
from roomfix.vision.features import Features
from roomfix.vision.views import Views, camera_row

log = logging.getLogger(__name__)

Result = TypeVar("Result")


@dataclass(frozen=True)
class Copier:
    """Makes the same copies of the same shot, whichever thread asks and when."""

    kind: Augmentation
    count: int
    mirrors: int
    seed: int
    lenders: Sequence[Image]
    """Pictures of the network's size, which lend their spectra."""

    @classmethod
    def of(
        cls, sample: Sample, lens: Lens, kind: Augmentation, count: int, mirrors: int, seed: int
    ) -> Copier:
        return cls(kind, count, mirrors, seed, [lens.fit(frame.image) for _, frame in sample])

    def __call__(self, image: Image, number: int) -> list[tuple[Image, Warp]]:
        """The picture itself, its copies, and last the mirrored ones."""
        if self.kind == "none":
            return [(image, Warp())]
        random = np.random.default_rng([self.seed, number])

        def with_copies(source: Image, count: int) -> list[tuple[Image, Warp]]:
            lenders = random.integers(len(self.lenders), size=count)
            return [
                (source, Warp()),
                *(augment(source, self.lenders[at], self.kind, random) for at in lenders),
            ]

        upright = with_copies(image, self.count)
        return upright + with_copies(image[:, ::-1].copy(), self.mirrors - 1) if self.mirrors else upright


def encode(
    shots: Iterable[tuple[Shot, Load]], network: Network, copier: Copier, rooms: Sequence[str], side: int = 0
) -> Views:
    """A shot that is unreadable or shows nothing is named and left out. Any `side` sets the size read."""
    encoder = Encoder(network)

    def view(job: tuple[int, tuple[Shot, Load]]) -> Views | None:
        number, (shot, load) = job
        try:
            frame = usable(shot, load, side or network.lens.short_side)
        except InputError as error:
            log.warning("skipped: %s", error)
            return None
        images, warps = zip(*copier(network.lens.fit(frame.image), number), strict=True)
        features = Features.combine(lambda rows: np.array([rows]), [encoder(one).compact() for one in images])
        upright = len(images) - copier.mirrors
        heading = shot.heading if frame.heading is None else frame.heading
        return Views(
            features=features[:, :upright],
            mirrors=replace(features[:, upright:], patches=None),
            warps=np.array([warps[:upright]], np.float32),
            rooms=np.array([rooms.index(shot.room) if shot.room else -1]),
            poses=np.array([shot.pose or [math.nan] * 3]),
            floors=np.array([shot.floor]),
            cameras=np.array([camera_row(shot.camera)]),
            headings=np.array([math.nan if heading is None else heading]),
            drives=np.array([shot.drive]),
            stamps=np.array([shot.stamp]),
            folds=np.array([shot.fold]),
            names=np.array([shot.name]),
        )

    views = [one for one in in_parallel(view, enumerate(shots)) if one is not None]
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
