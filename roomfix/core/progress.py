"""Lets long jobs show progress without knowing about terminals."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

Item = TypeVar("Item")


class Progress(Protocol):
    def __call__(self, items: Iterable[Item], label: str, total: int | None = None) -> Iterable[Item]: ...


def silently(items: Iterable[Item], label: str, total: int | None = None) -> Iterable[Item]:
    return items
