import re
import subprocess
import sys

import pytest
import typer
from rich.console import Console

from roomfix.cli import console
from roomfix.cli.commands import doctor
from roomfix.cli.main import main
from roomfix.cli.options import with_settings
from roomfix.core.errors import InputError
from roomfix.core.settings.localizer import LocalizerSettings
from roomfix.core.settings.robot import RobotSettings


@pytest.mark.parametrize(
    ("failure", "status", "line"),
    [
        (InputError("[red]a[/b] :smile:\n\x1b[2J"), 1, "error: [red]a[/b] :smile: \\x1b[2J\n"),
        (PermissionError(13, "Permission denied", "site"), 1, "error: site: Permission denied\n"),
        (KeyboardInterrupt(), 130, ""),
    ],
)
def test_a_failure_is_one_line_of_plain_text(monkeypatch, capsys, failure, status, line):
    def failing():
        raise failure

    monkeypatch.setattr(doctor, "command", failing)
    assert main(["doctor"]) == status
    assert capsys.readouterr() == ("", line)


def test_help_lists_the_commands_without_loading_heavy_libraries():
    script = "import sys, roomfix.cli.main as m; m.main(['--help']); print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "evaluate" in done.stdout
    assert not {"torch", "onnxruntime", "cv2", "scipy", "matplotlib", "rclpy"} & set(done.stderr.split())


def test_version(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out.startswith("roomfix 0.")


def test_options_win_over_the_robots_file(tmp_path):
    (tmp_path / "my.yaml").write_text(
        "/**:\n  ros__parameters: {rate: 5, mag_unit: gauss, acceleration_negated: true}"
    )
    received, app = [], typer.Typer()

    @app.command()
    @with_settings
    def command(name: str, robot: RobotSettings, localizer: LocalizerSettings):
        received.extend([name, robot, localizer.rate])

    typed = ["--rate", "7", "--imu-rotation", "-90, 0, 0", "--no-acceleration-negated"]
    app(["a", "--robot", str(tmp_path / "my.yaml"), *typed], standalone_mode=False)
    assert received == ["a", RobotSettings(mag_unit="gauss", imu_rotation=(-90, 0, 0)), 7]


def test_an_option_out_of_range_is_refused(capsys):
    assert main(["doctor", "bag", "--camera-height", "-1"]) == 1
    assert "camera_height cannot be '-1'" in capsys.readouterr().err


def test_bars_nest_on_a_terminal_and_pass_every_item_on(monkeypatch, capsys):
    monkeypatch.setattr(console, "stderr", Console(stderr=True, force_terminal=True, force_interactive=True))
    console._display.cache_clear()
    pairs = [
        (a, b) for a in console.progress("xy", "[/outer]") for b in console.progress(iter("12"), "inner")
    ]
    console._display.cache_clear()
    assert pairs == [("x", "1"), ("x", "2"), ("y", "1"), ("y", "2")]
    assert "[/outer]" in capsys.readouterr().err


def test_nothing_slow_is_imported_before_ctrl_c_can_be_caught():
    script = "import sys, roomfix.cli.main; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert not {"typer", "rich", "numpy", "pydantic"} & set(done.stdout.split())


@pytest.mark.parametrize("command", ["survey", "evaluate", "run", "localize"])
def test_a_long_help_shows_ten_options_and_the_rest_on_request(capsys, command):
    counts = []
    for option in ("--help", "--help-all"):
        assert main([command, option]) == 0
        counts.append(len(re.findall(r"^│ [* ]{0,3}--(?!help)", capsys.readouterr().out, re.MULTILINE)))
    assert counts[0] == 10
    assert counts[1] > 30
