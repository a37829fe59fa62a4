"""The live nodes' CPU, memory, start and delay: python benchmarks/live.py SITE [SCENARIO...] [--seconds S]

SITE is a survey of bags/survey. `roomfix run` is a process of its own, to which an imitated robot is
published in real time, on this computer only and an unused domain. Name a scenario again to repeat it.
It needs an idle computer: on a busy one, frames are skipped and the CPU time comes out too low.
"""

import argparse
import multiprocessing
import os
import re
import signal
import subprocess
import sys
import time
from bisect import bisect
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from roomfix.io.messages.fields import stamp_of
from roomfix.ros.isolation import free_domain, isolated
from roomfix.sim import layouts, messages, routes
from roomfix.sim.drivers import IMITATIONS
from roomfix.sim.publisher import Publisher
from roomfix.sim.recording import Recording
from roomfix.sim.truth import START

SCENARIOS = {
    "nao": "Nao with a magnetometer, at its own rates",
    "fast": "640 x 480 rgb8 at 30 Hz, and an IMU at 200 Hz",
    "slow": "The same, on one core that three busy loops share",
}
RENDERED_RATE = 2.0
"""Each picture is sent several times, which saves memory. The nodes cannot tell."""


def imitation(scenario):
    if scenario == "nao":
        return "nao_magnetometer", *IMITATIONS["nao_magnetometer"]
    robot, drivers = IMITATIONS["turtlebot3"]
    robot = replace(robot, camera=replace(robot.camera, rate=30), imu=replace(robot.imu, rate=200))
    return "turtlebot3", robot, replace(drivers, encoding="rgb8")


def schedule(scenario, seconds, camera):
    """Seconds since the start, topic and message: of the images, or of everything else."""
    _, robot, drivers = imitation(scenario)
    building, rate = layouts.flat(), robot.camera.rate
    if camera:
        robot = replace(robot, camera=replace(robot.camera, rate=RENDERED_RATE))
    else:
        # The head's transforms and CameraInfo are needed, but no picture.
        robot = replace(
            robot, camera=replace(robot.camera, lens=robot.camera.lens._replace(width=8, height=6))
        )
    recording = Recording(building, routes.wander(building, seconds, seed=1), robot)
    sent = [
        s
        for s in Publisher(recording, drivers).everything(False)
        if (s.topic == drivers.image_topic) == camera
    ]
    if camera:
        return [(t, drivers.image_topic, sent[int(t * RENDERED_RATE)].message) for t in recording.times(rate)]
    return [(each.time - START, each.topic, each.message) for each in sent]


def is_matched(node, publisher, reader):
    known = node.get_subscriptions_info_by_topic(publisher.topic_name)
    return reader in {each.node_name for each in known} and publisher.get_subscription_count() >= len(known)


def drive(scenario, seconds, camera, pipe):
    """The camera has a process of its own, as on a robot."""
    from importlib import import_module

    import rclpy
    from rclpy.qos import QoSProfile

    due = schedule(scenario, seconds, camera)
    rclpy.init()
    node, publishers = rclpy.create_node("camera" if camera else "base"), {}
    for topic, kind in {topic: message.__msgtype__ for _, topic, message in due}.items():
        package, _, name = kind.split("/")
        quality = QoSProfile(depth=2 if camera else 200, durability=1 if topic == "tf_static" else 2)
        publishers[topic] = node.create_publisher(
            getattr(import_module(f"{package}.msg"), name), topic, quality
        )
    pipe.send(sum(message.__msgtype__.endswith("Imu") for _, _, message in due))
    # DDS sends nothing to a reader that it has not discovered, and a missed announcement recurs after 3 s.
    drivers = imitation(scenario)[2]
    topic, reader = (drivers.image_topic, "recognizer") if camera else (drivers.imu_topic, "localizer")
    while not is_matched(node, publishers[topic], reader):
        time.sleep(0.1)
    pipe.send("matched")
    begin, sent_at = pipe.recv(), []
    for since, topic, message in due:
        if camera:
            message.header = messages.header(START + since, message.header.frame_id)
        data = bytes(messages.TYPES.serialize_cdr(message, message.__msgtype__))
        time.sleep(max(0, begin + since - time.time()))
        sent_at.append((since, time.time()))
        publishers[topic].publish(data)
    pipe.send(dict(sent_at) if camera else None)
    signal.pause()


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(process):
    """Of resident memory, since the last call."""
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024
    Path(f"/proc/{process.pid}/clear_refs").write_text("5")
    return peak


def measure(session, stack, site, scenario, seconds):
    from diagnostic_msgs.msg import DiagnosticArray
    from rclpy.node import Node
    from roomfix_msgs.msg import Room, Sighting
    from std_msgs.msg import String

    from roomfix.ros.base.managed import LATCHED

    def started(*command):
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        stack.callback(process.wait)
        stack.callback(process.send_signal, signal.SIGTERM)
        return process

    def spin_for(seconds):
        end = time.time() + seconds
        session.spin(lambda: time.time() > end)

    def listen(kind, topic, quality=1000):
        heard = []
        node.create_subscription(
            kind, topic, lambda m, info: heard.append((info["source_timestamp"] / 1e9, m)), quality
        )
        return heard

    pipes = []
    for camera in (False, True):
        ours, theirs = multiprocessing.Pipe()
        driver = multiprocessing.get_context("spawn").Process(
            target=drive, args=(scenario, seconds, camera, theirs)
        )
        driver.start()
        stack.callback(driver.kill)
        pipes.append(ours)
    imu_sent, _ = (pipe.recv() for pipe in pipes)
    node = session.add(Node("benchmark"))
    node.create_timer(0.1, lambda: None)
    statuses, reports = listen(String, "status", LATCHED), listen(DiagnosticArray, "/diagnostics")
    sightings, rooms = listen(Sighting, "sighting"), listen(Room, "room")

    launched = time.time()
    nodes = started(sys.executable, "-m", "roomfix", "run", site, "--robot", imitation(scenario)[0])
    session.spin(lambda: statuses or nodes.poll() is not None)
    start, start_cpu = statuses[0][0] - launched, cpu_seconds(nodes)
    if scenario == "slow":
        loops = [started(sys.executable, "-c", "while True: pass").pid for _ in range(3)]
        for task in [*loops, *(int(path.name) for path in Path(f"/proc/{nodes.pid}/task").iterdir())]:
            os.sched_setaffinity(task, {min(os.sched_getaffinity(0))})
    session.spin(lambda: all(pipe.poll() for pipe in pipes) or nodes.poll() is not None)
    if nodes.poll() is not None:
        sys.exit("The nodes have ended.")
    for pipe in pipes:
        pipe.recv()
    before, start_memory = cpu_seconds(nodes), peak_megabytes(nodes)
    for pipe in pipes:
        pipe.send(time.time() + 0.1)
    session.spin(lambda: all(pipe.poll() for pipe in pipes))
    share = (cpu_seconds(nodes) - before) / seconds
    _, frames = (pipe.recv() for pipe in pipes)
    spin_for(3)

    memory = peak_megabytes(nodes)
    report = [r.status[0] for _, r in reports if r.status[0].name.endswith("localizer")][-1]
    imu = next(value.value for value in report.values if value.key == "imu")
    imu_lost = imu_sent - int(re.search(r"(\d+) received", imu)[1])
    # A frame has reached the room with the first `room` that follows its sighting.
    times, answered = np.array(list(frames)), [at for at, _ in rooms]
    delays = [
        answered[bisect(answered, at)] - frames[times[np.abs(times + START - stamp_of(sighting)).argmin()]]
        for at, sighting in sightings
        if at < answered[-1]
    ]
    median, worst = 1000 * np.percentile(delays, [50, 99])
    first, last = (1000 * np.median(third) for third in np.array_split(delays, 3)[::2])
    print(f"{SCENARIOS[scenario]}, for {seconds:g} s; ends {report.message}")
    print(f"  start {start:.2f} s ({start_cpu:.2f} s of CPU), with a peak of {start_memory:.0f} MB")
    print(f"  {share:.1%} of a core, and at most {memory:.0f} MB")
    print(f"  {imu_lost} of {imu_sent} IMU messages lost, {len(sightings)} of {len(frames)} frames judged")
    print(f"  frame to room: median {median:.0f} ms, 99th percentile {worst:.0f} ms", end="; ")
    print(f"median {first:.0f} ms in the first third and {last:.0f} ms in the last", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site")
    parser.add_argument("scenarios", nargs="*", help=", ".join(SCENARIOS))
    parser.add_argument("--seconds", type=float, default=60)
    arguments = parser.parse_args()
    with free_domain() as domain:
        environment = isolated(os.environ, domain)
        os.environ.clear()
        os.environ.update(environment)
        from roomfix.ros.session import ros_session

        for scenario in arguments.scenarios or SCENARIOS:
            with ros_session() as session, ExitStack() as stack:
                measure(session, stack, arguments.site, scenario, arguments.seconds)


if __name__ == "__main__":
    main()
