import pytest
from rosbags.rosbag2 import Reader, Writer

from roomfix.cli.main import main


def copy_start(bag, target, seconds):
    with Reader(bag) as reader, Writer(target, version=9) as writer:
        copies = {
            each.id: writer.add_connection(
                each.topic, each.msgtype, msgdef=each.msgdef.data, rihs01=each.digest
            )
            for each in reader.connections
        }
        for connection, time, data in reader.messages(stop=reader.start_time + int(seconds * 1e9)):
            writer.write(copies[connection.id], time, data)


def test_cutting_a_bag_short_changes_no_earlier_pose_or_room(sample_site, sample_bags, tmp_path):
    cuts = {"early": 9.23, "late": 31.07}
    for name, seconds in cuts.items():
        copy_start(sample_bags / "run", tmp_path / name, seconds)
    bags = [sample_bags / "run", *(tmp_path / name for name in cuts)]
    assert main(["localize", str(sample_site), *map(str, bags), "--out", str(tmp_path / "out")]) == 0
    for ending in (".tum", ".rooms.csv", ".covariance.csv"):
        whole = (tmp_path / "out" / f"run{ending}").read_text().splitlines()
        for name, seconds in cuts.items():
            start = (tmp_path / "out" / f"{name}{ending}").read_text().splitlines()
            assert 10 * (seconds - 4) < len(start) < len(whole)
            assert start == whole[: len(start)]


@pytest.mark.parametrize(
    "content, cause", [(None, "does not exist"), (b"", "empty"), (b"no bag" * 99, "bad.mcap")]
)
def test_a_bad_bag_is_named_and_earlier_results_stay(sample_site, tmp_path, capsys, content, cause):
    if content is not None:
        (tmp_path / "bad.mcap").write_bytes(content)
    earlier = tmp_path / "bad.tum"
    earlier.write_text("1 0 0 0 0 0 0 1\n")
    assert main(["localize", str(sample_site), str(tmp_path / "bad.mcap"), "--out", str(tmp_path)]) != 0
    assert cause in capsys.readouterr().err
    assert earlier.read_text() == "1 0 0 0 0 0 0 1\n"
