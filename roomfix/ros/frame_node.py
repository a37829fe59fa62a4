"""A node whose work on camera frames is slow, and so is done in a worker."""

import time

from roomfix.core.readings import Reading
from roomfix.ros.diagnostics import Health
from roomfix.ros.node import SensorNode
from roomfix.ros.worker import FrameWorker


class FrameNode(SensorNode):
    """Subclasses get the readings in `process`, on the worker's thread."""

    verdict = Health("no frame yet", fine=False)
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
        return self.verdict._replace(figures={**self.verdict.figures, **frames})
