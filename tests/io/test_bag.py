import shutil
import sqlite3
import struct

import pytest

from roomfix.core.errors import InputError
from roomfix.io.bags.bag import Bag, bag_name, is_bag
from roomfix.sim.messages import TYPES

FORMATS = [
    ("mcap", None),
    ("mcap", "STORAGE"),
    ("mcap", "FILE"),
    ("mcap", "MESSAGE"),
    ("sqlite3", None),
    ("sqlite3", "FILE"),
    ("sqlite3", "MESSAGE"),
    ("ros1", None),
    ("ros1", "BZ2"),
    ("ros1", "LZ4"),
]


def driven(path):
    return [message.pose.pose.position.x for _, _, message in Bag(path).messages({"/odom"})]


def expected(entries):
    return [message.pose.pose.position.x for topic, _, message in entries if topic == "/odom"]


def data_file(path):
    return path if path.is_file() else next(file for file in path.iterdir() if file.suffix != ".yaml")


@pytest.fixture(scope="module")
def long_drive(make):
    return make.drive(60)


@pytest.mark.parametrize(("storage", "compression"), FORMATS)
def test_every_format_gives_the_same_messages(make, tmp_path, caplog, storage, compression):
    entries = make.drive(2)
    path = make.write_bag(tmp_path / "run", entries, storage, compression)
    assert {name: topic.count for name, topic in Bag(path).topics.items()} == dict.fromkeys(
        ["/odom", "/imu/data_raw", "/imu/mag"], 40
    )
    assert driven(path) == driven(data_file(path)) == expected(entries)
    assert not caplog.text


@pytest.mark.parametrize(("storage", "compression"), [kind for kind in FORMATS if kind[1] != "BZ2"])
def test_a_bag_cut_short_gives_its_start_and_names_the_loss(
    make, long_drive, tmp_path, caplog, storage, compression
):
    path = make.write_bag(tmp_path / "run", long_drive, storage, compression)
    file = data_file(path)
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 6 // 10])
    if path.is_dir():
        (path / "metadata.yaml").unlink()
    found = driven(path)
    assert 300 < len(found) <= 1200
    assert found == expected(long_drive)[: len(found)]
    assert "is cut short" in caplog.text


@pytest.fixture(scope="module")
def several_chunks(make):
    return make.drive(150)


@pytest.mark.parametrize("indexed", [True, False])
@pytest.mark.parametrize(
    ("storage", "compression"), [("mcap", "STORAGE"), ("sqlite3", None), ("ros1", None), ("ros1", "LZ4")]
)
def test_damage_in_the_middle_costs_only_that_part(
    make, several_chunks, tmp_path, caplog, storage, compression, indexed
):
    path = make.write_bag(tmp_path / "run", several_chunks, storage, compression)
    content = bytearray(data_file(path).read_bytes())
    begin, end = len(content) * 60 // 100, len(content) * 72 // 100
    content[begin:end] = bytes(end - begin)
    data_file(path).write_bytes(content if indexed else content[:-100])
    found, whole = driven(path), expected(several_chunks)
    assert found == sorted(set(found) & set(whole))
    assert len(whole) / 3 < len(found) < len(whole)
    assert (found[0], found[-1]) == (0, pytest.approx(whole[-1], abs=1))
    assert len(Bag(path).losses) == caplog.text.count("damaged") == 1


def test_an_mcap_without_chunks_is_read_past_damage(make, tmp_path, caplog):
    def record(kind, body):
        return struct.pack("<BQ", kind, len(body)) + body

    def text(words):
        return struct.pack("<I", len(words)) + words

    kind = "nav_msgs/msg/Odometry"
    records = [
        record(3, b"\1\0" + text(kind.encode()) + text(b"ros2msg") + text(b"")),
        record(4, b"\1\0\1\0" + text(b"/odom") + text(b"cdr") + text(b"")),
    ]
    for x in range(20):
        data = bytes(TYPES.serialize_cdr(make.odom(x, x), kind))
        records.append(record(5, struct.pack("<HIQQ", 1, 0, x, x) + data) if x != 7 else b"\xff" * 300)
    (tmp_path / "run.mcap").write_bytes(b"\x89MCAP0\r\n" + b"".join(records))
    assert driven(tmp_path / "run.mcap") == [x for x in range(20) if x != 7]
    assert "its 19 whole messages are read" in caplog.text


def test_one_ruined_file_of_a_split_bag_leaves_the_others(make, tmp_path, caplog):
    entries, split = make.drive(1), tmp_path / "split"
    split.mkdir()
    for number in (0, 2):
        part = make.write_bag(tmp_path / f"part{number}", entries[15 * number : 15 * number + 30])
        data_file(part).rename(split / f"split_{number}.mcap")
    (split / "split_1.mcap").write_bytes(bytes(4096))
    assert driven(split) == expected(entries)
    assert "split_1.mcap is no MCAP" in caplog.text


def test_a_ros1_bag_that_is_still_active_is_read(make, tmp_path):
    entries = make.drive(2)
    content = bytearray(make.write_bag(tmp_path / "run.bag", entries, "ros1").read_bytes())
    index = content.index(b"index_pos=") + len(b"index_pos=")
    content[index : index + 8] = bytes(8)
    chunk = content.index(b"compression=none")
    size_at = next(at for at in range(chunk, chunk + 60) if content[at + 8 : at + 16] == b"\x04\0\0\0op=\x07")
    content[size_at : size_at + 4] = bytes(4)
    (tmp_path / "run.bag.active").write_bytes(content)
    assert driven(tmp_path / "run.bag.active") == expected(entries)


def test_messages_in_a_write_ahead_log_are_read_and_the_files_stay_as_they_are(make, tmp_path):
    database = data_file(make.write_bag(tmp_path / "run", make.drive(1), "sqlite3"))
    recorder = sqlite3.connect(database)
    recorder.execute("PRAGMA journal_mode = WAL")
    columns = "INSERT INTO messages (topic_id, timestamp, data)"
    recorder.execute(f"{columns} SELECT topic_id, timestamp + 1000000000, data FROM messages")
    recorder.commit()
    crashed = shutil.copytree(tmp_path / "run", tmp_path / "what? #1")
    recorder.close()
    before = {file: file.read_bytes() for file in crashed.iterdir()}
    assert len(driven(crashed)) == 40
    assert {file: file.read_bytes() for file in crashed.iterdir()} == before


def test_split_files_are_read_by_number_without_metadata(make, tmp_path, caplog):
    entries, split = make.drive(3), tmp_path / "split"
    split.mkdir()
    for number in range(12):
        part = make.write_bag(tmp_path / f"part{number}", entries[15 * number : 15 * number + 15])
        data_file(part).rename(split / f"split_{number}.mcap")
    (split / "split_12.mcap").touch()
    assert driven(split) == expected(entries)
    assert "no readable metadata.yaml" in caplog.text
    assert "split_12.mcap is empty" in caplog.text


def test_stale_metadata_hides_no_message_and_a_missing_file_is_named(make, tmp_path, caplog):
    metadata = make.write_bag(tmp_path / "run", make.drive(1), "sqlite3") / "metadata.yaml"
    stale = metadata.read_text().replace("/odom", "/other").replace("- run.db3", "- run.db3\n  - run_1.db3")
    metadata.write_text(stale)
    assert len(driven(metadata.parent)) == 20
    assert "lacks run_1.db3" in caplog.text


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "is no bag"),
        ({"a.mcap": b""}, "is empty"),
        ({"a.db3": b"hello"}, "no MCAP, sqlite3 or ROS 1 bag"),
        ({"a.mcap": b"\x89MCAP0\r\n\x01"}, "before its first message"),
        ({"a.mcap.zstd": b"\x28\xb5\x2f\xfd"}, "before its first message"),
        ({"a.mcap": b"\x89MCAP1\r\n"}, "version of its format"),
        ({"a.bag": b"", "b.bag": b""}, "several bags; name them: a.bag, b.bag"),
        ({"metadata.yaml": b"rosbag2_bagfile_information: {version: 99}"}, "version 99"),
        ({"metadata.yaml": b"rosbag2_bagfile_information: {version: 8, relative_file_paths: [a]}"}, "lacks"),
    ],
)
def test_what_is_no_usable_bag_is_refused_with_the_cause(tmp_path, files, cause):
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        Bag(tmp_path)


def test_names(make, tmp_path):
    folder = make.write_bag(tmp_path / "run.v2", make.drive(1))
    assert bag_name(folder) == bag_name(folder / "metadata.yaml") == "run.v2"
    assert bag_name("day.1.db3.zstd") == "day.1"
    assert is_bag(folder)
    assert not is_bag(tmp_path)


def test_chunks_that_overlap_in_time_are_merged(make, long_drive, tmp_path):
    """A bag that was put together topic by topic. Each topic fills more than one chunk of 1 MB."""
    entries = [entry for entry in long_drive * 3 if entry[0] != "/imu/mag"]
    path = make.write_bag(tmp_path / "run", sorted(entries, key=lambda entry: entry[:2]))
    times = [time - make.START for _, time, _ in Bag(path).raw({"/odom", "/imu/data_raw"})]
    assert times == pytest.approx(sorted(time for _, time, _ in entries), abs=1e-6)
