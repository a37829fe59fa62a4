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
"""Seconds for which a fault stays on show, and for which a sensor may be silent."""


class Health(NamedTuple):
    summary: str
    fine: bool = True
    figures: Mapping[str, object] = {}


class Diagnostics:
    def __init__(self, node: Node, intake: Intake, sources: Mapping[Role, Source]) -> None:
        self._node = node
        self._intake = intake
        self._sensors = {role: source for role, source in sources.items() if role in LEADERS}
        self._logged: set[object] = set()
        self._reports = 0

    def report(self, health: Health, now: float) -> DiagnosticArray:
        self._reports += 1
        faults = self._faults(now)
        for key in faults.keys() - self._logged:
            self._node.get_logger().warning(faults[key])
        self._logged.update(faults)
        figures = {**health.figures, **{role.value: self._traffic(role) for role in self._sensors}}
        status = DiagnosticStatus(
            level=DiagnosticStatus.OK if health.fine and not faults else DiagnosticStatus.WARN,
            name=f"roomfix: {self._node.get_name()}",
            hardware_id=self._node.get_namespace(),
            message=" | ".join([health.summary, *faults.values()]),
            values=[KeyValue(key=key, value=str(value)) for key, value in figures.items()],
        )
        return DiagnosticArray(header=header(now), status=[status])

    def _faults(self, now: float) -> dict[object, str]:
        ledger = self._intake.ledger
        faults: dict[object, str] = {
            key: str(finding)
            for key, finding in list(ledger.findings.items())
            if finding.serious and finding.last_seen >= now - _RECENT
        }
        heard = [role for role in self._sensors if role in ledger.traffic]
        for role in heard:
            if now - ledger.traffic[role].last > _RECENT:
                faults[role] = f"{role.value}: {self._topic(role)} has fallen silent"
        if not heard and self._reports > _RECENT:
            topics = ", ".join(map(self._topic, self._sensors))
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
