"""Fault injection: a robot's messages with one fault after another, overlapping, while it drives."""

from __future__ import annotations

import copy
import math
from collections import Counter, deque
from collections.abc import Iterator, Sequence

import numpy as np

from roomfix.core.geometry import Pose2D
from roomfix.io.messages.fields import planar
from roomfix.sim import messages
from roomfix.sim.faults import DRIVERS, FAULTS, IMAGE, MOUNTS, ODOM
from roomfix.sim.publisher import Publisher, Sent
from roomfix.sim.recording import Recording

SEEK, RESET = "seek back", "odometry reset"
MISHAPS = (*FAULTS, SEEK, RESET)

_LONGEST_SEEK = 20.0


class Mishaps:
    """One of `names` begins every `period` seconds and lasts up to two. All come before any repeats."""

    def __init__(
        self, recording: Recording, seed: int = 0, period: float = 3.0, names: Sequence[str] = MISHAPS
    ) -> None:
        self.begun: Counter[str] = Counter()
        self.active: dict[str, float] = {}
        """Until when each lasts, in seconds played."""
        self.played = 0.0
        self._recording, self._period = recording, period
        blind = recording.robot.camera is None
        self._names = [
            name for name in names if not (blind and name in FAULTS and FAULTS[name].topics == (IMAGE,))
        ]
        self._random = np.random.default_rng(seed)
        self._waiting: list[str] = []
        self._past: deque[Sent] = deque()
        self._again: deque[Sent] = deque()
        self._origin: Pose2D | None = Pose2D()

    def __iter__(self) -> Iterator[Sent]:
        """`time` is the true time of each message, and so runs backwards at a seek."""
        last = math.inf
        for sent in self._with_seeks():
            self.played, last = self.played + max(sent.time - last, 0), sent.time
            yield self._spoiled(sent)

    def forget_past(self) -> None:
        """No seek goes back beyond this moment."""
        self._past.clear()

    def _with_seeks(self) -> Iterator[Sent]:
        for fresh in Publisher(self._recording, DRIVERS).everything(reference=False):
            if fresh.topic == "tf_static":
                base = messages.header(fresh.time, DRIVERS.base_frame)
                links = messages.transforms(*((base, *mount) for mount in MOUNTS.items()))
                fresh.message.transforms += links.transforms
            self._again.append(fresh)
            while self._again:
                self._past.append(self._again.popleft())
                yield self._past[-1]
                while self._past and self._past[0].time < self._past[-1].time - _LONGEST_SEEK:
                    self._past.popleft()
                if self.played >= self._period * (self.begun.total() + 1):
                    self._begin()

    def _begin(self) -> None:
        self._waiting = self._waiting or self._random.permutation(self._names).tolist()
        name = self._waiting.pop()
        self.begun[name] += 1
        if name == SEEK:
            for _ in range(round(len(self._past) * self._random.uniform(0.1, 1))):
                self._again.appendleft(self._past.pop())
        elif name == RESET:
            self._origin = None
        else:
            self.active[name] = self.played + self._period * self._random.uniform(0.4, 2)

    def _spoiled(self, sent: Sent) -> Sent:
        self.active = {name: end for name, end in self.active.items() if end > self.played}
        message = sent.message
        if sent.topic == ODOM and (found := planar(message)):
            self._origin = self._origin or found[0]
            x, y, yaw = self._origin.step_to(found[0])
            message = messages.odometry(message.header, message.child_frame_id, (x, y, 0, 0, 0, yaw), [0] * 6)
        for name in self.active:
            if sent.topic in FAULTS[name].topics:
                message = FAULTS[name].change(copy.deepcopy(message))
        if message.__msgtype__.endswith("CompressedImage"):
            return Sent(sent.time, f"{sent.topic}/compressed", message)
        return sent._replace(message=message)
