"""What the Surveying view asks for. The drive belongs to the server, so a phone may sleep meanwhile."""

from __future__ import annotations

from typing import TYPE_CHECKING

from starlette.routing import Route

from roomfix.core.errors import InputError
from roomfix.core.names import check_rooms, room_name
from roomfix.core.readings import Reading
from roomfix.core.settings.robot import RobotSettings
from roomfix.view.ros_link import RosLink
from roomfix.view.routes import get, post
from roomfix.view.shapes import Json

if TYPE_CHECKING:
    from roomfix.ros.session import Session
    from roomfix.ros.visualization.survey_listener import SurveyListener
    from roomfix.view.survey_progress import SurveyProgress


class SurveyingApi:
    def __init__(self, ros: RosLink, robot: RobotSettings) -> None:
        self._ros, self._robot = ros, robot
        self._node: SurveyListener | None = None
        self._progress: SurveyProgress | None = None

    def routes(self) -> list[Route]:
        return [
            get("surveying", self.state),
            post("surveying/start", self.start),
            post("surveying/stop", self.stop),
            post("surveying/room", self.room),
        ]

    def close(self) -> None:
        if self._progress:
            self._progress.close()

    def state(self) -> Json | None:
        if not (node := self._node) or not self._progress:
            return None
        fleet = self._ros.fleet

        def of_node(_: Session) -> Json:
            reports = fleet.reports_of(node.get_namespace())
            return {
                "listening": node.active,
                "topics": node.topics() if node.active else [],
                "recorded": node.active and node.is_recorded(),
                "reports": [report._asdict() for report in reports if report.node == node.get_name()],
            }

        return self._progress.shape() | self._ros.call(of_node)

    def start(self) -> None:
        """Does nothing while a drive is being followed, so a second tab cannot wipe it."""
        from roomfix.view.survey_progress import SurveyProgress

        def begin(session: Session) -> None:
            from roomfix.ros.visualization.survey_listener import SurveyListener

            if self._node and self._node.active:
                return
            self.close()
            self._progress = SurveyProgress()
            if self._node:
                self._node.trigger_activate()
            else:
                self._node = session.add(
                    SurveyListener(self._robot.model_dump(exclude_unset=True), self._feed)
                )

        self._ros.call(begin)

    def stop(self) -> None:
        self._ros.call(lambda _: self._listening().trigger_deactivate())

    def room(self, name: str) -> None:
        """An empty name is no room."""
        check_rooms([name])
        self._ros.call(lambda _: self._listening().label(room_name(name)))

    def _feed(self, reading: Reading) -> None:
        assert self._progress
        self._progress.feed(reading)

    def _listening(self) -> SurveyListener:
        if not (self._node and self._node.active):
            raise InputError("no drive is being followed: press Start first")
        return self._node
