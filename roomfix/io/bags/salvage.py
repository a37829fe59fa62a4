"""Reads a recording that has no index from its start, passing over what is damaged. rosbags refuses these."""

from __future__ import annotations

import bz2
import io
import mmap
import re
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

from lz4.frame import LZ4FrameDecompressor
from rosbags.rosbag1.reader import Header, ReaderError, RecordType, normalize, read_bytes, read_uint32
from rosbags.typesys.msg import normalize_msgtype

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["MCAP_MAGIC", "MCAP_MESSAGE", "ROS1_MAGIC", "Record", "salvage_mcap", "salvage_ros1", "zstd"]

MCAP_MAGIC = b"\x89MCAP0\r\n"
ROS1_MAGIC = b"#ROSBAG V2.0\n"
MAX_RECORD_BYTES = 1 << 30

Record: TypeAlias = tuple[str, str, int, bytes]
"""Topic, type, the recorder's time in nanoseconds, and the serialized message."""

_SCHEMA, _CHANNEL, MCAP_MESSAGE, _CHUNK = 3, 4, 5, 6
_DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    "zstd": zstd.ZstdDecompressor,
    "lz4": LZ4FrameDecompressor,
    "bz2": bz2.BZ2Decompressor,
}
_TORN = (ReaderError, struct.error, KeyError, ValueError, RuntimeError, OSError, zstd.ZstdError)
_MCAP_CHUNK = re.compile(
    rb"\x06.{4}\0{4}.{20}\0{4}.{4}(?:\x04\0\0\0zstd|\x03\0\0\0lz4|\0{4}).{4}\0{4}(?<!\0{8})", re.DOTALL
)
_MCAP_MESSAGE = re.compile(rb"\x05.{3}\0{5}[^\0]\0", re.DOTALL)
_OPENING_BYTES = 1 << 16
_ROS1_CHUNK = re.compile(
    rb".\0\0\0(?:\x04\0\0\0op=\x05|\x09\0\0\0size=.{4}|.\0\0\0compression=(?:none|bz2|lz4)){3}", re.DOTALL
)


def _past_damage(
    path: Path, start: int, read_one: Callable[[BinaryIO], Iterator[Record]], landmark: re.Pattern[bytes]
) -> Iterator[Record]:
    """Reads record after record. After one that makes no sense, it goes on at the next `landmark`."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        while start < len(content):
            try:
                file.seek(start)
                yield from read_one(file)
                start = file.tell()
            except _TORN:
                found = landmark.search(content, start + 1)
                start = found.start() if found else len(content)


def salvage_mcap(path: Path) -> Iterator[Record]:
    types: dict[int, str] = {}
    channels: dict[int, tuple[str, str]] = {}

    def read_one(file: BinaryIO) -> Iterator[Record]:
        kind, size = struct.unpack("<BQ", file.read(9))
        if not kind or size > MAX_RECORD_BYTES:
            raise ValueError("no record")
        body = file.read(size)
        if kind == _CHUNK:
            compression = _text(body, 28)
            yield from _each(_unpack(body[40 + len(compression) :], compression), read_one)
        elif len(body) < size:
            raise ValueError("cut short")
        elif kind == _SCHEMA:
            types[struct.unpack_from("<H", body)[0]] = _text(body, 2)
        elif kind == _CHANNEL:
            channel, schema = struct.unpack_from("<HH", body)
            channels[channel] = _text(body, 4), types.get(schema, "")
        elif kind == MCAP_MESSAGE:
            channel, _, time = struct.unpack_from("<HIQ", body)
            if channel in channels:
                yield *channels[channel], time, body[22:]

    with path.open("rb") as file:
        chunked = _MCAP_CHUNK.search(file.read(_OPENING_BYTES))
    return _past_damage(path, len(MCAP_MAGIC), read_one, _MCAP_CHUNK if chunked else _MCAP_MESSAGE)


def _each(chunk: bytes, read_one: Callable[[BinaryIO], Iterator[Record]]) -> Iterator[Record]:
    records = io.BytesIO(chunk)
    while records.tell() < len(chunk):
        yield from read_one(records)


def _text(body: bytes, at: int) -> str:
    return body[at + 4 : at + 4 + struct.unpack_from("<I", body, at)[0]].decode()


def _unpack(data: bytes, compression: str) -> bytes:
    """As much of a chunk as is there."""
    return data if compression in ("", "none") else _DECOMPRESSORS[compression]().decompress(data)


def salvage_ros1(path: Path) -> Iterator[Record]:
    connections: dict[int, tuple[str, str]] = {}

    def read_one(file: BinaryIO) -> Iterator[Record]:
        header = Header.read(file)
        kind, size = header.get_uint8("op"), min(read_uint32(file), MAX_RECORD_BYTES)
        if kind == RecordType.CHUNK:
            # The recorder fills in a chunk's size only when it closes it.
            chunk = _unpack(file.read(size or MAX_RECORD_BYTES), header.get_string("compression"))
            yield from _each(chunk, read_one)
        elif kind == RecordType.CONNECTION:
            file.seek(-4, io.SEEK_CUR)
            type_name = normalize_msgtype(Header.read(file).get_string("type"))
            connections[header.get_uint32("conn")] = normalize(header.get_string("topic")), type_name
        elif kind == RecordType.MSGDATA and (connection := connections.get(header.get_uint32("conn"))):
            yield *connection, header.get_time("time"), read_bytes(file, size)
        else:
            file.seek(size, io.SEEK_CUR)

    # Topics are declared in the first chunk that has them, which may be lost, and again in the index.
    with path.open("rb") as file, suppress(*_TORN, OverflowError):
        file.seek(len(ROS1_MAGIC))
        header = Header.read(file)
        file.seek(header.get_uint64("index_pos"))
        for _ in range(header.get_uint32("conn_count")):
            yield from read_one(file)
    yield from _past_damage(path, len(ROS1_MAGIC), read_one, _ROS1_CHUNK)
