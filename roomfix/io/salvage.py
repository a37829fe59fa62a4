"""Reads a recording that has no index from its start, as far as it is whole. rosbags refuses these."""

from __future__ import annotations

import bz2
import io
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

__all__ = ["MCAP_MAGIC", "ROS1_MAGIC", "Record", "salvage_mcap", "salvage_ros1", "zstd"]

MCAP_MAGIC = b"\x89MCAP0\r\n"
ROS1_MAGIC = b"#ROSBAG V2.0\n"
MAX_RECORD_BYTES = 1 << 30

Record: TypeAlias = tuple[str, str, int, bytes]
"""Topic, type, the recorder's time in nanoseconds, and the serialized message."""

_SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _DATA_END = 3, 4, 5, 6, 15
_DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    "zstd": zstd.ZstdDecompressor,
    "lz4": LZ4FrameDecompressor,
    "bz2": bz2.BZ2Decompressor,
}
_TORN = (ReaderError, struct.error, KeyError, ValueError, RuntimeError, OSError, zstd.ZstdError)


def salvage_mcap(path: Path) -> Iterator[Record]:
    types: dict[int, str] = {}
    channels: dict[int, tuple[str, str]] = {}
    with path.open("rb") as file, suppress(*_TORN):
        file.seek(len(MCAP_MAGIC))
        for kind, body in _mcap_records(file):
            if kind == _SCHEMA:
                types[struct.unpack_from("<H", body)[0]] = _text(body, 2)
            elif kind == _CHANNEL:
                channel, schema = struct.unpack_from("<HH", body)
                channels[channel] = _text(body, 4), types.get(schema, "")
            elif kind == _MESSAGE:
                channel, _, time = struct.unpack_from("<HIQ", body)
                yield *channels[channel], time, body[22:]


def _mcap_records(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    while head := file.read(9):
        kind, size = struct.unpack("<BQ", head)
        if kind in (0, _DATA_END):
            return
        body = file.read(min(size, MAX_RECORD_BYTES))
        if kind == _CHUNK:
            compression = _text(body, 28)
            yield from _mcap_records(_unpack(body[40 + len(compression) :], compression))
        elif len(body) == size:
            yield kind, body


def _text(body: bytes, at: int) -> str:
    return body[at + 4 : at + 4 + struct.unpack_from("<I", body, at)[0]].decode()


def _unpack(data: bytes, compression: str) -> BinaryIO:
    """As much of a chunk as is there."""
    if compression not in ("", "none"):
        data = _DECOMPRESSORS[compression]().decompress(data)
    return io.BytesIO(data)


def salvage_ros1(path: Path) -> Iterator[Record]:
    with path.open("rb") as file, suppress(*_TORN):
        file.seek(len(ROS1_MAGIC))
        yield from _ros1_records(file, path.stat().st_size, {})


def _ros1_records(file: BinaryIO, end: int, connections: dict[int, tuple[str, str]]) -> Iterator[Record]:
    while file.tell() < end:
        header = Header.read(file)
        kind, size = header.get_uint8("op"), min(read_uint32(file), MAX_RECORD_BYTES)
        if kind == RecordType.CHUNK:
            # The recorder fills in a chunk's size only when it closes it.
            chunk = _unpack(file.read(size or MAX_RECORD_BYTES), header.get_string("compression"))
            length = chunk.seek(0, io.SEEK_END)
            chunk.seek(0)
            yield from _ros1_records(chunk, length, connections)
        elif kind == RecordType.CONNECTION:
            file.seek(-4, io.SEEK_CUR)
            type_name = normalize_msgtype(Header.read(file).get_string("type"))
            connections[header.get_uint32("conn")] = normalize(header.get_string("topic")), type_name
        elif kind == RecordType.MSGDATA:
            yield *connections[header.get_uint32("conn")], header.get_time("time"), read_bytes(file, size)
        else:
            file.seek(size, io.SEEK_CUR)
