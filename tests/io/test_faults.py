"""Each fault of the soak alone: the intake lets nothing wrong out, names the cause, and the rest goes on."""

import copy
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import cv2
import numpy as np
import pytest

from roomfix.core.errors import InputError
from roomfix.core.readings import Imu, MagneticField, Odometry, PendingFrame
from roomfix.io.roles import Role
from roomfix.io.validation.intake import Intake
from roomfix.sim import layouts, routes
from roomfix.sim.faults import FAULTS, IMAGE, IMU, MAG, ODOM
from roomfix.sim.mishaps import Mishaps
from roomfix.sim.recording import Recording
from roomfix.sim.render import Lens
from roomfix.sim.robot import WHEELED, CameraModel
from roomfix.sim.truth import START

ROLES = {ODOM: Role.ODOM, IMU: Role.IMU, MAG: Role.MAG, IMAGE: Role.IMAGE, "tf_static": Role.TF_STATIC}
KINDS = {ODOM: Odometry, IMU: Imu, MAG: MagneticField, IMAGE: PendingFrame}
BEGIN, END, OVER = 2, 6, 8


@pytest.fixture(scope="module")
def sent():
    building, robot = layouts.flat(), replace(WHEELED, camera=CameraModel(lens=Lens(96, 72)))
    recording = Recording(building, routes.wander(building, OVER), robot)
    return [each for each in Mishaps(recording, period=1000) if each.topic in ROLES]


def values(reading):
    match reading:
        case Odometry(_, pose):
            return np.array(pose) * 1e4
        case Imu(_, force, spin):
            return np.r_[force, spin] * 1e4
        case MagneticField(_, field, direction_only):
            return None if direction_only else field * 1e10
        case PendingFrame():
            with suppress(InputError):
                grey = cv2.cvtColor(reading.decode().image, cv2.COLOR_RGB2GRAY)
                return cv2.resize(grey, (8, 6), interpolation=cv2.INTER_AREA) / 6


def taken(sent, fault=None):
    """Values by kind and stamp, scaled so that an error of 1 is too large; and the findings."""
    intake, found, said = Intake(), {}, set()
    for time, topic, message in sent:
        if fault and topic in fault.topics and BEGIN <= time - START < END:
            message = fault.change(copy.deepcopy(message))
        for reading in intake.take(ROLES[topic], message, time):
            if (numbers := values(reading)) is not None:
                found[type(reading), round(reading.stamp - START, 3)] = numbers
        said.update(f"{one.cause}; {one.remedy}" for one in intake.findings() if one.serious)
    return found, "\n".join(said)


@pytest.fixture(scope="module")
def clean(sent):
    return taken(sent)[0]


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_mended_or_dropped_and_named(sent, clean, name):
    fault = FAULTS[name]
    found, said = taken(sent, fault)
    wrong = [key for key, numbers in found.items() if key not in clean or abs(numbers - clean[key]).max() > 1]
    # A rail is known by its third reading. The first two look like a magnet, which the tracker rides out.
    assert len(wrong) == (2 if name == "saturated field" else 0)
    assert fault.named in said
    missing = Counter(kind for kind, _ in clean.keys() - found.keys())
    if not fault.named:
        assert (said, missing) == ("", {})
    spoiled = {KINDS[topic] for topic in fault.topics}
    assert missing.keys() <= spoiled | ({MagneticField} if Imu in spoiled else set())
    assert all(key in found for key in clean if key[1] >= END)
