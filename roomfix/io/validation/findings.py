"""The log of input validation: each sensor's message rate, and the faults found in its messages."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass

from roomfix.io.roles import Role

_LONGEST_GAP = 60.0
"""Seconds. A longer one between two messages is a clock that was set, or a sensor that was off."""


@dataclass(slots=True)
class Finding:
    role: Role
    cause: str
    remedy: str = ""
    """The setting that mends it, or what else to do."""
    dropped: bool = True
    """The messages were left out."""
    serious: bool = True
    """False for a mere assumption that usually holds."""
    count: int = 0
    last_seen: float = 0.0
    """When the fault last occurred, on the clock of `received_at`."""

    @property
    def proposal(self) -> tuple[str, str | list[str]] | None:
        """The setting's name and value, where the remedy is no more than that."""
        found = re.fullmatch(r"set (\w+)(?:, such as)? to (\S+)", self.remedy)
        if not found:
            return None
        return found[1], found[2].split(",") if "," in found[2] else found[2]

    def __str__(self) -> str:
        extent = f"{self.count} {'dropped' if self.dropped else 'affected'}"
        return f"{self.role.value}: {self.cause} ({extent}){'; ' * bool(self.remedy)}{self.remedy}"


@dataclass(slots=True)
class Traffic:
    """The messages of one role, by their times of arrival."""

    last: float
    seconds: float = 0.0
    """From the first to the last, however often a bag has looped."""
    count: int = 0

    @property
    def rate(self) -> float:
        return (self.count - 1) / self.seconds if self.seconds else 0.0


class FindingLog:
    """One finding for each role and kind of fault, so that it stays small however long it runs."""

    def __init__(self) -> None:
        self.traffic: dict[Role, Traffic] = {}
        self.findings: dict[tuple[Role, str], Finding] = {}
        self.dropped: Counter[Role] = Counter()
        self.now = 0.0
        """When the last message arrived."""

    def hear(self, role: Role, received_at: float) -> None:
        traffic = self.traffic.get(role) or self.traffic.setdefault(role, Traffic(received_at))
        traffic.count += 1
        if (gap := received_at - traffic.last) > 0:
            traffic.seconds += gap if gap < _LONGEST_GAP else _LONGEST_GAP
        traffic.last = self.now = received_at

    def drop(self, role: Role, kind: str, cause: str, remedy: str = "", serious: bool = True) -> None:
        self.dropped[role] += 1
        self._count(kind, Finding(role, cause, remedy, True, serious))

    def note(self, role: Role, kind: str, cause: str, remedy: str = "", serious: bool = True) -> None:
        self._count(kind, Finding(role, cause, remedy, False, serious))

    def retract(self, role: Role, kind: str) -> None:
        self.findings.pop((role, kind), None)

    def _count(self, kind: str, new: Finding) -> None:
        finding = self.findings.setdefault((new.role, kind), new)
        finding.count += 1
        if new.serious:
            finding.serious, finding.cause, finding.remedy = True, new.cause, new.remedy
        finding.last_seen = self.now
