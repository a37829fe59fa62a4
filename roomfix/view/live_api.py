"""What the Live view asks for: the robots' states ten times a second, and its three commands."""

from __future__ import annotations

from pathlib import Path
from threading import Event, Lock
from typing import TYPE_CHECKING

from pydantic import NonNegativeInt
from starlette.routing import Route

from roomfix.core.errors import InputError, RoomfixError
from roomfix.core.geometry import Pose2D, wrap
from roomfix.ros.isolation import usual_domain
from roomfix.site.site import Site
from roomfix.view.ros_link import RosLink
from roomfix.view.routes import get, post
from roomfix.view.shapes import Json, fix_shape
from roomfix.view.trip import Trip

if TYPE_CHECKING:
    from roomfix.ros.visualization.fleet import FleetMember

_CANCEL_TIMEOUT_S = 5.0


class LiveApi:
    def __init__(self, site: Path, ros: RosLink) -> None:
        self._site, self._ros = site, ros
        self._trips: dict[str, Trip] = {}
        self._sending = Lock()

    def routes(self) -> list[Route]:
        return [
            get("live", self.robots),
            post("live/start", self.start),
            post("live/goto", self.goto),
            post("live/cancel", self.cancel),
        ]

    def close(self) -> None:
        """No robot drives on after the page that sent it has gone."""
        for trip in self._trips.values():
            trip.cancel()

    def robots(self) -> Json:
        robots = []
        for name, robot in sorted(self._ros.fleet.robots.items()):
            state, trip = robot.state(), self._trips.get(name)
            robots.append(
                state._asdict()
                | {
                    "name": name,
                    "fix": fix_shape(state.fix),
                    "reports": [report._asdict() for report in state.reports],
                    "trip": trip and {"room": trip.room, "state": trip.state, "message": trip.message},
                }
            )
        return {"domain": usual_domain(), "robots": robots}

    def start(self, robot: str, x: float, y: float, yaw: float, floor: NonNegativeInt) -> None:
        named, floors = self._named(robot), Site.read(self._site).floors
        if floor >= len(floors):
            raise InputError(f"the site has no floor {floor}")
        self._ros.call(lambda _: named.start_at(Pose2D(x, y, wrap(yaw)), floors[floor]))

    def goto(self, robot: str, room: str) -> None:
        self._named(robot)
        if room not in Site.read(self._site).rooms:
            raise InputError(f"the site has no room {room!r}")
        with self._sending:
            if earlier := self._trips.get(robot):
                earlier.cancel()
            self._trips[robot] = Trip(self._site, robot, room)

    def cancel(self, robot: str) -> None:
        """Also a goal that was sent from elsewhere."""
        named, answered = self._named(robot), Event()
        with self._sending:
            if trip := self._trips.get(robot):
                trip.cancel()
            if not (
                self._ros.call(lambda _: named.cancel_goals(answered.set))
                and answered.wait(_CANCEL_TIMEOUT_S)
            ):
                raise RoomfixError("Nav2 did not answer the request to stop: the robot may still be moving")

    def _named(self, robot: str) -> FleetMember:
        if not (found := self._ros.fleet.robots.get(robot)):
            raise InputError(f"no robot has the namespace {robot!r}")
        return found
