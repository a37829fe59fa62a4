"""Runs every shot and its augmented copies through the network."""

from __future__ import annotations

import logging
import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from roomfix.core.arrays import Image
from roomfix.core.errors import InputError
from roomfix.core.progress import Item, Progress
from roomfix.survey.vision.shots import Load, Shot, Shots
from roomfix.training.styles import Augmentation, Warp, augment
from roomfix.vision.encoder import Encoder, Network, fitted
from roomfix.vision.features import Features
from roomfix.vision.quality import flaw
from roomfix.vision.views import Views, camera_row

log = logging.getLogger(__name__)

Result = TypeVar("Result")


@dataclass(frozen=True)
class Copier:
    """Makes the same copies of the same shot, whichever thread asks and when."""

    kind: Augmentation
    count: int
    seed: int
    lenders: Sequence[Image]
    """Pictures of the network's size, which lend their spectra."""

    def __call__(self, image: Image, number: int) -> list[tuple[Image, Warp]]:
        """The picture itself, then its copies."""
        random = np.random.default_rng([self.seed, number])
        lenders = random.integers(len(self.lenders), size=self.count)
        return [(image, Warp()), *(augment(image, self.lenders[at], self.kind, random) for at in lenders)]


def encode(shots: Shots, network: Network, copier: Copier, rooms: Sequence[str], progress: Progress) -> Views:
    """A shot that is unreadable or shows nothing is named and left out."""
    encoder = Encoder(network)

    def view(job: tuple[int, tuple[Shot, Load]]) -> Views | None:
        number, (shot, load) = job
        try:
            frame = load(min(encoder.size))
        except InputError as error:
            log.warning("skipped %s", error if shot.drive < 0 else f"{shot.name}: {error}")
            return None
        image = fitted(frame.image, *encoder.size)
        if cause := flaw(image):
            log.warning("skipped %s: it is %s", shot.name, cause)
            return None
        images, warps = zip(*copier(image, number), strict=True)
        features = Features.stack([encoder(copy) for copy in images])
        heading = shot.heading if frame.heading is None else frame.heading
        return Views(
            grids=features.grid[None].astype(np.float16),
            summaries=features.summary[None].astype(np.float16),
            warps=np.array([warps], np.float32),
            rooms=np.array([rooms.index(shot.room) if shot.room else -1]),
            poses=np.array([shot.pose or [math.nan] * 3]),
            floors=np.array([shot.floor]),
            cameras=np.array([camera_row(shot.camera)]),
            headings=np.array([math.nan if heading is None else heading]),
            drives=np.array([shot.drive]),
            stamps=np.array([shot.stamp]),
        )

    done = progress(in_parallel(view, enumerate(shots)), "Encoding views", len(shots))
    return Views.join([one for one in done if one is not None])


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
