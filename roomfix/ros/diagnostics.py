"""A node's report on /diagnostics. Each fault is also logged, once."""

from collections.abc import Mapping
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from roomfix.io.clock import LEADERS
from roomfix.io.intake import Intake
from roomfix.io.roles import Role
from roomfix.ros.inbox import Source
from roomfix.ros.messages import header

_RECENT = 5
"""Seconds for which a fault stays on show."""


class Health(NamedTuple):
    summary: str
    fine: bool = True
    figures: Mapping[str, object] = {}

    def beside(self, other: "Health") -> "Health":
        figures = {**self.figures, **other.figures}
        return Health(f"{self.summary} | {other.summary}", self.fine and other.fine, figures)


def health_report(node: Node, health: Health, now: float) -> DiagnosticArray:
    status = DiagnosticStatus(
        level=DiagnosticStatus.OK if health.fine else DiagnosticStatus.WARN,
        name=f"roomfix: {node.get_name()}",
        hardware_id=node.get_namespace(),
        message=health.summary,
        values=[KeyValue(key=key, value=str(value)) for key, value in health.figures.items()],
    )
    return DiagnosticArray(header=header(now), status=[status])


class Diagnostics:
    def __init__(
        self, node: Node, intake: Intake, sources: Mapping[Role, Source], needs_motion: bool
    ) -> None:
        self._needs_motion = needs_motion
        self._node = node
        self._intake = intake
        self._sensors = {role: source for role, source in sources.items() if role in LEADERS}
        self._logged: set[object] = set()
        self._reports = 0
        self._counts: dict[object, int] = {}

    def report(self, health: Health, now: float) -> DiagnosticArray:
        self._reports += 1
        faults = self._faults(now)
        for key in faults.keys() - self._logged:
            self._node.get_logger().warning(faults[key])
        self._logged.update(faults)
        figures = {**health.figures, **{role.value: self._traffic(role) for role in self._sensors}}
        summary = " | ".join([health.summary, *faults.values()])
        return health_report(self._node, Health(summary, health.fine and not faults, figures), now)

    def _faults(self, now: float) -> dict[object, str]:
        ledger = self._intake.ledger
        findings = dict(ledger.findings)  # A worker may add to them.
        # Where time runs fast, a fault may have come and gone since the last report.
        faults: dict[object, str] = {
            key: str(finding)
            for key, finding in findings.items()
            if finding.serious
            and (abs(now - finding.last_seen) <= _RECENT or finding.count != self._counts.get(key))
        }
        self._counts = {key: finding.count for key, finding in findings.items()}
        names = {role: self._topic(role) for role in self._sensors}
        faults |= self._intake.supply.faults(names, now, self._needs_motion)
        if ledger.traffic.keys().isdisjoint(names) and self._reports > _RECENT:
            topics = ", ".join(names.values())
            settings = ", ".join(role.setting for role in self._sensors)
            faults["deaf"] = f"nothing has come on {topics}; other topics are named by {settings}"
        return faults

    def _traffic(self, role: Role) -> str:
        rate, dropped = self._intake.rates().get(role), self._intake.dropped[role]
        if rate is None:
            return f"{self._topic(role)}: silent"
        count = self._intake.ledger.traffic[role].count
        return f"{self._topic(role)}: {rate:.1f} Hz, {count} received, {dropped} dropped"

    def _topic(self, role: Role) -> str:
        return str(self._sensors[role].subscription.topic_name)
