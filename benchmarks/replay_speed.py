"""How many times faster than real time the Localizer runs, on a site and on one ten times as large."""

from __future__ import annotations

import tempfile
import time
from dataclasses import replace
from pathlib import Path

from roomfix.replay import Replay
from roomfix.sim import layouts, routes
from roomfix.sim.recording import SENSORS, Recording
from roomfix.sim.robot import WHEELED, ImuModel, MagnetometerModel
from roomfix.site.site import Site
from roomfix.survey.build import survey
from roomfix.survey.drive import Drive, on_floors

ROBOT = replace(WHEELED, camera=None)
FAST = replace(ROBOT, imu=ImuModel(rate=200), magnetometer=MagnetometerModel(rate=50))
SECONDS = 300


def timed(site: Site, recording: Recording) -> tuple[float, float, float]:
    """Seconds until the first pose, and times real time before and after it."""
    readings, replay = list(recording.readings(SENSORS)), Replay(site)
    began, found = time.process_time(), None
    for estimate in replay.of_readings(readings):
        if estimate.fix and not found:
            found = estimate.stamp - readings[0].stamp, time.process_time()
    assert found
    return found[0], found[0] / (found[1] - began), (SECONDS - found[0]) / (time.process_time() - found[1])


def main() -> None:
    print("| Rooms | Survey s | Sensors | First pose s | Searching | Tracking |")
    for rooms in (4, 40):
        building = layouts.flat(rooms, seed=5)
        recording = Recording(building, routes.survey(building), ROBOT)
        drive, began = Drive.of("survey", recording.readings, has_camera=False), time.process_time()
        with tempfile.TemporaryDirectory() as scratch:
            survey(on_floors([drive])).write(Path(scratch))
            surveying = time.process_time() - began
            for name, robot in (("20 Hz", ROBOT), ("IMU at 200 Hz", FAST)):
                run = Recording(building, routes.wander(building, SECONDS, seed=1), robot)
                first, searching, tracking = timed(Site.open(scratch), run)
                speeds = f"{searching:.0f}x | {tracking:.0f}x"
                print(f"| {rooms} | {surveying:.1f} | {name} | {first:.0f} | {speeds} |")


if __name__ == "__main__":
    main()
