"""From the settings of `roomfix simulate` to folders on disk, or to a live robot."""

from __future__ import annotations

import math
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from roomfix.core.errors import SettingsError
from roomfix.core.geometry import Pose2D
from roomfix.core.progress import Progress, silently
from roomfix.core.settings.simulation import Output, SimulationSettings
from roomfix.sim import routes
from roomfix.sim.bag import write_bag
from roomfix.sim.building import Building
from roomfix.sim.drivers import IMITATIONS, Drivers
from roomfix.sim.floor_plan import write_map
from roomfix.sim.laser.head import SimulatedHead
from roomfix.sim.laser.robot import MountedHead, write_calibration_photos
from roomfix.sim.layouts import LAYOUTS
from roomfix.sim.live import LiveRobot
from roomfix.sim.output_folder import check_own, own_folder
from roomfix.sim.photos import write_photos
from roomfix.sim.recording import Recording
from roomfix.sim.robot import LENSES, Robot
from roomfix.sim.sensors import Magnet
from roomfix.sim.truth import move

_BYTES_PER_PIXEL = {"jpeg": 0.1, "nv21": 1.5, "rgb8": 3.0, "bgr8": 3.0}


def simulate(
    out: Path, settings: SimulationSettings, progress: Progress = silently, replace_edited: bool = False
) -> list[str]:
    """Writes a folder in `out` for each output, and returns a line about each."""
    building = _building(settings)
    for output in settings.outputs:
        check_own(out / output, replace_edited)
    lines, changed_settings = [], settings.model_dump(mode="json", exclude_defaults=True)
    for output in dict.fromkeys(settings.outputs):
        with own_folder(out / output, changed_settings, replace_edited) as folder:
            lines.append(f"{out / output}: {_write(output, folder, building, settings, progress)}")
    return lines


def live_robot(settings: SimulationSettings) -> tuple[LiveRobot, Drivers]:
    """It stands where the run would begin."""
    robot, drivers = IMITATIONS[settings.imitate]
    start, seed = settings.run_start or None, settings.run_seed
    # Nav2 needs all of a robot's clocks to agree.
    drivers = replace(_named(drivers, settings), computer_clock=0.0)
    return LiveRobot(_building(settings), _equipped(robot, settings), seed, start), drivers


def _building(settings: SimulationSettings) -> Building:
    building = LAYOUTS[settings.layout](settings.room_count, settings.floor_count, settings.building_seed)
    if settings.refurnished_room:
        building = building.refurnished(settings.refurnished_room)
    if settings.run_start:
        building.room(settings.run_start)
    if set(settings.leave_out) >= {"camera", "imu", "magnetometer", "odometry"}:
        raise SettingsError("leave_out names every sensor: keep at least one")
    return building


def _named(drivers: Drivers, settings: SimulationSettings) -> Drivers:
    return drivers.in_namespace(settings.topic_namespace, settings.frame_prefix)


def _write(
    output: Output, folder: Path, building: Building, settings: SimulationSettings, progress: Progress
) -> str:
    robot, drivers = IMITATIONS[settings.imitate]
    if output == "photos":
        write_photos(folder, building, settings.photo_count, robot.camera, settings.run_seed)
        return f"{settings.photo_count} photos of each room"
    if output == "map":
        folder.mkdir()
        for floor in range(building.floors):
            write_map(folder / f"floor-{floor}.yaml", building, floor)
        return "a map_server map of each floor"
    record = _survey if output == "survey" else _run
    recording = record(building, _equipped(robot, settings), settings)
    drivers = _named(drivers, settings)
    _check_space(folder, recording, drivers)
    reference, seconds = "reference" not in settings.leave_out, recording.truth.seconds
    if output == "laser":
        boxes = tuple((begin, begin + 2.0) for begin in range(10, int(seconds), 15))
        laser = MountedHead(SimulatedHead.random(settings.run_seed), Pose2D(0.1), blocked=boxes)
        write_calibration_photos(folder / "photos", laser.head)
        write_bag(folder / "ranging", recording, drivers, reference, progress, [laser])
        return f"photos that calibrate a laser head, and a bag of {seconds:.0f} s with that head"
    write_bag(folder, recording, drivers, reference, progress)
    return f"a bag of {seconds:.0f} s"


def _check_space(folder: Path, recording: Recording, drivers: Drivers) -> None:
    """Raw frames at a real robot's rate soon fill a disk, and with their noise they hardly compress."""
    if camera := recording.robot.camera:
        pixels = recording.truth.seconds * camera.rate * camera.lens.width * camera.lens.height
        needed = pixels * _BYTES_PER_PIXEL[drivers.encoding]
        if needed > shutil.disk_usage(folder.parent).free:
            raise SettingsError(
                f"The {folder.name} needs {needed / 1e9:.1f} GB, which is not free: lower frame_rate"
            )


def _equipped(robot: Robot, settings: SimulationSettings) -> Robot:
    if camera := robot.camera:
        rate, lens = settings.frame_rate or camera.rate, LENSES.get(settings.lens, camera.lens)
        camera = replace(
            camera, rate=rate, lens=lens, exposure=settings.exposure, passer_by=settings.passer_by
        )
        robot = replace(robot, camera=camera)
    missing: dict[str, Any] = {sensor: None for sensor in settings.leave_out if sensor != "reference"}
    return replace(robot, **missing)


def _survey(building: Building, robot: Robot, settings: SimulationSettings) -> Recording:
    return Recording(building, routes.survey(building), robot, 2 * settings.run_seed)


def _run(building: Building, robot: Robot, settings: SimulationSettings) -> Recording:
    seconds, seed, start = settings.run_seconds, settings.run_seed, settings.run_start or None
    if settings.run_event == "carried":
        route = routes.wander(building, seconds / 2, seed, start=start)
        end = move(building, route, robot).poses[-1, :2]
        floor = route[0].floor
        farthest = max(building.rooms, key=lambda room: (room.floor != floor, math.dist(room.centre, end)))
        route += routes.wander(building, seconds / 2, seed + 1, start=farthest.name)
    else:
        pauses = ((0.0, seconds),) if settings.run_event == "stand" else ()
        route = routes.wander(building, seconds, seed, start=start, pauses=pauses)
    magnets = (Magnet(seconds / 2),) if settings.run_event == "magnet" else ()
    return Recording(building, route, robot, 2 * seed + 1, magnets)
