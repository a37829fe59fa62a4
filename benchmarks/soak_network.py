"""The soak's side of DDS: it plays the robot, keeps in step with the nodes, and starts and ends them."""

import math
import re
import signal
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseWithCovarianceStamped
from lifecycle_msgs.srv import GetState
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from roomfix_msgs.msg import Sighting
from rosgraph_msgs.msg import Clock
from tf2_msgs.msg import TFMessage

from roomfix.io.messages.fields import rigid, stamp_of
from roomfix.ros.base.managed import LATCHED
from roomfix.ros.messages import fix_from, time_message
from roomfix.sim.faults import FAULTS, IMAGE, ODOM
from roomfix.sim.messages import TYPES

PATIENCE = 120
"""Seconds after which a node counts as hung."""
FRAME_PATIENCE = 0.25
"""Seconds to wait for a sighting, which a dropped frame never brings."""
DEPTH = 200


class Program:
    """A node that can be ended and started again. Each life has its own name: DDS remembers a killed one."""

    def __init__(self, network, kind, site, logs):
        self._network, self._kind, self._site, self._logs = network, kind, site, logs
        self._process = self._client = None
        self.starts, self.crashes = 0, []

    @property
    def running(self):
        return self._process is not None

    def start(self):
        self.starts += 1
        self.name = f"{self._kind}_{self.starts}"
        command = [Path(sys.executable).with_name(f"roomfix_{self._kind}"), "--ros-args"]
        command += ["-r", f"__node:={self.name}", "-p", f"site:={self._site}", "-p", "use_sim_time:=true"]
        with (self._logs / self.name).open("w") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        self._client = self._network.node.create_client(GetState, f"{self.name}/get_state")
        self._wait(self._client.service_is_ready)
        if self._kind == "localizer":
            self.wait_to_hear(ODOM)

    def wait_to_hear(self, topic):
        def hears():
            readers = self._network.node.get_subscriptions_info_by_topic(topic)
            reliable = [r for r in readers if r.qos_profile.reliability == ReliabilityPolicy.RELIABLE]
            return any(reader.node_name == self.name for reader in reliable)

        self._wait(hears)

    def answer(self):
        """A node reads all that waits before it answers. A first request may be lost to discovery."""

        def asked():
            return self._network.spin(self._client.call_async(GetState.Request()).done, 1.0)

        self._wait(asked)

    def end(self, number):
        if not self._process:
            return
        process, self._process = self._process, None
        process.send_signal(number)
        status, said = process.wait(PATIENCE), (self._logs / self.name).read_text()
        self._network.node.destroy_client(self._client)
        if status != (0 if number == signal.SIGINT else -number) or re.search(r"Traceback|Warning:", said):
            self.crashes.append(f"{self.name} ended with {status}: {said[-2000:]}")

    def megabytes(self):
        """Without the libraries' code, which is paged in whenever a fault first needs it."""
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(re.search(r"RssAnon:\s*(\d+)", status)[1]) / 1024

    def _wait(self, condition):
        process = self._process
        if not self._network.spin(lambda: process.poll() is not None or condition(), PATIENCE):
            sys.exit(f"{self.name} hangs: {(self._logs / self.name).read_text()}")
        if process.poll() is not None:
            sys.exit(f"{self.name} crashed: {(self._logs / self.name).read_text()}")


class Network:
    def __init__(self, session):
        self._session = session
        self.node = session.add(Node("soak", start_parameter_services=False))
        self.node.create_timer(0.05, lambda: None)
        self._clock = self.node.create_publisher(Clock, "/clock", 1)
        self._publishers = {}
        self._advertise(ODOM, "nav_msgs/msg/Odometry")
        self._time, self._hearer = -math.inf, None
        self._driver = None
        self.frames = self.sightings = 0
        self._frame_unanswered = False
        self._said = set()

    def listen(self, score):
        def transforms(message):
            moves = (link.transform for link in message.transforms)
            score.not_finite += any(rigid(move.translation, move.rotation) is None for move in moves)

        def sighting(message):
            self._frame_unanswered = False
            self.sightings += 1
            score.not_finite += not math.isfinite(message.confidence + sum(message.scores))

        def report(message):
            named = (fault.named for fault in FAULTS.values())
            self._said.update(words for words in named if words in message.status[0].message)

        subscribe = self.node.create_subscription
        subscribe(
            PoseWithCovarianceStamped, "pose", lambda m: score.judge(stamp_of(m), fix_from(m.pose, 0)), DEPTH
        )
        subscribe(TFMessage, "/tf", transforms, DEPTH)
        subscribe(Sighting, "sighting", sighting, DEPTH)
        subscribe(DiagnosticArray, "/diagnostics", report, DEPTH)

    def unnamed(self, begun):
        return [name for name in begun if name in FAULTS and FAULTS[name].named not in self._said]

    def spin(self, until, seconds):
        """Whether it came true in time."""
        deadline, met = time.monotonic() + seconds, []

        def over():
            met.append(until())
            return met[-1] or time.monotonic() > deadline

        self._session.spin(over)
        if self._session.interrupted:
            raise KeyboardInterrupt
        return met[-1]

    def settle(self, programs):
        for program in programs.values():
            if program.running:
                program.answer()
        self._session.read_all()

    def publish(self, sent, programs):
        kind = sent.message.__msgtype__
        if sent.time != self._time:
            self._time = sent.time
            self._clock.publish(Clock(clock=time_message(sent.time)))
        if sent.topic.startswith(IMAGE):
            self._prepare_frame(sent.topic, kind, programs["recognizer"])
        elif sent.topic not in self._publishers:
            self._advertise(sent.topic, kind)
        self._publishers[sent.topic].publish(bytes(TYPES.serialize_cdr(sent.message, kind)))

    def _prepare_frame(self, topic, kind, recognizer):
        """A camera that changes between raw and compressed frames is a driver that was started anew."""
        self.spin(lambda: not self._frame_unanswered, FRAME_PATIENCE)
        self._frame_unanswered = recognizer.running
        self.frames += recognizer.running
        if self._hearer == (recognizer.name, topic):
            return
        self._hearer = recognizer.name, topic
        self._restart_camera()
        self._advertise(topic, kind, self._driver)
        if recognizer.running:
            recognizer.wait_to_hear(topic)
            self.spin(self._publishers[topic].get_subscription_count, PATIENCE)

    def _restart_camera(self):
        """Killed readers use up a Fast DDS participant's shared memory, until it can send no large frame."""
        self.close()
        context = rclpy.Context()
        context.init(args=[], initialize_logging=False)
        self._driver = Node("camera", context=context, start_parameter_services=False, enable_rosout=False)

    def close(self):
        if self._driver:
            self._driver.destroy_node()
            self._driver.context.shutdown()
            self._driver.context.destroy()

    def _advertise(self, topic, kind, node=None):
        package, _, name = kind.split("/")
        quality = LATCHED if topic == "tf_static" else QoSProfile(depth=DEPTH)
        message = getattr(import_module(f"{package}.msg"), name)
        self._publishers[topic] = (node or self.node).create_publisher(message, topic, quality)
