"""What `roomfix simulate` makes."""

from typing import Literal

from roomfix.core.settings.base import Settings, setting

Output = Literal["survey", "run", "photos", "map", "laser"]
Sensor = Literal["camera", "imu", "magnetometer", "odometry", "reference"]
Imitation = Literal[
    "wheeled",
    "walker",
    "nao",
    "nao_v4",
    "nao_magnetometer",
    "turtlebot3",
    "turtlebot3_zero_field",
    "turtlebot4",
]

_NAME = "[A-Za-z][A-Za-z0-9_]*"


class SimulationSettings(Settings):
    outputs: tuple[Output, ...] = setting(
        ("survey", "run"),
        "What to write, each as a folder: any of survey, run, photos, map and laser.",
        min_length=1,
    )

    layout: Literal["flat", "corridors"] = setting(
        "flat", "Rooms in a grid that all differ, or corridors that look alike."
    )
    room_count: int = setting(4, "The rooms, or corridors, on each floor.", ge=1, le=100)
    floor_count: int = setting(1, "The floors.", ge=1, le=10)
    building_seed: int = setting(0, "Picks the building: its plan, looks and magnetic field.", ge=0)
    refurnished_room: str = setting("", "A room whose looks and field have changed.")

    imitate: Imitation = setting("wheeled", "The robot, with its topics, frames and rates.")
    leave_out: tuple[Sensor, ...] = setting(
        (), "What the bags lack: any of camera, imu, magnetometer, odometry and reference."
    )
    frame_rate: float = setting(0.0, "The camera's rate. 0: the robot's own.", "Hz", ge=0, le=50)
    lens: Literal["own", "distorted", "fisheye"] = setting(
        "own", "The camera's lens: the robot's own, one with barrel distortion, or a fisheye of 160°."
    )
    exposure: float = setting(0.0, "The camera's exposure, over which motion blurs it.", "s", ge=0, le=0.5)
    passer_by: float = setting(
        0.0, "The time between two people who walk through the camera's view. 0: nobody.", "s", ge=0, le=3600
    )
    topic_namespace: str = setting("", "A namespace for the topics.", pattern=f"^({_NAME}(/{_NAME})*)?$")
    frame_prefix: str = setting(
        "", "Put before every frame's name but map, such as 'tb1/'.", pattern=f"^({_NAME}/?)?$"
    )

    run_seed: int = setting(1, "Picks the run's route, the photos and the sensors' noise.", ge=0)
    run_seconds: float = setting(75.0, "The run's duration.", "s", ge=2, le=3600)
    run_start: str = setting("", "The room that the run starts in. Empty: any on the ground floor.")
    run_event: Literal["none", "stand", "carried", "magnet"] = setting(
        "none",
        "The robot stands still throughout; is carried to another room halfway, "
        "on another floor if there is one; or is passed by a magnet halfway.",
    )
    photo_count: int = setting(12, "The photos of each room.", ge=1, le=200)
