"""roomfix as pip and colcon install it, away from the checkout."""

import ast
import os
import runpy
import shutil
import subprocess
import sys
from importlib.metadata import packages_distributions
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from roomfix.cli.main import main

ROOT = Path(__file__).parents[1]
SHARED = ("package.xml", "config/default.yaml", "config/roomfix.rviz", "launch/roomfix.launch.py")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def imports(folder):
    """The top-level names of what it imports, besides the standard library and roomfix."""
    names = set()
    for node in (
        node for path in (ROOT / folder).rglob("*.py") for node in ast.walk(ast.parse(path.read_text()))
    ):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            names.add(node.module)
    return {name.partition(".")[0] for name in names} - {*sys.stdlib_module_names, "compression", "roomfix"}


def test_every_import_is_declared_in_setup_py_or_package_xml(monkeypatch):
    arguments = {}
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr("setuptools.setup", arguments.update)
    runpy.run_path("setup.py")
    extras = arguments["extras_require"]
    required = [*arguments["install_requires"], *extras["survey"], *extras["view"]]
    by_pip = {canonicalize_name(Requirement(line).name) for line in required}
    by_rosdep = {key.text for key in ElementTree.parse("package.xml").iter("exec_depend")}
    providers = packages_distributions()
    undeclared = [
        name
        for name in imports("roomfix") - by_rosdep
        if by_pip.isdisjoint(map(canonicalize_name, providers.get(name, [name])))
    ]
    assert undeclared == []
    # `ros2 launch` runs on the system's Python, which does not see what pip has installed.
    assert [name for name in imports("launch") if by_rosdep.isdisjoint((name, f"python3-{name}"))] == []


@pytest.fixture
def source(tmp_path):
    """A copy, since building writes beside the source."""
    left_out = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "*.mcap", "docs", "out", "ros2_ws")
    return shutil.copytree(ROOT, tmp_path / "source", ignore=left_out)


def test_installed_from_a_wheel_it_surveys_and_localizes_without_ros_or_torch(source, sample_bags, tmp_path):
    pip, prefix = (sys.executable, "-m", "pip"), tmp_path / "prefix"
    run(*pip, "wheel", "--no-index", "--no-deps", "--no-build-isolation", "--wheel-dir", tmp_path, source)
    shutil.rmtree(source)
    (wheel,) = tmp_path.glob("roomfix-*.whl")
    run(*pip, "install", "--no-index", "--no-deps", "--ignore-installed", "--prefix", prefix, wheel)
    assert all(any(prefix.glob(f"**/share/roomfix/{name}")) for name in SHARED)

    packages = next(prefix.glob("**/roomfix/__init__.py")).parents[1]
    page = Path("roomfix/view/static")
    assert {file.relative_to(packages) for file in (packages / page).rglob("*")} == {
        file.relative_to(ROOT) for file in (ROOT / page).rglob("*")
    }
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


@pytest.mark.parametrize(("in_ci", "outcome"), [("", "1 skipped"), ("true", "1 error")])
def test_without_rclpy_the_ros_tests_are_skipped_and_ci_fails(in_ci, outcome):
    hiding = "import sys, pytest; sys.modules['rclpy'] = None; pytest.main()"
    arguments = ["-p", "no:cacheprovider", ROOT / "tests" / "ros" / "test_subscriptions.py"]
    assert outcome in run(sys.executable, "-c", hiding, *arguments, env=os.environ | {"CI": in_ci})
