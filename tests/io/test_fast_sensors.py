"""An IMU and a magnetometer at 200 Hz: averaged without hiding a fault, and decoded by a shortcut."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from roomfix.core.readings import Restart
from roomfix.io.bags.bag import deserialize
from roomfix.io.messages.samples import sample_from_cdr, sample_of
from roomfix.io.roles import Role
from roomfix.io.validation.intake import Intake
from roomfix.sim.messages import TYPES

RATE = 200
TIMES = (np.arange(3 * RATE + 1) / RATE).tolist()


def field_at(time):
    return np.array([2e-5 + 1e-5 * time, 0, -4e-5])


def taken(make, intake, role, messages, times=TIMES):
    pairs = zip(times, messages, strict=True)
    return [reading for time, message in pairs for reading in intake.take(role, message, make.START + time)]


def said(intake):
    return "\n".join(map(str, intake.findings()))


@pytest.mark.parametrize(
    ("rate", "readings_a_second"), [(20, 20), (60, 60), (100, 25), (200, 25), (1000, 25)]
)
def test_only_a_fast_field_is_averaged_and_its_stamps_fit_its_values(make, rate, readings_a_second):
    times, intake = (np.arange(4 * rate) / rate).tolist(), Intake()
    readings = taken(make, intake, Role.MAG, [make.mag(time, field_at(time)) for time in times], times)
    assert len(readings) == pytest.approx(4 * readings_a_second, abs=2)
    assert np.allclose([one.field - field_at(one.stamp - make.START) for one in readings], 0, atol=1e-10)
    assert intake.rates()[Role.MAG] == pytest.approx(rate)
    assert not intake.findings()


def test_an_averaged_gyro_adds_up_to_the_same_angle_through_a_knock(make):
    spins = [0.5 * math.sin(3 * time) + 11 * (time == 1.505) for time in TIMES]
    messages = [make.imu(time, spin=(0, 0, spin)) for time, spin in zip(TIMES, spins, strict=True)]
    readings = taken(make, Intake(), Role.IMU, messages)
    stamps = np.array([one.stamp for one in readings]) - make.START
    angle = np.dot(np.diff(stamps), [one.angular_velocity[2] for one in readings[1:]])
    assert len(readings) < len(TIMES) / 6
    assert angle == pytest.approx(sum(spins[1 : round(stamps[-1] * RATE) + 1]) / RATE, abs=1e-4)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"field": (math.nan, 0, -4e-5)}, "NaN"),
        ({"field": (0, 0, 0)}, "all zeros"),
        ({"field": (0.2, 0, -0.4)}, "mag_unit to gauss"),
        ({"time": 0.995}, "repeat"),
        ({"time": 0.9}, "out of order"),
        ({"time": 500}, "far from the one expected"),
    ],
)
def test_one_faulty_field_among_many_is_dropped_and_named(make, fault, cause):
    messages, intake = [make.mag(time, field_at(time)) for time in TIMES], Intake()
    messages[RATE] = make.mag(**{"time": 1, "field": field_at(1)} | fault)
    readings = taken(make, intake, Role.MAG, messages)
    assert np.allclose([one.field - field_at(one.stamp - make.START) for one in readings], 0, atol=1e-10)
    assert len(readings) < len(TIMES) / 6
    assert (intake.dropped[Role.MAG], cause in said(intake)) == (1, True)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"force": (0, 0, 0), "spin": (0, 0, 0)}, "all zeros"),
        ({"force": (0, 0, 500)}, "beyond any sensor's range"),
        ({"spin": (math.inf, 0, 0)}, "NaN"),
        ({"spin": (0, 0, 40)}, "exceeds 35 rad/s"),
    ],
)
def test_one_faulty_imu_message_among_many_is_dropped_and_named(make, fault, cause):
    messages, intake = [make.imu(time) for time in TIMES], Intake()
    messages[RATE] = make.imu(1, **fault)
    readings = taken(make, intake, Role.IMU, messages)
    assert np.allclose(
        [[*one.acceleration, *one.angular_velocity] for one in readings], [0, 0, 9.8, 0, 0, 0.1]
    )
    assert (intake.dropped[Role.IMU], cause in said(intake)) == (1, True)


def test_a_noisy_normalised_field_is_still_only_a_compass(make):
    fields = np.random.default_rng(0).normal(field_at(0), 1e-6, (len(TIMES), 3))
    fields /= np.linalg.norm(fields, axis=1, keepdims=True)
    readings = taken(make, Intake(), Role.MAG, map(make.mag, TIMES, fields))
    assert readings
    assert all(reading.direction_only for reading in readings)


def test_an_axis_that_only_touches_its_rail_is_found(make):
    fields = np.random.default_rng(0).normal((2e-4, 0, -4e-5), 1e-6, (len(TIMES), 3)).clip(max=2e-4)
    intake = Intake()
    taken(make, intake, Role.MAG, map(make.mag, TIMES, fields))
    assert "saturated" in said(intake)
    assert intake.dropped[Role.MAG] > 0.4 * len(TIMES)


def test_a_frozen_field_is_dropped_message_for_message(make):
    intake = Intake()
    readings = taken(make, intake, Role.MAG, map(make.mag, TIMES))
    assert readings[-1].stamp <= make.START + 2
    assert intake.dropped[Role.MAG] == pytest.approx(RATE, abs=8)


def test_no_mean_spans_a_change_of_frame(make):
    intake = Intake()
    intake.take(Role.TF_STATIC, make.tf(0, ("base_link", "turned", (0, 0, 0, 0, 0, 0.2))), make.START)
    turned = (2e-5 * math.cos(0.2), -2e-5 * math.sin(0.2), -4e-5)
    messages = [make.mag(t, turned, "turned") if t > 1.01 else make.mag(t) for t in TIMES]
    readings = taken(make, intake, Role.MAG, messages)
    assert np.allclose([one.field for one in readings], (2e-5, 0, -4e-5), atol=1e-10)


def test_a_looped_bag_restarts_once_and_keeps_nothing_of_the_lap_before(make):
    intake, readings = Intake(), []
    for lap in (0, 3.005):
        for tick, time in enumerate(TIMES):
            if tick % 10 == 0:
                readings += intake.take(Role.ODOM, make.odom(time), make.START + lap + time)
            readings += intake.take(Role.MAG, make.mag(time, field_at(time)), make.START + lap + time)
    (restart,) = (number for number, reading in enumerate(readings) if isinstance(reading, Restart))
    assert max(reading.stamp for reading in readings[restart : restart + 10]) < make.START + 0.5
    assert len(readings[restart:]) == pytest.approx(3 * (20 + 25), abs=8)


@pytest.mark.parametrize("kind", ["imu", "mag"])
@hypothesis_settings(max_examples=300)
@given(frame=st.text("/abü", max_size=17), little=st.booleans(), damage=st.data())
def test_the_shortcut_never_differs_from_the_general_decoder(make, kind, frame, little, damage):
    message = getattr(make, kind)(1.5, (1, 2, 3), frame=frame)
    data = bytearray(TYPES.serialize_cdr(message, message.__msgtype__, little_endian=little))
    assert sample_from_cdr(bytes(data), message.__msgtype__) == (sample_of(message) if little else None)

    data[damage.draw(st.integers(0, 40))] = damage.draw(st.integers(0, 255))
    data = bytes(data + bytes(9))[: len(data) + damage.draw(st.integers(-4, 9))]
    if shortcut := sample_from_cdr(data, message.__msgtype__):
        assert str(shortcut) == str(sample_of(deserialize(data, message.__msgtype__)))
