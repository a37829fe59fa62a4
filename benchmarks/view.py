"""Times the page in headless Chromium: opening, panning, scrubbing and the live pose's lag.

    python benchmarks/view.py SITE [SITE ...]

Frames are compared with those of a page that does nothing. The long run is simulated. The lag needs ROS.
"""

import argparse
import math
import os
import statistics
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path
from threading import Event, Thread

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))

from browsing import Tab, chromium, viewing

from roomfix.core.geometry import Pose2D
from roomfix.core.results import Estimate, Fix, Status
from roomfix.io.runs import write_run
from roomfix.sim import messages

START, HOURS, FRAME_RATE = 1_700_000_000.0, 2, 5

# The milliseconds between frames, while the map is moved on each by `step` pixels.
FRAMES = """async (step) => {
  const { map } = await import("./main.js");
  const times = [];
  for (let frame = 0; frame <= 120; frame++) {
    if (step) map.pan(step * Math.cos(frame / 10), step * Math.sin(frame / 10));
    times.push(await new Promise(requestAnimationFrame));
  }
  return times.slice(1).map((time, at) => time - times[at]);
}"""
# When each x was first shown.
WATCH = """() => {
  window.shown = {};
  const panel = document.querySelector("#panel");
  const note = () => (shown[panel.textContent.match(/x (-?[\\d.]+) m/)?.[1]] ??= Date.now());
  new MutationObserver(note).observe(panel, { childList: true, subtree: true });
}"""


def cpu_seconds(process="self"):
    """Of a process and all its living descendants, such as the server and Chromium."""
    folder = Path("/proc") / process
    try:
        user, system = (folder / "stat").read_text().rpartition(")")[2].split()[11:13]
        children = [child for task in folder.glob("task/*/children") for child in task.read_text().split()]
    except OSError:
        return 0.0
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK") + sum(map(cpu_seconds, children))


def opening_and_panning(browser, site):
    def clocks():
        return np.array([time.monotonic(), cpu_seconds()])

    began = clocks()
    with viewing(site) as address:
        served = clocks()
        tab = Tab(browser, address)
        tab.drawn()
        drawn = clocks()
        panning = tab.page.evaluate(FRAMES, 6)
        frame_cpu = (clocks() - drawn)[1] / len(panning)
        idle = tab.page.evaluate(FRAMES, 0)
        tab.page.close()
    print(
        f"{site}: serves after {(served - began)[0]:.1f} s, and is drawn {(drawn - served)[0]:.1f} s later, "
        f"in {(drawn - began)[1]:.1f} s of CPU. A frame takes {np.mean(panning):.0f} ms while panning, "
        f"{np.mean(panning) / np.mean(idle):.2f} times idle, and {1000 * frame_cpu:.0f} ms of CPU"
    )


def write_long_run(folder):
    """A result at 10 Hz, and a bag of its name with frames of about 20 kB."""
    import cv2
    from rosbags import rosbag2

    def estimate(seconds):
        pose = Pose2D(4 + 3 * math.cos(seconds / 10), 4 + 3 * math.sin(seconds / 13), 0)
        return Estimate(START + seconds, Status.TRACKING, "hall", 1.0, Fix(pose, np.eye(3) / 100, 0, 0.0))

    write_run(folder, "long", map(estimate, np.arange(0, 3600 * HOURS, 0.1).tolist()))
    picture = cv2.resize(np.random.default_rng(0).integers(0, 255, (12, 16, 3), np.uint8), (640, 480))
    file, connection = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 60])[1].tobytes(), None
    with rosbag2.Writer(folder / "long", version=8, storage_plugin=rosbag2.StoragePlugin.MCAP) as writer:
        for stamp in (START + np.arange(0, 3600 * HOURS, 1 / FRAME_RATE)).tolist():
            message = messages.jpeg(messages.header(stamp, "camera"), file)
            kind = message.__msgtype__
            connection = connection or writer.add_connection(
                "/image/compressed", kind, typestore=messages.TYPES
            )
            writer.write(connection, messages.nanoseconds(stamp), messages.TYPES.serialize_cdr(message, kind))


def scrubbing(browser, site):
    with tempfile.TemporaryDirectory() as scratch:
        write_long_run(folder := Path(scratch))
        size, waits = sum(file.stat().st_size for file in (folder / "long").iterdir()), []
        with viewing(site, folder / "long.tum", folder / "long") as address:
            tab = Tab(browser, f"{address}#run")
            tab.shows("The whole run")
            for minute in np.random.default_rng(0).permutation(np.arange(1, 60 * HOURS))[:20].tolist():
                clock = f"{minute // 60}:{minute % 60:02}:00" if minute >= 60 else f"{minute}:00"
                began = time.monotonic()
                tab.page.get_by_label("Time").fill(str(60 * minute))
                shown = f"document.querySelector('figcaption').textContent === 'long at {clock}'"
                while not tab.page.evaluate(shown):
                    time.sleep(0.005)
                waits.append(time.monotonic() - began)
            frames = sum("api/frame" in url for url in tab.requests)
            tab.page.close()
    print(
        f"A run of {HOURS} h and {size / 1e6:.0f} MB: "
        f"a jump shows its pose and frame after {statistics.median(waits):.2f} s, "
        f"at worst {max(waits):.2f} s. {frames} of {3600 * HOURS * FRAME_RATE} frames were fetched"
    )


def lag(browser, site):
    """From the publication of a pose to its text on the page. The map is drawn on the next frame."""
    from geometry_msgs.msg import PoseWithCovarianceStamped
    from rclpy.node import Node
    from roomfix_msgs.msg import Room
    from std_msgs.msg import String

    from roomfix.cli.live import own_domain
    from roomfix.ros.base.managed import LATCHED
    from roomfix.ros.session import ros_session

    with own_domain(None, "Publishing"), ros_session() as session, viewing(site) as address:
        node, sent, stop = session.add(Node("localizer")), {}, Event()
        node.create_publisher(String, "status", LATCHED).publish(String(data="tracking"))
        poses, rooms = (
            node.create_publisher(PoseWithCovarianceStamped, "pose", 1),
            node.create_publisher(Room, "room", 1),
        )

        def publish():
            while not stop.wait(0.1):
                pose = PoseWithCovarianceStamped()
                pose.pose.pose.position.x = len(sent) / 100
                sent[f"{len(sent) / 100:.2f}"] = time.time()
                poses.publish(pose)
                rooms.publish(Room(name="unknown", floor=0))

        (publisher := Thread(target=publish)).start()
        try:
            tab = Tab(browser, f"{address}#live")
            tab.shows("robot: tracking")
            tab.page.evaluate(WATCH)
            tab.page.wait_for_timeout(20_000)
            lags = [at / 1000 - sent[x] for x, at in tab.page.evaluate("shown").items() if x in sent]
        finally:
            stop.set()
            publisher.join()
    print(f"The live pose lags by {statistics.median(lags):.2f} s, at worst {max(lags):.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sites", nargs="+", type=Path)
    sites = parser.parse_args().sites
    with chromium() as launched:
        for each in sites:
            opening_and_panning(launched, each)
        scrubbing(launched, sites[0])
        if find_spec("rclpy"):
            lag(launched, sites[0])
