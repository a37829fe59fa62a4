"""Reading a bag through the intake, beside rosbags' bare deserializing: python benchmarks/reading_speed.py

The bags are simulated, with the IMU and the magnetometer at 200 Hz and odometry at 20 Hz.
"""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

from rosbags.highlevel import AnyReader

from roomfix.core.readings import Imu, MagneticField, Odometry
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.recording import read_readings
from roomfix.sim import layouts, routes
from roomfix.sim.bag import write_bag
from roomfix.sim.recording import Recording
from roomfix.sim.robot import WHEELED, ImuModel, MagnetometerModel

ROBOT = replace(WHEELED, camera=None, imu=ImuModel(200), magnetometer=MagnetometerModel(200))


def bare(path):
    with AnyReader([path]) as reader:
        for connection, _, data in reader.messages():
            reader.deserialize(data, connection.msgtype)


def through_intake(path):
    for _ in read_readings(path, RobotSettings(), {Imu, MagneticField, Odometry}):
        pass


def cpu_seconds(read, path):
    times = []
    for _ in range(3):
        started = time.process_time()
        read(path)
        times.append(time.process_time() - started)
    return min(times)


def main():
    building = layouts.flat()
    print("| Recording | rosbags alone | With the intake | Ratio | Times real time |\n|---|---|---|---|---|")
    for seconds in (30, 300):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "run"
            write_bag(path, Recording(building, routes.wander(building, seconds, 0), ROBOT), reference=False)
            alone, ours = cpu_seconds(bare, path), cpu_seconds(through_intake, path)
        print(f"| {seconds} s | {alone:.2f} s | {ours:.2f} s | {ours / alone:.1f} | {seconds / ours:.0f} |")


if __name__ == "__main__":
    main()
