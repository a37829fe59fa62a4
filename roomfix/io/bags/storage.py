"""One file of a bag, whole, damaged or cut short: MCAP, sqlite3 or ROS 1, plain or compressed."""

from __future__ import annotations

import bisect
import itertools
import os
import shutil
import sqlite3
import struct
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import Protocol

from rosbags import rosbag1
from rosbags.rosbag2.storage_mcap import ChunkInfo, McapReader, decompress

from roomfix.core.errors import InputError
from roomfix.io.bags.salvage import (
    MCAP_MAGIC,
    MCAP_MESSAGE,
    ROS1_MAGIC,
    Record,
    salvage_mcap,
    salvage_ros1,
    zstd,
)

_CHUNK_HEAD = struct.Struct("<33xI4x")
"""A chunk record up to the name of its compression. Only its checksum is not in the index too."""
_MESSAGE_HEAD = struct.Struct("<BQH4xQ8x")
"""A record's opcode and size, which take 9 bytes, and then a message's channel and time of recording."""
_TIME = itemgetter(2)
_SQLITE_MAGIC = b"SQLite format 3\0"
_ROWS = "SELECT rowid, topic_id, CAST(timestamp AS INTEGER), CAST(data AS BLOB) FROM messages"


class Storage(Protocol):
    def counts(self) -> dict[tuple[str, str], int]:
        """How many messages there are of each topic and type."""

    def records(self, topics: Collection[str], since: int = 0) -> Iterator[Record]:
        """With an index, it skips most of what was recorded before `since`, in nanoseconds."""


@dataclass(frozen=True)
class _Mcap:
    """rosbags reads the index. The chunks are read here, twice as fast, and a damaged one is skipped."""

    reader: McapReader

    def counts(self) -> dict[tuple[str, str], int]:
        counts: Counter[tuple[str, str]] = Counter()
        for connection in self.reader.connections:
            counts[connection.topic, connection.msgtype] += connection.msgcount
        return counts

    def records(self, topics: Collection[str], since: int = 0) -> Iterator[Record]:
        if not self.reader.chunks:
            return (record for record in salvage_mcap(Path(str(self.reader.path))) if record[0] in topics)
        channels = {
            one.id: (one.topic, one.msgtype) for one in self.reader.connections if one.topic in topics
        }
        return itertools.chain.from_iterable(self._in_order(channels, since))

    def _in_order(self, channels: Mapping[int, tuple[str, str]], since: int) -> Iterator[list[Record]]:
        """Chunks may overlap in time, so a record waits until no unread chunk can precede it."""
        chunks = [chunk for chunk in self.reader.chunks if any(map(chunk.channel_count.get, channels))]
        chunks = [chunk for chunk in chunks if chunk.message_end_time >= since]
        waiting: list[Record] = []
        for chunk in sorted(chunks, key=attrgetter("message_start_time")):
            due = bisect.bisect_right(waiting, chunk.message_start_time, key=_TIME)
            yield waiting[:due]
            del waiting[:due]
            with suppress(Exception):  # Decompressors each have their own kinds. The bag counts the loss.
                waiting += self._read(chunk, channels)
            waiting.sort(key=_TIME)
        yield waiting

    def _read(self, chunk: ChunkInfo, channels: Mapping[int, tuple[str, str]]) -> list[Record]:
        file = self.reader.bio
        assert file
        file.seek(chunk.chunk_start_offset)
        (checksum,) = _CHUNK_HEAD.unpack(file.read(_CHUNK_HEAD.size))
        file.seek(len(chunk.compression) + 8, os.SEEK_CUR)
        packed = file.read(chunk.compressed_size)
        content = decompress(packed, chunk.compression, chunk.uncompressed_size, checksum)
        # The padding lets a last record of another kind be unpacked as if it were a message.
        end, content = len(content), content + bytes(_MESSAGE_HEAD.size)
        records, start, first, last = [], 0, chunk.message_start_time, chunk.message_end_time
        while start < end:
            kind, size, channel, time = _MESSAGE_HEAD.unpack_from(content, start)
            data_start, start = start + _MESSAGE_HEAD.size, start + 9 + size
            if kind == MCAP_MESSAGE and channel in channels and first <= time <= last:
                topic, type_name = channels[channel]
                records.append((topic, type_name, time, content[data_start:start]))
        if start > end:
            raise ValueError("A record runs past the end of its chunk.")
        return records


@dataclass(frozen=True)
class _Ros1:
    reader: rosbag1.Reader

    def counts(self) -> dict[tuple[str, str], int]:
        counts: Counter[tuple[str, str]] = Counter()
        for connection in self.reader.connections:
            # Its own count comes from the indexes between the chunks, and so would hide their loss.
            count = sum(chunk.connection_counts.get(connection.id, 0) for chunk in self.reader.chunk_infos)
            counts[connection.topic, connection.msgtype] += count
        return counts

    def records(self, topics: Collection[str], since: int = 0) -> Iterator[Record]:
        connections = [connection for connection in self.reader.connections if connection.topic in topics]
        if not connections:  # The reader takes an empty list to mean all.
            return
        ends, start, time = sorted(chunk.end_time - 1 for chunk in self.reader.chunk_infos), since, 0
        while True:
            try:
                for connection, time, data in self.reader.messages(connections, start):
                    yield connection.topic, connection.msgtype, time, data
                return
            except Exception:  # The reader and the decompressors each have their own kinds.
                # Go on behind the chunk that was being read. If it was the next that failed, so will this.
                if (chunk := bisect.bisect_left(ends, max(start, time))) == len(ends):
                    return
                start = ends[chunk] + 1


@dataclass(frozen=True)
class _Salvaged:
    scan: Callable[[], Iterator[Record]]

    def counts(self) -> dict[tuple[str, str], int]:
        return Counter(record[:2] for record in self.scan())

    def records(self, topics: Collection[str], since: int = 0) -> Iterator[Record]:
        return (record for record in self.scan() if record[0] in topics)


@dataclass(frozen=True)
class _Database:
    """Read with sqlite3 itself: rosbags leaves out the write-ahead log that a power loss leaves behind."""

    connection: sqlite3.Connection
    size: int

    def _topics(self) -> dict[int, tuple[str, str]]:
        return {row[0]: row[1:] for row in self.connection.execute("SELECT id, name, type FROM topics")}

    def counts(self) -> dict[tuple[str, str], int]:
        return self._counts

    @cached_property
    def _counts(self) -> dict[tuple[str, str], int]:
        topics = self._topics()
        counts = Counter(dict.fromkeys(topics.values(), 0))
        for key, count in self.connection.execute("SELECT topic_id, count(*) FROM messages GROUP BY 1"):
            counts[topics[key]] += count
        return counts

    def records(self, topics: Collection[str], since: int = 0) -> Iterator[Record]:
        wanted = {key: topic for key, topic in self._topics().items() if topic[0] in topics}
        later = f"AND timestamp >= {since:d}" if since else ""
        query = f"{_ROWS} WHERE topic_id IN ({','.join('?' * len(wanted))}) {later} ORDER BY timestamp"
        reached = 0
        try:
            for row, key, time, data in self.connection.execute(query, list(wanted)):
                reached = max(reached, row)
                yield *wanted[key], time, data
        except (sqlite3.DatabaseError, KeyError):
            yield from (record for record in self.salvage(reached + 1) if record[0] in topics)

    def salvage(self, row: int = 0) -> Iterator[Record]:
        """In the order of writing. Where pages are damaged, it feels its way to the next sound row."""
        topics, missed = self._topics(), 0
        while row < self.size:
            try:
                for found, key, time, data in self.connection.execute(f"{_ROWS} WHERE rowid >= ?", [row]):
                    if found >= row and key in topics:
                        row, missed = found + 1, 0
                        yield *topics[key], time, data
                return
            except sqlite3.DatabaseError:
                missed += 1
                row += 1 + missed // 8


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
    return _Mcap(reader) if isinstance(reader, McapReader) else _Ros1(reader)


def _database(path: Path, stack: ExitStack) -> Storage:
    mode = "immutable=1"
    log = path.with_name(f"{path.name}-wal")
    if log.is_file() and log.stat().st_size:
        # Replaying the log writes, and the user's files are never written to.
        scratch = _scratch(stack)
        shutil.copyfile(log, scratch / log.name)
        path, mode = Path(shutil.copyfile(path, scratch / path.name)), "mode=rw"
    connection = sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True, check_same_thread=False)
    database = _Database(stack.enter_context(closing(connection)), path.stat().st_size)
    try:
        database.counts()
    except (sqlite3.DatabaseError, KeyError):
        # Only with this does sqlite open a file that is shorter than its header says.
        connection.execute("PRAGMA writable_schema = ON")
        return _Salvaged(database.salvage)
    return database
