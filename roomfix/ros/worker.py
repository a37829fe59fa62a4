"""Runs slow work on frames beside the executor, so that a slow CPU drops frames and never falls behind."""

from collections.abc import Callable
from queue import SimpleQueue
from threading import Thread

from roomfix.core.readings import PendingFrame, Reading


class FrameWorker:
    """Hands readings to `handle` in their order, but of the frames that wait, only the newest."""

    def __init__(self, handle: Callable[[Reading], None]) -> None:
        self._handle = handle
        self._waiting: SimpleQueue[Reading | None] = SimpleQueue()
        self._failure: Exception | None = None
        self._offered = 0
        self._finished = 0
        self.frames_handled = 0
        self.frames_skipped = 0
        self._thread = Thread(target=self._work, name="frames", daemon=True)
        self._thread.start()

    @property
    def idle(self) -> bool:
        return self._finished == self._offered

    def offer(self, reading: Reading) -> None:
        self._offered += 1
        self._waiting.put(reading)

    def check(self) -> None:
        """Raises what ended the thread, so that a node never lives on without it."""
        if self._failure:
            raise self._failure

    def close(self) -> None:
        self._waiting.put(None)
        self._thread.join()

    def _work(self) -> None:
        try:
            while self._handle_waiting():
                pass
        except Exception as error:
            self._failure = error

    def _handle_waiting(self) -> bool:
        batch = [self._waiting.get()]
        batch += [self._waiting.get() for _ in range(self._waiting.qsize())]
        newest = next((reading for reading in reversed(batch) if isinstance(reading, PendingFrame)), None)
        for reading in batch:
            if reading is None:
                return False
            if isinstance(reading, PendingFrame) and reading is not newest:
                self.frames_skipped += 1
            else:
                self._handle(reading)
                self.frames_handled += reading is newest
            self._finished += 1
        return True
