"""A node's report on /diagnostics. Each fault is also logged, once."""

from collections.abc import Mapping
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from roomfix.io.roles import Role
from roomfix.io.validation.clock import LEADERS
from roomfix.io.validation.intake import Intake
from roomfix.ros.base.managed import ManagedNode
from roomfix.ros.base.subscriptions import InputTopic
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


def health_report(node: ManagedNode, health: Health, now: float) -> DiagnosticArray:
    if node.site_warning:
        health = health.beside(Health(node.site_warning, fine=False))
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
        self, node: ManagedNode, intake: Intake, sources: Mapping[Role, InputTopic], needs_motion: bool
    ) -> None:
        self._needs_motion = needs_motion
        self._node = node
        self._intake = intake
        self._sources = sources
        self._logged: set[object] = set()
        self._reports = 0
        self._counts: dict[object, int] = {}

    def report(self, health: Health, now: float) -> DiagnosticArray:
        self._reports += 1
        names = self._sensor_topics()
        faults = self._faults(names, now)
        for key in faults.keys() - self._logged:
            self._node.get_logger().warning(faults[key])
        self._logged.update(faults)
        figures = {**health.figures, **{role.value: self._traffic(role, names[role]) for role in names}}
        summary = " | ".join([health.summary, *faults.values()])
        return health_report(self._node, Health(summary, health.fine and not faults, figures), now)

    def _faults(self, names: Mapping[Role, str], now: float) -> dict[object, str]:
        finding_log = self._intake.finding_log
        findings = dict(finding_log.findings)  # A worker may add to them.
        # Where time runs fast, a fault may have come and gone since the last report.
        faults: dict[object, str] = {
            key: str(finding)
            for key, finding in findings.items()
            if finding.serious
            and (abs(now - finding.last_seen) <= _RECENT or finding.count != self._counts.get(key))
        }
        self._counts = {key: finding.count for key, finding in findings.items()}
        faults |= self._intake.rate_monitor.faults(names, now, self._needs_motion)
        if finding_log.traffic.keys().isdisjoint(names) and self._reports > _RECENT:
            topics = ", ".join(names.values())
            settings = ", ".join(role.setting for role in names)
            faults["deaf"] = f"nothing has come on {topics}; other topics are named by {settings}"
        return faults

    def _traffic(self, role: Role, topic: str) -> str:
        rate, dropped = self._intake.rates().get(role), self._intake.dropped[role]
        if rate is None:
            return f"{topic}: silent"
        count = self._intake.finding_log.traffic[role].count
        return f"{topic}: {rate:.1f} Hz, {count} received, {dropped} dropped"

    def _sensor_topics(self) -> dict[Role, str]:
        topics = {role: str(source.subscription.topic_name) for role, source in self._sources.items()}
        return {role: topic for role, topic in self._intake.sources(topics).items() if role in LEADERS}
