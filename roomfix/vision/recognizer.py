"""From a frame to a sighting: one pass through the network serves both room and places."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from roomfix.core.arrays import Image
from roomfix.core.readings import Frame, Imu, MagneticField, Restart
from roomfix.core.results import UNKNOWN, Sighting
from roomfix.core.settings.recognizer import RecognizerSettings
from roomfix.motion.compass import Compass
from roomfix.vision.change import FeatureCache
from roomfix.vision.encoder import Encoder, Network
from roomfix.vision.glimpse import CodeReader, Glimpse, as_code
from roomfix.vision.keypoints import SHORT_SIDE
from roomfix.vision.landmarks import LandmarkMap
from roomfix.vision.places import PlaceIndex
from roomfix.vision.quality import flaw
from roomfix.vision.rooms import RoomModel
from roomfix.vision.tails import TailClassifier, Tails
from roomfix.vision.verification import Verifier


class Recognizer:
    def __init__(
        self,
        network: Network,
        rooms: Sequence[str],
        room_model: RoomModel | None,
        places: PlaceIndex | None,
        settings: RecognizerSettings | None = None,
        tails: Tails | None = None,
        landmarks: LandmarkMap | None = None,
    ) -> None:
        self.transform = transform = network.lens
        self.rooms = tuple(rooms)
        self.short_side = max(transform.short_side, SHORT_SIDE if landmarks else 0)
        """A frame need not be decoded any larger."""
        self._settings = settings or RecognizerSettings()
        self._encoder = Encoder(network, self._settings.threads)
        self._cached = FeatureCache(self._encode)
        self._room_model = room_model
        self.names_rooms = room_model is not None
        self._places = places
        self._verifier = Verifier(landmarks) if landmarks else None
        self._tails = TailClassifier(tails, self._settings.threads) if tails else None
        self._read_code = CodeReader(
            self._encoder(np.zeros((transform.height, transform.width, 3), np.uint8))
        )
        self.code_size = self._read_code.size
        self._compass = Compass()
        classifier = self._tails or room_model
        self.uses_compass = self._settings.compass and classifier is not None and classifier.uses_compass
        """Whether `feed` needs the IMU's and the magnetometer's readings."""

    def feed(self, reading: Imu | MagneticField | Restart) -> None:
        if isinstance(reading, Restart):
            self._compass = Compass()
            if self._verifier:
                self._verifier.reset()
            self._cached.reset()
        elif self.uses_compass:
            self._compass.feed(reading)

    def see(self, frame: Frame) -> Sighting:
        """Runs `glimpse`, `judge` and `verify` on a frame.

        An unfamiliar view is `unknown`, but keeps its scores and places. An unusable frame has neither.
        """
        return self.verify(self.judge(self.glimpse(frame)), frame)

    def glimpse(self, frame: Frame) -> Glimpse:
        """Feature extraction, the first stage of `see`. It needs the picture and the compass."""
        encode = self._cached if self._settings.skip_unchanged else self._encode
        return Glimpse(
            frame.stamp, encode(self.transform.fit(frame.image)), self.heading(frame), frame.camera
        )

    def judge(self, glimpse: Glimpse) -> Sighting:
        """Room classification and place retrieval. It has no state, so a server can do it for many robots."""
        stamp = glimpse.stamp
        if not glimpse.code:
            return Sighting(stamp, UNKNOWN, 0.0, np.empty(0))
        features = self._read_code(glimpse.code)
        places = self._places.match(features, glimpse.camera) if self._places else ()
        if self._room_model is None:
            return Sighting(stamp, UNKNOWN, 0.0, np.empty(0), places)
        scores, surveyed = self._room_model.classify(features, glimpse.heading)
        if self._tails and features.cut is not None:
            scores = self._tails(features.cut, glimpse.heading)
        if not surveyed:
            return Sighting(stamp, UNKNOWN, 0.0, scores, places)
        return Sighting(stamp, self.rooms[scores.argmax()], surveyed * float(scores.max()), scores, places)

    def verify(self, sighting: Sighting, frame: Frame) -> Sighting:
        """Geometric verification: checks the sighting's places against the site's landmarks, if any."""
        sighting = replace(sighting, mount_known=frame.camera.mount_known)
        return self._verifier(sighting, frame) if self._verifier else sighting

    def heading(self, frame: Frame) -> float | None:
        """The camera's heading, as the frame gives it or by the compass."""
        if frame.heading is not None and self.uses_compass:
            return frame.heading
        return self._compass.heading(frame.stamp, frame.camera.mount.yaw)

    def _encode(self, image: Image) -> bytes:
        return b"" if flaw(image) else as_code(self._encoder(image))
