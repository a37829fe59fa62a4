"""The terminal: results on stdout; progress, warnings and errors on stderr. No text is read as markup."""

import json
import logging
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from operator import length_hint

from rich import progress as bars
from rich.console import Console

from roomfix.core.progress import Item

stderr = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def printable(text: str) -> str:
    """One line without control characters, which a name from a file could use to drive the terminal."""
    return "".join(c if c.isprintable() else " " if c.isspace() else repr(c)[1:-1] for c in text)


def say(text: str = "") -> None:
    """Prints a result on stdout."""
    print("\n".join(map(printable, text.split("\n"))), flush=True)


def remark(text: str) -> None:
    """Prints on stderr, for a command whose stdout is a table."""
    stderr.print(printable(text))


def quoted(argument: object) -> str:
    """For a command that the user is to paste into a shell."""
    return shlex.quote(str(argument))


def say_json(value: object) -> None:
    print(json.dumps(value, allow_nan=False), flush=True)


def complain(message: str, level: str = "error") -> None:
    stderr.print(f"{level}: {printable(message)}", style={"error": "red", "warning": "yellow"}.get(level))


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        complain(record.getMessage(), record.levelname.lower())


@cache
def show_warnings() -> None:
    logger = logging.getLogger("roomfix")
    logger.addHandler(_Handler())
    logger.setLevel(logging.INFO)


@contextmanager
def silenced(logger: logging.Logger) -> Iterator[None]:
    logger.disabled = True
    try:
        yield
    finally:
        logger.disabled = False


@cache
def _display() -> bars.Progress:
    return bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
        console=stderr,
        transient=True,
        refresh_per_second=4,
        redirect_stdout=Console().is_terminal,
    )


def progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterable[Item]:
    """A bar on a terminal; bars may nest. In a log file or a pipe there is none."""
    return _tracked(items, label, total) if stderr.is_terminal else items


def _tracked(items: Iterable[Item], label: str, total: int | None) -> Iterator[Item]:
    display, total = _display(), total or length_hint(items) or None
    task = display.add_task(printable(label), total=total)
    display.start()
    try:
        yield from display.track(items, total, task_id=task)
    finally:
        display.remove_task(task)
        if not display.tasks:
            display.stop()


def stop_progress() -> None:
    """Gives the cursor back, whatever became of the jobs."""
    if _display().live.is_started:
        _display().stop()
