"""Which files make up a bag, and what it is called."""

import os
import re
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from roomfix.core.errors import InputError
from roomfix.io.videos import is_video

METADATA = "metadata.yaml"
NEWEST_VERSION = 9

_ENDING = re.compile(r"\.(mcap|db3|bag)(\.zstd|\.active)?$", re.IGNORECASE)
_PART = re.compile(r"(.*?)(?:_(\d+))?")


def bag_name(path: str | Path) -> str:
    """The folder's name, or the file's without its ending."""
    path = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps the name that the user gave it)
    if path.name == METADATA:
        return path.parent.name
    if is_video(path):
        return path.stem
    return path.name if path.is_dir() else _ENDING.sub("", path.name)


def is_bag(path: str | Path) -> bool:
    """Whether it is meant as one, by its names alone."""
    paths = Path(path).iterdir() if Path(path).is_dir() else [Path(path)]
    return any(entry.name == METADATA or (_ENDING.search(entry.name) and entry.is_file()) for entry in paths)


def bag_files(path: Path) -> tuple[list[Path], list[str]]:
    """The files in the order in which they were recorded, and a line for each sign of a loss."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if path.name == METADATA:
        path = path.parent
    if not path.is_dir():
        return [path], []
    listed = _listed(path / METADATA)
    present = [file for file in listed if file.is_file()]
    if missing := ", ".join(file.name for file in listed if file not in present):
        if not present:
            raise InputError(f"{path} lacks the files that its {METADATA} lists: {missing}")
        return present, [f"{path} lacks {missing}; the rest is read"]
    if present:
        return present, []
    files = _unlisted(path)
    losses = [f"{path} has no readable {METADATA}: the recording may have been cut short"]
    if len(files) > 1 and not files[-1].stat().st_size:
        losses.append(f"{files.pop()} is empty")
    return files, [] if ".bag" in files[0].suffixes else losses


def _listed(metadata: Path) -> list[Path]:
    """Only the list of files is trusted: counts and topics are often stale."""
    try:
        content = YAML(typ="safe").load(metadata.read_bytes())["rosbag2_bagfile_information"]
        if content["version"] > NEWEST_VERSION:
            raise InputError(
                f"{metadata.parent} has rosbag2 version {content['version']}, "
                f"and roomfix reads up to {NEWEST_VERSION}"
            )
        return [metadata.with_name(Path(name).name) for name in content["relative_file_paths"]]
    except (FileNotFoundError, YAMLError, KeyError, TypeError, ValueError):
        return []


def _unlisted(folder: Path) -> list[Path]:
    parts: dict[tuple[str, int], Path] = {}
    # Sorted so that a plain file wins over its compressed twin, which may be half written.
    for file in sorted(folder.iterdir(), reverse=True):
        if _ENDING.search(file.name) and file.is_file() and not file.name.startswith("."):
            stem, number = _PART.fullmatch(bag_name(file)).groups("-1")  # type: ignore[union-attr]
            parts[stem, int(number)] = file
    if not parts:
        raise InputError(f"{folder} is no bag: it holds no .mcap, .db3 or .bag file")
    files = [parts[key] for key in sorted(parts)]
    if len({stem for stem, _ in parts}) > 1:
        raise InputError(f"{folder} holds several bags; name them: {', '.join(file.name for file in files)}")
    return files
