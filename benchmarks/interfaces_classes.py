"""The CPU time of the Python classes alone, on one thread, given readings and decoded frames."""

import time

from rosbags.highlevel import AnyReader

from roomfix.core.lean import lean
from roomfix.core.readings import Imu, MagneticField, Odometry, PendingFrame
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.photos import find_photos, read_photo
from roomfix.io.recording import LaserFrame, read_readings
from roomfix.laser.ranger import Ranger
from roomfix.site.laser import read_calibration
from roomfix.site.site import Site

SENSORS = {Imu, MagneticField, Odometry}


def timed(call, items):
    """The CPU seconds in `call`, without those that go into making the items."""
    seconds = 0.0
    with lean():
        for item in items:
            began = time.process_time()
            call(item)
            seconds += time.process_time() - began
    return seconds


def localizer(folder, site, bag):
    opened = Site.open(folder / site)
    readings = list(read_readings(folder / bag, RobotSettings(), SENSORS))
    if site == "camera":
        seeing = opened.recognizer()
        readings += map(seeing.see, _frames(folder / bag, PendingFrame))
        readings.sort(key=lambda reading: reading.stamp)
    feed = opened.localizer().feed
    return timed(lambda all_of_them: list(map(feed, all_of_them)), [readings])


def recognizer(folder, source):
    seeing = Site.open(folder / "camera").recognizer()
    photos = (read_photo(path, seeing.short_side) for path in find_photos(folder / source))
    return timed(seeing.see, photos if source == "photos" else _frames(folder / source, PendingFrame))


def ranger(folder, bag):
    return timed(Ranger(read_calibration(folder / "head")).see, _frames(folder / bag, LaserFrame))


def intake(folder, bag):
    return timed(lambda path: sum(1 for _ in read_readings(path, RobotSettings(), SENSORS)), [folder / bag])


def rosbags(folder, bag):
    def deserialize(path):
        with AnyReader([path]) as reader:
            sensors = [one for one in reader.connections if one.topic.startswith(("/imu", "/odom", "/tf"))]
            for connection, _, data in reader.messages(sensors):
                reader.deserialize(data, connection.msgtype)

    return timed(deserialize, [folder / bag])


def _frames(bag, kind):
    return (frame.decode() for frame in read_readings(bag, RobotSettings(), {kind}))
