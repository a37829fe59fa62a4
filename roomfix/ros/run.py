"""All of a site's nodes in one process, on live topics or on a bag that is played to them."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Event
from typing import Any

from roomfix.core.progress import Progress
from roomfix.core.results import Estimate
from roomfix.core.settings.groups import fill
from roomfix.core.settings.laser import LaserSettings
from roomfix.core.settings.node import OutputSettings
from roomfix.core.settings.robot import NO_TOPIC, RobotSettings
from roomfix.io.bag import Bag
from roomfix.ros.listener import Listener
from roomfix.ros.localizer import LocalizerNode
from roomfix.ros.node import SensorNode
from roomfix.ros.parameters import SITE
from roomfix.ros.player import Player
from roomfix.ros.positioner import PositionerNode
from roomfix.ros.ranger import RangerNode
from roomfix.ros.recognizer import RecognizerNode
from roomfix.ros.session import Session
from roomfix.site.laser import calibration_folders, is_calibration
from roomfix.site.site import Site
from roomfix.site.vision import has_recognizer

Estimates = Generator[Estimate, None, None]

_STEP = 25
_LAST_MESSAGES = 0.3
"""Seconds for what the nodes said last to reach the listener."""


@dataclass(frozen=True)
class Playback:
    bag: Bag
    speed: float
    progress: Progress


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


def play(session: Session, nodes: Sequence[SensorNode], listener: Listener, how: Playback) -> Estimates:
    """The same while a bag is played, until the nodes have dealt with its last message."""
    listeners = [(node.robot(), node.roles) for node in nodes]
    player = session.add(Player(how.bag, listeners, nodes[-1].settings(OutputSettings).map_frame))
    yield from watch(session, listener, player.is_heard)
    stop = Event()
    with ThreadPoolExecutor(1) as thread:
        playing = thread.submit(player.play, how.speed, _keeping_step(session, stop), how.progress)
        try:
            yield from watch(session, listener, playing.done)
        finally:
            stop.set()
        playing.result()
    for node in nodes:
        node.catch_up()
    end = time.monotonic() + _LAST_MESSAGES
    yield from watch(session, listener, lambda: time.monotonic() > end)
    session.read_all()
    yield from listener.estimates()


def _keeping_step(session: Session, stop: Event) -> Callable[[], bool]:
    """Says whether to stop playing, and first holds the bag back while it is `_STEP` messages ahead.

    So at any speed only frames are skipped, and no queue overflows.
    """
    played, caught_up = itertools.count(1), Event()

    def read() -> None:
        session.read_all()
        caught_up.set()

    def stopped() -> bool:
        if next(played) % _STEP == 0:
            caught_up.clear()
            session.soon(read)
            while not (caught_up.wait(0.1) or stop.is_set()):
                pass
        return stop.is_set()

    return stopped
