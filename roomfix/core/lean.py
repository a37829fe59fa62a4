"""Limits library threads, garbage collection and retained memory, for work made of many small jobs."""

import ctypes
import gc
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import threadpool_limits


@contextmanager
def lean() -> Iterator[None]:
    """It reaches only the libraries that are imported by then."""
    with ExitStack() as undo:
        # Between small jobs, the threads of BLAS and OpenCV spin: that doubles the CPU time.
        undo.enter_context(threadpool_limits(1))
        if opencv := sys.modules.get("cv2"):
            undo.callback(opencv.setNumThreads, opencv.getNumThreads())
            opencv.setNumThreads(1)
        # A full collection over the libraries' objects would hold every thread up for 30 ms.
        gc.freeze()
        undo.callback(gc.unfreeze)
        # Loading a network takes three times its size, and glibc would keep what is freed afterwards.
        getattr(ctypes.CDLL(None), "malloc_trim", int)(0)
        yield


@contextmanager
def rare_collections() -> Iterator[None]:
    """For work that keeps millions of small objects, which the garbage collector would scan over and over."""
    thresholds = gc.get_threshold()
    gc.set_threshold(500_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
