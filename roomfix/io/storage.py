"""One file of a bag, whole or cut short: MCAP, sqlite3 or ROS 1, plain or compressed."""

from __future__ import annotations

import shutil
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from rosbags import rosbag1
from rosbags.rosbag2.storage_mcap import McapReader

from roomfix.core.errors import InputError
from roomfix.io.salvage import MCAP_MAGIC, ROS1_MAGIC, Record, salvage_mcap, salvage_ros1, zstd

_SQLITE_MAGIC = b"SQLite format 3\0"


class Storage(Protocol):
    def counts(self) -> dict[tuple[str, str], int]:
        """How many messages there are of each topic and type."""

    def records(self, topics: Collection[str]) -> Iterator[Record]: ...


@dataclass(frozen=True)
class _Indexed:
    reader: McapReader | rosbag1.Reader

    def counts(self) -> dict[tuple[str, str], int]:
        counts: Counter[tuple[str, str]] = Counter()
        for connection in self.reader.connections:
            counts[connection.topic, connection.msgtype] += connection.msgcount
        return counts

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        connections = [connection for connection in self.reader.connections if connection.topic in topics]
        # The readers take an empty list to mean all.
        for connection, time, data in self.reader.messages(connections) if connections else ():
            yield connection.topic, connection.msgtype, time, data


@dataclass(frozen=True)
class _Salvaged:
    scan: Callable[[], Iterator[Record]]

    def counts(self) -> dict[tuple[str, str], int]:
        return Counter(record[:2] for record in self.scan())

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        return (record for record in self.scan() if record[0] in topics)


@dataclass(frozen=True)
class _Database:
    """Read with sqlite3 itself: rosbags leaves out the write-ahead log that a power loss leaves behind."""

    connection: sqlite3.Connection

    def _topics(self) -> dict[int, tuple[str, str]]:
        return {row[0]: row[1:] for row in self.connection.execute("SELECT id, name, type FROM topics")}

    def counts(self) -> dict[tuple[str, str], int]:
        topics = self._topics()
        counts = Counter(dict.fromkeys(topics.values(), 0))
        for key, count in self.connection.execute("SELECT topic_id, count(*) FROM messages GROUP BY 1"):
            counts[topics[key]] += count
        return counts

    def records(self, topics: Collection[str] | None = None, order: str = "timestamp") -> Iterator[Record]:
        wanted = {key: topic for key, topic in self._topics().items() if topics is None or topic[0] in topics}
        marks = ",".join("?" * len(wanted))
        query = f"SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({marks})"
        for key, time, data in self.connection.execute(f"{query} ORDER BY {order}", list(wanted)):
            yield *wanted[key], time, data

    def salvage(self) -> Iterator[Record]:
        with suppress(sqlite3.DatabaseError):
            yield from self.records(order="rowid")


@dataclass(frozen=True)
class OpenFile:
    storage: Storage
    ros1: bool = False

    @property
    def cut_short(self) -> bool:
        return isinstance(self.storage, _Salvaged)


@contextmanager
def open_file(path: Path) -> Iterator[OpenFile]:
    with ExitStack() as stack:
        plain = _unpacked(path, stack) if path.suffix == ".zstd" else path
        with plain.open("rb") as file:
            start = file.read(100)
        if start.startswith(MCAP_MAGIC):
            yield OpenFile(_indexed(McapReader(plain), stack) or _Salvaged(lambda: salvage_mcap(plain)))
        elif start.startswith(ROS1_MAGIC):
            storage = _indexed(rosbag1.Reader(plain), stack) or _Salvaged(lambda: salvage_ros1(plain))
            yield OpenFile(storage, ros1=True)
        elif start.startswith(_SQLITE_MAGIC):
            yield OpenFile(_database(plain, stack))
        elif start.startswith((MCAP_MAGIC[:5], ROS1_MAGIC[:9])):
            raise InputError(f"{path} has a version of its format that roomfix cannot read")
        elif not start and path.stat().st_size:
            yield OpenFile(_Salvaged(lambda: iter(())))
        else:
            raise InputError(f"{path} is {'no MCAP, sqlite3 or ROS 1 bag' if start else 'empty'}")


def _scratch(stack: ExitStack) -> Path:
    return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="roomfix-")))


def _unpacked(path: Path, stack: ExitStack) -> Path:
    plain = _scratch(stack) / path.stem
    # A stream that ends early leaves a file that is cut short, and is salvaged as one.
    with zstd.open(path) as source, plain.open("wb") as target, suppress(EOFError, zstd.ZstdError):
        while block := source.read1(1 << 20):
            target.write(block)
    return plain


def _indexed(reader: McapReader | rosbag1.Reader, stack: ExitStack) -> Storage | None:
    try:
        reader.open()
    except Exception:  # A torn index fails in as many ways as it has fields.
        return None
    stack.callback(reader.close)
    return _Indexed(reader)


def _database(path: Path, stack: ExitStack) -> Storage:
    mode = "immutable=1"
    log = path.with_name(f"{path.name}-wal")
    if log.is_file() and log.stat().st_size:
        # Replaying the log writes, and the user's files are never written to.
        scratch = _scratch(stack)
        shutil.copyfile(log, scratch / log.name)
        path, mode = Path(shutil.copyfile(path, scratch / path.name)), "mode=rw"
    connection = sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True, check_same_thread=False)
    database = _Database(stack.enter_context(closing(connection)))
    try:
        connection.execute("SELECT max(rowid) FROM messages")
    except sqlite3.DatabaseError:
        # Only with this does sqlite open a file that is shorter than its header says.
        connection.execute("PRAGMA writable_schema = ON")
        return _Salvaged(database.salvage)
    return database
