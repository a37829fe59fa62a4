"""Commands in processes of their own, which are killed or run out of disk."""

import multiprocessing
import os
import resource
import signal
import sys
import time

from roomfix.cli.main import main

# Each process starts with these imported, which is most of a small survey's time.
_STARTER = multiprocessing.get_context("forkserver")
_STARTER.set_forkserver_preload(
    [
        "roomfix.survey.update.build",
        "roomfix.survey.vision",
        "matplotlib.backends.backend_agg",
        "matplotlib.figure",
        "sklearn.svm",
    ]
)
_WRITING = {"open", "os.link", "os.mkdir", "os.rename", "os.remove", "os.rmdir", "ctypes.dlsym"}


def run(arguments, after_seconds=None, at_step=None, largest_file=None):
    """The exit status, the seconds taken, and the steps of writing that a finished survey took."""
    steps = _STARTER.RawValue("i", 0)
    process = _STARTER.Process(target=_run, args=(list(map(str, arguments)), steps, at_step, largest_file))
    process.start()
    began = time.monotonic()
    process.join(after_seconds)
    if process.is_alive():
        process.kill()
        process.join()
    return process.exitcode, time.monotonic() - began, steps.value


def _run(arguments, steps, at_step, largest_file):
    def count(event, details):
        if event in _WRITING and (steps.value or "-draft-" in str(details[0])):
            steps.value += 1
            if steps.value == at_step:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(count)
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    sys.exit(main(arguments))
