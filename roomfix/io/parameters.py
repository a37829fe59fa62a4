"""Reads a robot's ROS 2 parameter file, which holds the settings of every group."""

from __future__ import annotations

import difflib
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from roomfix.core.errors import SettingsError
from roomfix.core.settings.groups import Group, all_groups, fill
from roomfix.io.output import Result, replacing

LARGEST_FILE = 1_000_000  # bytes

_SECTION = "ros__parameters"
_OF_ROS_ITSELF = {"use_sim_time", "qos_overrides", "start_type_description_service"}


@dataclass(frozen=True)
class Parameters:
    path: Path | None = None
    sections: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """The values under each node's name; wildcards end in `*`."""

    def is_from(self, path: Path) -> bool:
        return self.path is not None and path.exists() and path.samefile(self.path)

    def settings(
        self, group: type[Group], overrides: Mapping[str, Any] | None = None, node: str = ""
    ) -> Group:
        """`overrides` win over the file, and a node's section over wildcards. Without `node`, all count."""
        shared: dict[str, Any] = {}
        own: dict[str, Any] = {}
        overrides = overrides or {}
        for name, values in self.sections.items():
            if name.endswith("*"):
                shared.update(values)
            elif not node or name.rpartition("/")[2] == node:
                for key in values.keys() & group.model_fields.keys() - overrides.keys():
                    if own.setdefault(key, values[key]) != values[key]:
                        raise SettingsError(f"{self.path}: nodes differ in {key}; give it as an option")
        return fill(group, {**shared, **own, **overrides})


def config_folder() -> Path:
    """Where the shipped parameter files are: in a checkout, or under the prefix installed to."""
    package = Path(__file__).resolve().parents[1]
    prefixes = [
        *map(str, package.parents),
        *os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep),
        sys.prefix,
    ]
    installed = [Path(prefix, "share", "roomfix", "config") for prefix in prefixes if prefix]
    checkout = package.parent / "config"
    return next(
        filter(Path.is_dir, [] if (package.parent / "package.xml").is_file() else installed), checkout
    )


def find_parameters(robot: str | Path) -> Path:
    """The file of a shipped robot's name, or the file at a path."""
    shipped = {path.stem: path for path in sorted(config_folder().glob("*.yaml"))}
    if Path(robot).is_file():
        return Path(robot)
    if str(robot).lower() in shipped:
        return shipped[str(robot).lower()]
    raise SettingsError(f"{robot} is neither a parameter file nor a known robot ({', '.join(shipped)})")


def load_parameters(robot: str | Path | None) -> Parameters:
    """Reads and checks the file of `find_parameters`. Without a robot, every setting has its default."""
    if not robot:
        return Parameters()
    path = find_parameters(robot)
    if not 0 < (size := path.stat().st_size) <= LARGEST_FILE:
        raise SettingsError(f"{path} is {'too large for a parameter file' if size else 'empty'}")
    try:
        content = YAML(typ="safe", pure=True).load(path.read_bytes())
        sections = dict(_sections(content or {}))
        for values in sections.values():
            check_names(values)
            for group in all_groups():
                fill(group, values)
    except (YAMLError, RecursionError) as error:
        raise SettingsError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    except SettingsError as error:
        raise SettingsError(f"{path}: {error}") from None
    return Parameters(path, sections)


def write_parameters(
    path: Path, source: Parameters, values: Mapping[str, Any], kind: Result = Result.ROBOT_FILE
) -> None:
    """Writes the source's file with `values` set for every node."""
    yaml = YAML(pure=True)
    yaml.default_flow_style, yaml.width = None, 200
    content = (yaml.load(source.path.read_bytes()) if source.path else None) or {}
    sections: list[Any] = [section for _, section in _sections(content)]
    if "*" in source.sections:
        shared = content.get(_SECTION) or content
    else:
        node = content["/**"] = content.get("/**") or {}
        shared = node[_SECTION] = node.get(_SECTION) or {}
    for name, value in values.items():
        for section in [shared, *(section for section in sections if name in section)]:
            section[name] = value
    # An amended file stays the user's own, so it is not recorded as a result that may be overwritten.
    with replacing(path, None if source.is_from(path) else kind) as file:
        yaml.dump(content, file)


def check_names(names: Iterable[str]) -> None:
    """Refuses a name that is no setting, with the nearest that is."""
    known = {name for group in all_groups() for name in group.model_fields} | _OF_ROS_ITSELF
    for name in map(str, names):
        if name.partition(".")[0] not in known:
            (nearest,) = difflib.get_close_matches(name.lower(), [*known, _SECTION], n=1, cutoff=0)
            raise SettingsError(f"{name} is no setting; the nearest is {nearest}")


def _sections(content: object, node: str = "") -> Iterator[tuple[str, Mapping[str, Any]]]:
    if not isinstance(content, dict):
        raise SettingsError(f"expected 'name: value' lines under {node or '/**'}: {_SECTION}:")
    loose = {}
    for key, value in content.items():
        if key == _SECTION:
            if not isinstance(value or {}, dict):
                raise SettingsError(f"expected 'name: value' lines under {_SECTION}:")
            yield node or "*", value or {}
        elif isinstance(value, dict):
            yield from _sections(value, f"{node}/{key}")
        else:
            loose[key] = value
    if loose and node:
        raise SettingsError(f"{next(iter(loose))} must stand under a line '{_SECTION}:' (two underscores)")
    if loose:
        yield "*", loose
