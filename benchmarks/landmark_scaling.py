"""The CPU time of checking a frame against the landmarks, on a site and on ten copies of it side by side."""

from __future__ import annotations

import argparse
import itertools
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from roomfix.core.lean import lean
from roomfix.core.readings import PendingFrame
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.recording import read_readings
from roomfix.site.site import Site
from roomfix.vision.landmarks import LandmarkMap
from roomfix.vision.verification import Verifier

COPIES, FRAMES = 10, 100


def tiled(landmarks: LandmarkMap) -> LandmarkMap:
    whole, apart = landmarks, np.array([np.ptp(landmarks.poses[:, 0]) + 10, 0, 0], np.float32)
    for shift in np.outer(range(1, COPIES), apart):
        copy = replace(landmarks, positions=landmarks.positions + shift, poses=landmarks.poses + shift)
        whole = whole.renewed(copy)
    return whole


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site", type=Path)
    parser.add_argument("bag", type=Path)
    options = parser.parse_args()
    site = Site.open(options.site)
    recognizer, landmarks = site.recognizer(), site.part(LandmarkMap)
    maps = [landmarks, tiled(landmarks)]
    verifiers, seconds = [Verifier(each) for each in maps], [[], []]
    with lean():
        for pending in itertools.islice(read_readings(options.bag, RobotSettings(), {PendingFrame}), FRAMES):
            frame = pending.decode(recognizer.short_side)
            sighting = recognizer.judge(recognizer.glimpse(frame))
            for which in np.random.default_rng(len(seconds[0])).permutation(2):
                started = time.process_time()
                verifiers[which](sighting, frame)
                seconds[which].append(time.process_time() - started)
    for each, times in zip(maps, seconds, strict=True):
        print(f"{len(each)} landmarks: {1000 * np.median(times):.1f} ms a frame")


if __name__ == "__main__":
    main()
