"""From a frame to a sighting: one pass through the network serves both room and places."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from roomfix.core.readings import Frame, Imu, MagneticField, Restart
from roomfix.core.results import UNKNOWN, Sighting
from roomfix.core.settings.recognizer import RecognizerSettings
from roomfix.motion.compass import Compass
from roomfix.vision.encoder import Encoder, Network
from roomfix.vision.places import PlaceIndex
from roomfix.vision.quality import flaw
from roomfix.vision.rooms import RoomModel


class Recognizer:
    def __init__(
        self,
        network: Network,
        rooms: Sequence[str],
        room_model: RoomModel | None,
        places: PlaceIndex | None,
        settings: RecognizerSettings | None = None,
    ) -> None:
        self.rooms = tuple(rooms)
        self.short_side = network.lens.short_side
        """A frame need not be decoded any larger."""
        self._settings = settings or RecognizerSettings()
        self._encoder = Encoder(network, self._settings.threads)
        self._room_model = room_model
        self._places = places
        self._compass = Compass()
        self.uses_compass = self._settings.compass and room_model is not None and room_model.uses_compass
        """If not, there is no need to feed it."""

    def feed(self, reading: Imu | MagneticField | Restart) -> None:
        if isinstance(reading, Restart):
            self._compass = Compass()
        elif self.uses_compass:
            self._compass.feed(reading)

    def see(self, frame: Frame) -> Sighting:
        """An unfamiliar view is `unknown`, but keeps its scores and places; a useless one has neither."""
        heading = self._heading(frame)
        image = self._encoder.lens.fit(frame.image)
        if flaw(image):
            return Sighting(frame.stamp, UNKNOWN, 0.0, np.empty(0))
        features = self._encoder(image)
        places = self._places.match(features, frame.camera) if self._places else ()
        if self._room_model is None:
            return Sighting(frame.stamp, UNKNOWN, 0.0, np.empty(0), places)
        scores, familiar = self._room_model.judge(features, heading)
        if not familiar:
            return Sighting(frame.stamp, UNKNOWN, 0.0, scores, places)
        return Sighting(frame.stamp, self.rooms[scores.argmax()], float(scores.max()), scores, places)

    def _heading(self, frame: Frame) -> float | None:
        if frame.heading is not None and self.uses_compass:
            return frame.heading
        return self._compass.heading(frame.stamp, frame.camera.mount.yaw)
