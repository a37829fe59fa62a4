from threading import Event

import pytest

from roomfix.core.readings import Camera, PendingFrame, Restart
from roomfix.ros.base.frame_node import MOST_WAITING, FrameWorker


def frame(stamp):
    return PendingFrame(stamp, Camera(), load=None)


def test_a_busy_worker_skips_all_frames_but_the_newest_and_nothing_else():
    busy, free, done, handled = Event(), Event(), Event(), []

    def handle(reading):
        handled.append(reading.stamp)
        busy.set()
        assert free.wait(60)
        if reading.stamp == 6:
            done.set()

    worker = FrameWorker(handle)
    worker.offer(frame(1))
    assert busy.wait(60)
    for reading in (frame(2), Restart(3), frame(4), frame(5), Restart(6)):
        worker.offer(reading)
    assert not worker.idle
    free.set()
    assert done.wait(60)
    worker.close()
    assert handled == [1, 3, 5, 6]
    assert (worker.frames_handled, worker.frames_skipped, worker.idle) == (2, 2, True)


def test_a_stuck_worker_keeps_only_the_newest_readings():
    busy, free, handled = Event(), Event(), []
    worker = FrameWorker(lambda reading: (handled.append(reading.stamp), busy.set(), free.wait(60)))
    worker.offer(frame(-1))
    assert busy.wait(60)
    for stamp in range(2 * MOST_WAITING):
        worker.offer(Restart(stamp))
    free.set()
    worker.close()
    assert handled == [-1, *range(MOST_WAITING, 2 * MOST_WAITING)]


def test_a_failure_in_the_thread_reaches_the_node():
    worker = FrameWorker(lambda reading: 1 / 0)
    worker.offer(Restart(1))
    worker.close()
    with pytest.raises(ZeroDivisionError):
        worker.check()
