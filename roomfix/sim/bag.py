"""Writes a recording as a rosbag2 in MCAP."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from rosbags.interfaces import (
    Connection,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from roomfix.core.progress import Progress, silently
from roomfix.sim.drivers import Drivers
from roomfix.sim.laser.robot import MountedHead
from roomfix.sim.messages import TYPES, nanoseconds
from roomfix.sim.publisher import Publisher
from roomfix.sim.recording import Recording

_UNSET = QosTime(0, 0)
_LATCHED = Qos(
    QosHistory.KEEP_LAST,
    1,
    QosReliability.RELIABLE,
    QosDurability.TRANSIENT_LOCAL,
    _UNSET,
    _UNSET,
    QosLiveliness.AUTOMATIC,
    _UNSET,
    avoid_ros_namespace_conventions=False,
)


def write_bag(
    path: Path,
    recording: Recording,
    drivers: Drivers | None = None,
    reference: bool = True,
    progress: Progress = silently,
    lasers: Sequence[MountedHead] = (),
) -> None:
    """`path` must not exist. With `reference`, the bag also holds the true poses and room names."""
    drivers = drivers or Drivers()
    writer = Writer(path, version=8, storage_plugin=StoragePlugin.MCAP)
    writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
    connections: dict[str, Connection] = {}
    seconds = groupby(
        Publisher(recording, drivers, lasers).everything(reference), lambda sent: int(sent.time)
    )
    with writer:
        for _, second in progress(seconds, f"Simulating {path.name}", int(recording.truth.seconds) + 1):
            for time, topic, message in second:
                kind = message.__msgtype__
                if topic not in connections:
                    offered = [_LATCHED] if topic == "tf_static" else []
                    connections[topic] = writer.add_connection(
                        drivers.topic(topic), kind, typestore=TYPES, offered_qos_profiles=offered
                    )
                recorded_at = nanoseconds(time + drivers.computer_clock)
                writer.write(connections[topic], recorded_at, TYPES.serialize_cdr(message, kind))
