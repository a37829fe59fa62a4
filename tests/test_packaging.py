"""roomfix as pip and colcon install it, away from the checkout."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from roomfix.cli.main import main

ROOT = Path(__file__).parents[1]
SHARED = ("package.xml", "config/default.yaml", "config/roomfix.rviz", "launch/roomfix.launch.py")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    """A copy, since building writes beside the source."""
    left_out = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "bags", "docs", "out", "ros2_ws")
    return shutil.copytree(ROOT, tmp_path / "source", ignore=left_out)


def test_installed_from_a_wheel_it_surveys_and_localizes_without_ros_or_torch(source, sample_bags, tmp_path):
    pip, prefix = (sys.executable, "-m", "pip"), tmp_path / "prefix"
    run(*pip, "wheel", "--no-index", "--no-deps", "--no-build-isolation", "--wheel-dir", tmp_path, source)
    shutil.rmtree(source)
    (wheel,) = tmp_path.glob("roomfix-*.whl")
    run(*pip, "install", "--no-index", "--no-deps", "--ignore-installed", "--prefix", prefix, wheel)
    assert all(any(prefix.glob(f"**/share/roomfix/{name}")) for name in SHARED)

    packages = next(prefix.glob("**/roomfix/__init__.py")).parents[1]
    for absent in ("rclpy", "sklearn", "torch"):
        (packages / f"{absent}.py").write_text(f"raise ModuleNotFoundError(name='{absent}')")
    elsewhere = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(packages)}}
    finding = "from roomfix.io.parameters import find_parameters; print(find_parameters('default'))"
    assert Path(run(sys.executable, "-c", finding, **elsewhere).strip()).is_relative_to(prefix)
    (roomfix,) = prefix.glob("**/bin/roomfix")
    run(roomfix, "survey", sample_bags / "survey", "--out", "site", "--image-topic", "none", **elsewhere)
    run(roomfix, "localize", "site", sample_bags / "run", "--out", "out", "--robot", "default", **elsewhere)
    limits = ["--skip-seconds", "20", "--max-mean-error", "0.25"]
    assert main(["evaluate", str(tmp_path / "out"), str(sample_bags / "run"), *limits]) == 0

    with_camera = [roomfix, "survey", sample_bags / "survey", "--out", "site"]
    refused = subprocess.run(with_camera, capture_output=True, text=True, check=False, **elsewhere)
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
    assert "pip install '.[survey]'" in refused.stderr


@pytest.mark.skipif(not find_spec("colcon_ros"), reason="needs colcon")
def test_colcon_installs_the_programs_and_files_where_ros_looks(source, tmp_path):
    run(sys.executable, "-m", "colcon", "build", "--paths", source, cwd=tmp_path)
    prefix = tmp_path / "install" / "roomfix"
    programs = {path.name for path in (prefix / "lib" / "roomfix").iterdir()}
    assert programs >= {"roomfix", "roomfix_localizer", "roomfix_recognizer"}
    assert all((prefix / "share" / "roomfix" / name).is_file() for name in SHARED)
    assert (prefix / "share" / "ament_index" / "resource_index" / "packages" / "roomfix").is_file()
