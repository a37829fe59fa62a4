import pytest

from roomfix.core.errors import SettingsError
from roomfix.core.settings.localizer import LocalizerSettings
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.parameters import config_folder, load_parameters

FILE = """\
tb1:
  localizer:
    ros__parameters: {mag_unit: gauss, imu_topic: own}
/**:
  ros__parameters:
    use_sim_time: true
    imu_topic: shared
    imu_rotation: [180, 0, 0]
    rate: 5
"""


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "robot.yaml").write_bytes(text.encode(encoding))
    return load_parameters(tmp_path / "robot.yaml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_one_file_holds_all_groups(tmp_path, encoding):
    parameters = load(tmp_path, FILE.replace("\n", "\r\n"), encoding)
    assert parameters.settings(LocalizerSettings).rate == 5
    wanted = RobotSettings(mag_unit="gauss", imu_topic="own", imu_rotation=(180, 0, 0))
    assert parameters.settings(RobotSettings) == wanted


def test_options_win_over_a_nodes_section_and_that_over_wildcards(tmp_path):
    parameters = load(tmp_path, FILE)
    assert parameters.settings(RobotSettings, node="recognizer").imu_topic == "shared"
    assert parameters.settings(RobotSettings, node="localizer").imu_topic == "own"
    assert parameters.settings(RobotSettings, {"imu_topic": "typed"}).imu_topic == "typed"


def test_nodes_that_differ_are_not_merged_silently(tmp_path):
    parameters = load(tmp_path, FILE + "recognizer:\n  ros__parameters: {imu_topic: other}\n")
    with pytest.raises(SettingsError, match="nodes differ in imu_topic"):
        parameters.settings(RobotSettings)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (FILE.replace("mag_unit", "mag_units"), "mag_units is no setting; the nearest is mag_unit"),
        (FILE.replace("rate: 5", "rate: -5"), "rate cannot be -5"),
        (FILE.replace("180, 0, 0", "180, 0"), "too few values"),
        (FILE.replace("ros__", "ros_"), "two underscores"),
        (FILE + "    rate: 6\n", "duplicate key"),
        ("a: [", "not valid YAML"),
        ("- a", "expected 'name: value'"),
    ],
)
def test_a_bad_file_is_refused_in_one_line(tmp_path, text, cause):
    with pytest.raises(SettingsError, match=cause) as refusal:
        load(tmp_path, text)
    assert "\n" not in str(refusal.value)


def test_shipped_robots_load_by_name_and_others_are_refused():
    with pytest.raises(SettingsError, match=r"known robot \(.*nao"):
        load_parameters("neo")
    for path in config_folder().glob("*.yaml"):
        assert load_parameters(path.stem).path == path


@pytest.mark.parametrize(("size", "cause"), [(0, "is empty"), (10**10, "too large")])
def test_a_failed_export_or_a_recording_is_no_robot(tmp_path, size, cause):
    with (tmp_path / "robot.yaml").open("wb") as file:
        file.truncate(size)
    with pytest.raises(SettingsError, match=cause):
        load_parameters(tmp_path / "robot.yaml")
