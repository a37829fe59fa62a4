"""The result of a check, and the settings that it suggests."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from roomfix.core.settings.groups import as_typed


class Level(Enum):
    MEASURED = "Measured"
    UNCHECKED = "Not checked"
    """This recording does not show it."""
    NOTE = "Notes"
    """An assumption that usually holds, or a fault that does little harm."""
    PROBLEM = "Problems"
    """It spoils a survey or the pose."""


@dataclass(frozen=True)
class Remark:
    level: Level
    text: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    """They mend the readings, and go into the robot's file."""

    def __str__(self) -> str:
        changes = " and ".join(f"{name} to {as_typed(value)}" for name, value in self.settings.items())
        return f"{self.text}; set {changes}" if changes else self.text
