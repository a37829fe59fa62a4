"""The `roomfix` command. It imports late, so that an early Ctrl-C is quiet too."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence

from roomfix.core.errors import RoomfixError

_INTERRUPTED = 130
_EXTRAS = {
    **dict.fromkeys(("huggingface_hub", "onnx", "sklearn", "timm", "torch", "torchvision"), "survey"),
    **dict.fromkeys(("starlette", "uvicorn"), "view"),
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a command line and returns its exit status."""
    # BLAS's threads then sleep between jobs. Spinning, they double a survey's time on a busy computer.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    # On exit, Python would search all the libraries' objects for cycles, which takes a tenth of a second.
    atexit.register(gc.freeze)
    try:
        return _run(list(sys.argv[1:] if arguments is None else arguments))
    except KeyboardInterrupt:
        return _INTERRUPTED


def _run(arguments: list[str]) -> int:
    from roomfix.cli import console
    from roomfix.cli.app import build_app

    # As with diff, 1 is a result of evaluate, namely a breached limit, so its errors have another status.
    failure = 2 if arguments[:1] == ["evaluate"] else 1
    console.show_warnings()
    try:
        build_app(*arguments[:1])(arguments, prog_name="roomfix")
    except SystemExit as finished:
        return finished.code if isinstance(finished.code, int) else int(finished.code is not None)
    except RoomfixError as error:
        console.complain(str(error))
        return failure
    except OSError as error:
        console.complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        return failure
    except ModuleNotFoundError as error:
        if not (extra := _EXTRAS.get(error.name or "")):
            raise
        console.complain(f"this needs {error.name}: in roomfix's folder, run pip install '.[{extra}]'")
        return failure
    finally:
        console.stop_progress()
    return 0
