"""The `localizer` node: from sightings, odometry, the IMU and the magnetometer to room and pose."""

from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from roomfix_msgs import msg as own
from std_srvs.srv import Empty

from roomfix.core.readings import InitialPose, Odometry, Restart
from roomfix.core.results import UNKNOWN, Estimate, Sighting, Status
from roomfix.core.settings.localizer import LocalizerSettings
from roomfix.core.settings.navigation import MapSettings, StartSettings
from roomfix.core.settings.node import OutputSettings
from roomfix.core.settings.robot import RobotSettings
from roomfix.diagnosis.watch import Watch
from roomfix.io.messages.fields import Message
from roomfix.io.roles import TF_ROLES, Role
from roomfix.ros.base.diagnostics import Health
from roomfix.ros.base.sensor_node import SensorNode
from roomfix.ros.base.subscriptions import InputTopic
from roomfix.ros.base.topics import TypedTopic
from roomfix.ros.laser_messages import READINGS, reading_from
from roomfix.ros.messages import sighting_from
from roomfix.ros.navigation.map_to_odom import MapToOdom
from roomfix.ros.navigation.start_pose import StartPose
from roomfix.ros.nodes.localizer_outputs import Outputs
from roomfix.ros.visualization.displays import Displays
from roomfix.site.vision import differences, fingerprint

_LONGEST_POLL_S = 0.1
"""The inputs are read once for each estimate, but at least this often, so that TF stays fresh."""


class LocalizerNode(SensorNode):
    NAME = "localizer"
    GROUPS = (RobotSettings, LocalizerSettings, OutputSettings, StartSettings, MapSettings)
    roles = (*TF_ROLES, Role.ODOM, Role.IMU, Role.MAG, Role.INITIAL_POSE)

    def load(self) -> None:
        site, output = self.open_site(), self.settings(OutputSettings)
        self._rooms, self._fingerprint = site.rooms, fingerprint(site)
        self._localizer = site.localizer(self.settings(LocalizerSettings))
        self._start = StartPose(self.settings(StartSettings), site)
        self._timeout, self.sends_tf = output.sensor_timeout, output.publish_tf
        self.poll_period = min(_LONGEST_POLL_S, 1 / self.settings(LocalizerSettings).rate)
        self._outputs = Outputs(self, output, self.settings(RobotSettings).base_frame)
        self._displays = Displays(self, site, output.map_frame)

    def other_sources(self) -> dict[Role, InputTopic]:
        """This node reads no pictures. It takes the results of the `recognizer` and `ranger` nodes."""
        sources = {Role.IMAGE: InputTopic(lambda: [TypedTopic("sighting", own.Sighting)], self._sighting)}
        if self.settings(LocalizerSettings).walls:
            sources[Role.LASER_IMAGE] = InputTopic(
                lambda: [TypedTopic(READINGS, own.LaserReading)], self._range
            )
        return sources

    def start(self) -> None:
        super().start()
        self._map_to_odom = MapToOdom(self.settings(OutputSettings), self.intake, self.tf)
        self._watch = Watch(self._localizer.maps, self._robot, lambda: self.intake.magnetometer_mount)
        self._search_anew()
        self._amcl_services = [
            self.create_service(Empty, "reinitialize_global_localization", self._reinitialize),
            # AMCL ignores its sensor at rest unless asked. Here every reading at rest is used anyway.
            self.create_service(Empty, "request_nomotion_update", lambda _, response: response),
        ]
        # A robot without Nav2 must still localize, and whoever calls this service has its type installed.
        if find_spec("nav2_msgs"):
            from nav2_msgs.srv import SetInitialPose

            self._amcl_services.append(
                self.create_service(SetInitialPose, "set_initial_pose", self._set_initial_pose)
            )

    def stop(self) -> None:
        for service in self._amcl_services:
            self.destroy_service(service)
        super().stop()
        self._watch.wait()
        self._start.drop()
        self._displays.withdraw_map()
        if self._estimate.fix or self._estimate.room != UNKNOWN:
            self._forget(Status.LOST)

    def receive(self, reading: Any) -> None:
        self._watch.hear(reading)
        if isinstance(reading, Odometry):
            self._outputs.follow(reading)
            self._map_to_odom.follow(reading)
        elif isinstance(reading, Sighting):
            self._displays.sighting = reading
        elif isinstance(reading, InitialPose):
            self._start.drop()
        if isinstance(reading, Restart):
            self._search_anew()
        elif estimate := self._localizer.feed(reading):
            self._publish(estimate)
            self._watch.follow(estimate)
        # A sighting, which may bring the first pose, is older than that pose.
        self._map_to_odom.send(max(reading.stamp, self._estimate.stamp))

    def tick(self) -> None:
        knows_something = self._estimate.fix or self._estimate.room != UNKNOWN
        if knows_something and self.now() - self._estimated_at > self._timeout:
            self._forget(Status.LOST, "the sensors have fallen silent")
        self._displays.publish(self._estimate, self._localizer.hypotheses)

    def health(self) -> Health:
        status, room = self._estimate.status, self._estimate.room
        cause = f": {self._estimate.cause}" if self._estimate.cause else ""
        health, fault = (
            Health(f"{status.value}, in {room}{cause}", self._estimate.fix is not None),
            " | ".join(filter(None, [self._localizer.fault, *self._watch.problems])),
        )
        return health.beside(Health(fault, fine=False)) if fault else health

    def _sighting(self, message: Message) -> list[Any]:
        others = differences(self._fingerprint, message.site or self._fingerprint)
        if others or tuple(message.rooms) != self._rooms:
            cause = f"the recognizer's site differs in {', '.join(others) or 'its rooms'}"
            remedy = "give both nodes the same site"
            self.intake.finding_log.hear(Role.IMAGE, self.now())
            self.intake.finding_log.drop(Role.IMAGE, "site", cause, remedy)
            return []
        return self.on_own_clock(Role.IMAGE, sighting_from(message))

    def _range(self, message: Message) -> list[Any]:
        """Several heads share the topic, so their stamps need not rise."""
        reading, now = reading_from(message), self.now()
        self.intake.finding_log.hear(Role.LASER_IMAGE, now)
        return [replace(reading, stamp=self.intake.clock.event(reading.stamp, now))]

    def _reinitialize(self, request: Any, response: Any) -> Any:
        self._start.drop()
        self._search_anew()
        return response

    def _set_initial_pose(self, request: Any, response: Any) -> Any:
        for reading in self.take(Role.INITIAL_POSE, request.pose):
            self.receive(reading)
        return response

    def _search_anew(self) -> None:
        self._localizer.reset()
        if self._start.reading:
            self._localizer.feed(self._start.reading)
        self._forget(Status.SEARCHING)

    def _forget(self, status: Status, cause: str = "") -> None:
        self._publish(Estimate(self.intake.clock.now(self.now()), status, UNKNOWN, 0.0, cause=cause))

    def _publish(self, estimate: Estimate) -> None:
        self._estimate, self._estimated_at = estimate, self.now()
        self._outputs.publish(estimate)
        self._map_to_odom.update(estimate)
        if estimate.fix:
            self._start.follow(estimate.fix)
        self._displays.extend_path(estimate)
