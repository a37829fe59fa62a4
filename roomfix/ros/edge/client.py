"""A robot's client of an edge server. What the server does not answer in time, the robot does itself."""

from __future__ import annotations

import secrets
import time
from collections import Counter
from dataclasses import replace
from threading import Condition

import numpy as np
from rclpy.node import Node
from roomfix_msgs.msg import EdgeAnswer, EdgeRequest

from roomfix.core.errors import InputError
from roomfix.core.readings import Camera, Frame
from roomfix.core.results import UNKNOWN, Sighting
from roomfix.core.settings.edge import PlacementSettings
from roomfix.io.messages.fields import Message
from roomfix.ros.base.diagnostics import Health
from roomfix.ros.base.subscriptions import take_all
from roomfix.ros.edge.circuit_breaker import CircuitBreaker
from roomfix.ros.edge.messages import (
    NEWEST_ONLY,
    answer_topic,
    as_jpeg,
    request_message,
    request_topic,
    unpacked,
)
from roomfix.ros.messages import sighting_from
from roomfix.vision.recognizer import Recognizer

_PING_AFTER = 0.4
"""Seconds without an answer, after which the server is pinged to see whether it is there."""
_GONE_AFTER = 5.0
"""The same, after which it counts as gone although no frame was missed. Discovery takes a few."""


class EdgeClient:
    """`see` is for the worker's thread, and all else for the executor's."""

    def __init__(
        self, node: Node, recognizer: Recognizer, fingerprint: str, server: str, settings: PlacementSettings
    ) -> None:
        self._node, self._recognizer, self._fingerprint = node, recognizer, fingerprint
        self._title, self._timeout = f"the edge server {server!r}", settings.edge_timeout
        self._sends_pictures = settings.placement == "server"
        self._silence = f"{self._title} gives no answer within {self._timeout:g} s"
        self._changed = Condition()
        self._breaker, self._heard_at = CircuitBreaker(), time.monotonic()
        self._ping_id = secrets.randbits(64)
        self._awaited: int | None = None
        self._answer: Sighting | None = None
        self._counts: Counter[str] = Counter()
        self._logged = ""
        robot = node.get_namespace()
        self._requests = node.create_publisher(EdgeRequest, request_topic(server, robot), NEWEST_ONLY)
        self._answers = node.create_subscription(
            EdgeAnswer, answer_topic(server, robot), self._on_answer, NEWEST_ONLY, raw=True
        )

    def see(self, frame: Frame) -> Sighting:
        """The robot verifies the places itself, since that needs the whole picture and the frames before."""
        return self._recognizer.verify(self._recognize(frame), frame)

    def _recognize(self, frame: Frame) -> Sighting:
        recognizer = self._recognizer
        if self._sends_pictures and self._breaker.closed:
            picture = as_jpeg(recognizer.transform.fit(frame.image))
            request = request_message(frame.camera, recognizer.heading(frame), picture=picture)
            if sighting := self._request(request, frame.stamp):
                return sighting
        glimpse = recognizer.glimpse(frame)
        if glimpse.code and not self._sends_pictures and self._breaker.closed:
            request = request_message(glimpse.camera, glimpse.heading, code=glimpse.code)
            if sighting := self._request(request, frame.stamp):
                return sighting
        self._counts["robot"] += 1
        return recognizer.judge(glimpse)

    def tick(self) -> None:
        """Only pings go to a silent server: frames would clog a link that is merely slow."""
        with self._changed:
            now = time.monotonic()
            if self._awaited is None and now - self._heard_at > _PING_AFTER:
                self._send(request_message(Camera(), None), self._ping_id)
                if now - self._heard_at > _GONE_AFTER + self._timeout:
                    self._breaker.trip(self._silence, now)
            fault = self._breaker.fault
        if fault and fault != self._logged:
            self._node.get_logger().warning(f"going on alone: {fault}")
        elif self._logged and not fault:
            self._node.get_logger().info(f"{self._title} judges the frames again")
        self._logged = fault

    def read(self) -> None:
        """Takes an answer while the executor is not spinning."""
        for data in take_all(self._answers):
            self._on_answer(data)

    def health(self) -> Health:
        fault = self._breaker.fault
        figures = {f"judged on the {where}": self._counts[where] for where in ("server", "robot")}
        if fault:
            return Health(f"going on alone: {fault}", False, figures)
        return Health(f"{'with' if self._breaker.closed else 'looking for'} {self._title}", True, figures)

    def close(self) -> None:
        self._node.destroy_subscription(self._answers)
        self._node.destroy_publisher(self._requests)

    def _request(self, request: Message, stamp: float) -> Sighting | None:
        # Random, so that two robots in one namespace never take each other's answers.
        number = secrets.randbits(64)
        with self._changed:
            self._awaited, self._answer = number, None
        # Outside the lock, so that a full socket cannot hold up the executor.
        self._send(request, number)
        with self._changed:
            if not self._changed.wait_for(lambda: self._awaited is None, self._timeout):
                self._awaited = None
                self._breaker.record_failure(self._silence, time.monotonic())
            if self._answer is None:
                return None
            self._breaker.record_success()
            self._counts["server"] += 1
            return replace(self._answer, stamp=stamp)

    def _send(self, request: Message, number: int) -> None:
        request.id, request.site, request.patience = number, self._fingerprint, self._timeout
        self._requests.publish(request)

    def _on_answer(self, data: bytes) -> None:
        try:
            answer = unpacked(data, EdgeAnswer)
        except InputError:
            return  # Its request counts as unanswered.
        with self._changed:
            if answer.id not in (self._ping_id, self._awaited):
                return
            self._heard_at = now = time.monotonic()
            sighting = sighting_from(answer.sighting)
            if answer.refusal:
                self._breaker.trip(f"{self._title} turns down {answer.refusal}", now)
            elif answer.id == self._ping_id:
                self._breaker.record_ping(now)
            elif _is_valid(sighting, self._recognizer.rooms):
                self._answer = sighting
            else:
                self._breaker.trip(f"{self._title} gives answers that do not fit this site", now)
            if answer.id == self._awaited:
                self._awaited = None
                self._changed.notify()


def _is_valid(sighting: Sighting, rooms: tuple[str, ...]) -> bool:
    places = [number for place in sighting.places for number in (*place.pose, place.chance, place.spread)]
    finite = np.isfinite([sighting.confidence, *sighting.scores, *places]).all()
    return bool(finite) and sighting.room in (*rooms, UNKNOWN) and len(sighting.scores) in (0, len(rooms))
