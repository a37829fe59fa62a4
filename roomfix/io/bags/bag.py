"""A recording of any kind, read as a stream."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, TypeAlias

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from roomfix.core.errors import InputError, RoomfixError
from roomfix.io.bags.files import bag_files, bag_name, is_bag
from roomfix.io.bags.salvage import zstd
from roomfix.io.bags.storage import open_file

__all__ = ["Bag", "Topic", "bag_name", "deserialize", "is_bag"]

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_SMALLEST_PICTURE = 100
"""Bytes. A message's header and that of a JPEG or PNG take more."""
_RENAMED = {"tf/msg/tfMessage": "tf2_msgs/msg/TFMessage"}

_Counts: TypeAlias = dict[tuple[str, str], int]

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Topic:
    name: str
    type: str
    count: int
    empty: bool = False
    """It is the compressed twin of a raw topic, and its first picture has no data."""


class Bag:
    """It holds no file open between passes."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.name = bag_name(path)
        self._counts, self.topics, self._losses = _index(self.path, _fingerprint(self.path))

    @property
    def losses(self) -> list[str]:
        """A line for each. Damage behind an intact index is among them once it has been met."""
        return list(self._losses.values())

    def files_with(self, name: str) -> list[Path]:
        """Those that hold messages of a topic, in the order recorded."""
        return [path for path, counts in self._counts.items() if counts.get((name, self.topics[name].type))]

    def raw(self, names: Collection[str]) -> Iterator[tuple[Topic, float, bytes]]:
        """Topic, the recorder's time in seconds, and CDR bytes, for each message of the named topics.

        The bytes of a message that cannot be unpacked are empty.
        """
        for path, counts in self._counts.items():
            listed = missing = sum(count for (name, _), count in counts.items() if name in names)
            with _naming_damage(path), open_file(path) as file:
                for name, _, time, data in file.storage.records(names):
                    topic, missing = self.topics[name], missing - 1
                    yield topic, time // 10**9 + time % 10**9 * 1e-9, as_cdr(data, topic.type, file.ros1)
            if missing > 0 and path not in self._losses:
                self._losses[path] = (
                    f"{path} is damaged: {missing} of {listed} messages are lost, and the rest is read"
                )
                logger.warning(self._losses[path])

    def messages(self, names: Collection[str]) -> Iterator[tuple[Topic, float, Any]]:
        """The same with the messages deserialized. Those that cannot be are left out."""
        for topic, time, data in self.raw(names):
            if (message := deserialize(data, topic.type)) is not None:
                yield topic, time, message


@cache
def _types() -> Typestore:
    # The messages that roomfix reads are laid out alike in every distribution, so no bag's own
    # definitions are parsed, and one that cannot be parsed blocks nothing.
    return get_typestore(Stores.ROS2_HUMBLE)


def deserialize(data: bytes, type_name: str) -> Any:
    """The message, or None if it is damaged."""
    try:
        return _types().deserialize_cdr(data, type_name)
    except (SerdeError, AssertionError):
        return None


def as_cdr(data: bytes, type_name: str, ros1: bool) -> bytes:
    """A stored message in ROS 2's serialization. Empty if it cannot be unpacked."""
    if ros1:
        return _from_ros1(data, type_name)
    return _from_zstd(data) if data[:4] == _ZSTD_MAGIC else data


def _from_zstd(data: bytes) -> bytes:
    try:
        return zstd.decompress(data)
    except zstd.ZstdError:
        return b""


def _from_ros1(data: bytes, type_name: str) -> bytes:
    try:
        return bytes(_types().ros1_to_cdr(data, type_name))
    except (SerdeError, AssertionError):
        return b""


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (RoomfixError, PermissionError):
        raise
    except Exception as error:  # Readers and decompressors each have their own kinds.
        why = "its records contradict its index" if isinstance(error, KeyError | AssertionError) else error
        raise InputError(f"{path} is damaged: {why}") from error


def _fingerprint(path: Path) -> frozenset[tuple[int, int, int]]:
    files = path.iterdir() if path.is_dir() else [path]
    states = [file.stat() for file in files if file.exists()]
    return frozenset((state.st_ino, state.st_size, state.st_mtime_ns) for state in states)


@lru_cache(maxsize=1024)
def _index(
    path: Path, fingerprint: object
) -> tuple[dict[Path, _Counts], dict[str, Topic], dict[object, str]]:
    """Cached, since a survey passes over each bag several times, and should warn only once."""
    files, noticed = bag_files(path)
    losses: dict[object, str] = dict(enumerate(noticed))
    found: dict[Path, _Counts] = {}
    counts: Counter[tuple[str, str]] = Counter()
    for file_path in files:
        try:
            found[file_path], cut_short = _count(file_path)
        except InputError as error:
            if not found and file_path == files[-1]:
                raise
            losses[file_path] = f"{error}; the other files are read"
            continue
        if cut_short:
            whole = sum(found[file_path].values())
            losses[file_path] = f"{file_path} is cut short or damaged: its {whole} whole messages are read"
        counts.update(found[file_path])
    for loss in losses.values():
        logger.warning(loss)
    topics = {name: Topic(name, _RENAMED.get(kind, kind), n) for (name, kind), n in sorted(counts.items())}
    for name, topic in topics.items():
        if name.endswith("/compressed") and name.removesuffix("/compressed") in topics:
            topics[name] = replace(topic, empty=_begins_empty(found, topic))
    return found, topics, losses


def _begins_empty(files: dict[Path, _Counts], topic: Topic) -> bool:
    for path in (path for path, counts in files.items() if counts.get((topic.name, topic.type))):
        with _naming_damage(path), open_file(path) as file:
            for *_, data in file.storage.records([topic.name]):
                return len(data) < _SMALLEST_PICTURE
    return False


def _count(path: Path) -> tuple[_Counts, bool]:
    """Also whether the file has lost its index."""
    with _naming_damage(path), open_file(path) as file:
        counts = file.storage.counts()
    if file.cut_short and not counts:
        raise InputError(f"{path} is cut short or damaged before its first message")
    return counts, file.cut_short
