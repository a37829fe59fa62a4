"""All of a site's nodes in one process, and the loop that runs them."""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping
from typing import Any

from roomfix.core.results import Estimate
from roomfix.core.settings.groups import fill
from roomfix.core.settings.laser import LaserSettings
from roomfix.core.settings.robot import NO_TOPIC, RobotSettings
from roomfix.ros.base.parameters import SITE
from roomfix.ros.base.sensor_node import SensorNode
from roomfix.ros.listener import Listener
from roomfix.ros.nodes.localizer import LocalizerNode
from roomfix.ros.nodes.positioner import PositionerNode
from roomfix.ros.nodes.ranger import RangerNode
from roomfix.ros.nodes.recognizer import RecognizerNode
from roomfix.ros.session import Session
from roomfix.site.laser import calibration_folders, is_calibration
from roomfix.site.site import Site
from roomfix.site.vision import has_recognizer

Estimates = Generator[Estimate, None, None]


def start_nodes(session: Session, site: Site, values: Mapping[str, Any]) -> list[SensorNode]:
    """Those that the site has work for, in the order in which results flow: the localizer last."""
    values, lasers = {**values, SITE: str(site.path)}, fill(LaserSettings, values)
    if lasers.room_size:
        session.add(PositionerNode(values))
    nodes: list[SensorNode] = [
        session.add(RangerNode({**values, "laser_head": head}, head.replace("laser", RangerNode.NAME)))
        for head in calibration_folders(lasers, site)
    ]
    if has_recognizer(site) and fill(RobotSettings, values).image_topic != NO_TOPIC:
        nodes.append(session.add(RecognizerNode(values)))
    if not is_calibration(site):
        nodes.append(session.add(LocalizerNode(values)))
    return nodes


def watch(session: Session, listener: Listener, until: Callable[[], bool] = lambda: False) -> Estimates:
    """Runs the nodes, and yields what the listener records."""
    while not (session.interrupted or until()):
        session.spin(lambda: listener.has_estimate() or until())
        yield from listener.estimates()
