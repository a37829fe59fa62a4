"""Room, pose and range for robots without a lidar.

The names here are imported on first use, so that `import roomfix` loads no other library.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from roomfix.core.errors import RoomfixError
    from roomfix.core.readings import Frame
    from roomfix.editing import Editor
    from roomfix.io.runs import Run, read_run
    from roomfix.replay import Replay
    from roomfix.site.site import Site

_MODULES = {
    "Editor": "editing",
    "Frame": "core.readings",
    "Replay": "replay",
    "RoomfixError": "core.errors",
    "Run": "io.runs",
    "Site": "site.site",
    "read_run": "io.runs",
}
__all__ = ["Editor", "Frame", "Replay", "RoomfixError", "Run", "Site", "read_run"]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
