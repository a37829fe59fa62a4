"""Simulated photos of each room, taken by a person who stands in it and looks across it."""

import math
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image
from scipy.spatial.transform import Rotation

from roomfix.sim.building import Building
from roomfix.sim.render import Renderer
from roomfix.sim.robot import CameraModel
from roomfix.sim.routes import MARGIN
from roomfix.sim.sensors import exposed


def write_photos(
    folder: Path, building: Building, count: int = 12, camera: CameraModel | None = None, seed: int = 0
) -> None:
    """A subfolder for each room, with photos all around the compass, tagged with their direction."""
    camera = camera or CameraModel()
    renderer = Renderer(building)
    random = np.random.default_rng([seed, 6])
    for room in building.rooms:
        (folder / room.name).mkdir(parents=True)
        for number in range(count):
            yaw = math.tau * (number + random.random()) / count
            spots = random.uniform(*room.inner(MARGIN), (2, 2))
            spot = spots[np.argmin(spots @ [math.cos(yaw), math.sin(yaw)])]
            attitude = Rotation.from_euler("xyz", [*random.normal([camera.roll, camera.pitch], 0.03), yaw])
            view = renderer.render(camera.lens, room.floor, np.r_[spot, camera.height], attitude.as_matrix())
            exif = Image.Exif()
            exif[ExifTags.IFD.GPSInfo] = {
                ExifTags.GPS.GPSImgDirectionRef: "M",
                ExifTags.GPS.GPSImgDirection: round((90 - math.degrees(yaw)) % 360, 1),
            }
            photo = Image.fromarray(exposed(view, camera, random))
            photo.save(folder / room.name / f"{number + 1:03}.jpg", exif=exif)
