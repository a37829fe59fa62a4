"""A node whose slow work is done by a worker thread, which skips frames and so never falls behind."""

import time
from collections import deque
from collections.abc import Callable
from threading import Condition, Thread

from roomfix.core.readings import PendingFrame, Reading
from roomfix.ros.base.diagnostics import Health
from roomfix.ros.base.sensor_node import SensorNode

MOST_WAITING = 10_000


class FrameWorker:
    """Hands readings to `handle` in their order, but of the frames that wait, only the newest."""

    def __init__(self, handle: Callable[[Reading], None]) -> None:
        self._handle = handle
        self._waiting: deque[Reading] = deque(maxlen=MOST_WAITING)
        self._changed = Condition()
        self._failure: Exception | None = None
        self._busy = self._closed = False
        self.frames_handled = 0
        self.frames_skipped = 0
        self._thread = Thread(target=self._work, name="frames", daemon=True)
        self._thread.start()

    @property
    def idle(self) -> bool:
        with self._changed:
            return not (self._busy or self._waiting)

    def offer(self, reading: Reading) -> None:
        with self._changed:
            if isinstance(reading, PendingFrame):
                self._skip_frame()
            self._waiting.append(reading)
            self._changed.notify()

    def check(self) -> None:
        """Raises what ended the thread, so that a node never lives on without it."""
        if self._failure:
            raise self._failure

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join()

    def _skip_frame(self) -> None:
        for back, reading in enumerate(reversed(self._waiting), 1):
            if isinstance(reading, PendingFrame):
                del self._waiting[-back]
                self.frames_skipped += 1
                return

    def _work(self) -> None:
        try:
            while reading := self._next():
                self._handle(reading)
                self.frames_handled += isinstance(reading, PendingFrame)
        except Exception as error:
            self._failure = error

    def _next(self) -> Reading | None:
        """None once it is closed and all is done."""
        with self._changed:
            self._busy = False
            self._changed.wait_for(lambda: self._waiting or self._closed)
            self._busy = bool(self._waiting)
            return self._waiting.popleft() if self._busy else None


class FrameNode(SensorNode):
    """Subclasses get the readings in `process`, on the worker's thread."""

    frame_health = Health("no frame yet", fine=False)
    """What the last frame gave, for /diagnostics."""
    poll_period = 0.12

    def process(self, reading: Reading) -> None:
        raise NotImplementedError

    def start(self) -> None:
        super().start()
        self._worker = FrameWorker(self.process)

    def stop(self) -> None:
        self._worker.close()
        super().stop()

    def receive(self, reading: Reading) -> None:
        self._worker.offer(reading)

    def tick(self) -> None:
        self._worker.check()

    def catch_up(self) -> None:
        super().catch_up()
        while not self._worker.idle:
            self._worker.check()
            self.while_catching_up()
            time.sleep(0.01)

    def while_catching_up(self) -> None:
        """Does for the worker what the executor would, which is not spinning then."""

    def health(self) -> Health:
        frames = {"frames judged": self._worker.frames_handled, "frames skipped": self._worker.frames_skipped}
        return self.frame_health._replace(figures={**self.frame_health.figures, **frames})
