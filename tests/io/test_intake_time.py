import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roomfix.core.readings import Imu, Odometry, Restart
from roomfix.io.intake import Intake
from roomfix.io.roles import Role

MONTHS = 90 * 86400.0
TIMES = (np.arange(100) / 10).tolist()


def play(make, events):
    """Events are the role, the stamp, and the time of arrival after START."""
    intake, builders = Intake(), {Role.ODOM: make.odom, Role.IMU: make.imu}
    readings = [
        reading
        for role, stamp, arrival in sorted(events, key=lambda event: event[2])
        for reading in intake.take(role, builders[role](stamp, clock=0), make.START + arrival)
    ]
    return readings, "\n".join(map(str, intake.findings()))


def steady(role, clock, times=TIMES, arrival=0.0):
    return [(role, clock + time, arrival + time) for time in times]


def stamps(readings, kind):
    return [reading.stamp for reading in readings if isinstance(reading, kind)]


def test_stamps_are_kept_when_an_old_bag_is_played_ten_times_as_fast(make):
    readings, said = play(make, [(role, 500 + t, t / 10) for t in TIMES for role in (Role.ODOM, Role.IMU)])
    assert stamps(readings, Imu) == stamps(readings, Odometry) == pytest.approx([500 + t for t in TIMES])
    assert not said


def test_zero_stamps_take_the_time_of_arrival_on_the_sensors_clock(make):
    readings, said = play(make, steady(Role.ODOM, 500) + [(Role.IMU, 0, t + 0.01) for t in TIMES])
    assert stamps(readings, Imu) == pytest.approx([500.01 + t for t in TIMES], abs=1e-5)
    assert "imu: stamps are zero" in said


def test_a_clock_months_apart_is_brought_to_the_odometrys(make):
    readings, said = play(make, steady(Role.ODOM, 500) + steady(Role.IMU, MONTHS))
    assert stamps(readings, Imu) == pytest.approx([500 + t for t in TIMES], abs=1e-5)
    assert "s ahead of those of odom" in said


def test_wall_time_follows_simulated_time_that_runs_at_half_speed(make):
    readings, said = play(make, [(Role.ODOM, 1 + t / 2, t) for t in TIMES] + steady(Role.IMU, make.START))
    assert stamps(readings, Imu) == pytest.approx([1 + t / 2 for t in TIMES], abs=1e-5)
    assert "use_sim_time" in said


def test_odometry_on_another_clock_takes_the_lead_with_a_restart(make):
    readings, _ = play(make, steady(Role.IMU, MONTHS) + steady(Role.ODOM, 500, TIMES[20:]))
    (restart,) = [index for index, reading in enumerate(readings) if isinstance(reading, Restart)]
    assert all(502 <= reading.stamp < 510 for reading in readings[restart:])
    assert len(stamps(readings[restart:], Imu)) > 60


def test_messages_held_up_on_the_way_keep_their_stamps(make):
    stalled = [(Role.IMU, 500 + t, 9.0 if 1 < t < 9 else t) for t in TIMES]
    readings, _ = play(make, steady(Role.ODOM, 500) + stalled)
    assert stamps(readings, Imu) == pytest.approx([500 + t for t in TIMES])


def test_two_seconds_between_clocks_could_be_a_delay_so_they_are_only_named(make):
    readings, said = play(make, steady(Role.ODOM, 500) + steady(Role.IMU, 498))
    assert stamps(readings, Imu)[0] == 498
    assert "2.0 s behind" in said


@pytest.mark.parametrize("role", [Role.ODOM, Role.IMU])
@pytest.mark.parametrize("error", [-0.25, -100, 3, MONTHS])
def test_one_wrong_stamp_costs_one_message(make, role, error):
    events = steady(Role.ODOM, 500) + steady(Role.IMU, 500)
    events[events.index((role, 505, 5))] = role, 505 + error, 5
    readings, said = play(make, events)
    assert len(readings) == 199
    assert "(1 dropped)" in said


@pytest.mark.parametrize("odometry_delay", [0, 0.25])
def test_a_looped_bag_restarts_once_and_mixes_nothing(make, odometry_delay):
    events = [steady(Role.IMU, 500, arrival=lap) for lap in (0, 10)]
    events += [steady(Role.ODOM, 500, arrival=lap + odometry_delay) for lap in (0, 10)]
    readings, _ = play(make, list(itertools.chain(*events)))
    (restart,) = [index for index, reading in enumerate(readings) if isinstance(reading, Restart)]
    assert stamps(readings[:restart], Imu) == pytest.approx([500 + t for t in TIMES])
    assert stamps(readings[restart:], Imu)[-95:] == pytest.approx([500 + t for t in TIMES[5:]])


def test_a_loop_is_seen_after_the_odometry_has_died(make):
    events = steady(Role.ODOM, 500, TIMES[:10]) + steady(Role.IMU, 500) + steady(Role.IMU, 500, arrival=10)
    assert len(stamps(play(make, events)[0], Restart)) == 1


def test_a_clock_set_forward_is_followed_without_a_restart(make):
    events = [(role, 500 + t + MONTHS * (t >= 5), t) for t in TIMES for role in (Role.IMU, Role.ODOM)]
    readings, _ = play(make, events)
    assert not stamps(readings, Restart)
    assert len(readings) > 195
    assert stamps(readings, Imu)[-1] == stamps(readings, Odometry)[-1] == pytest.approx(509.9 + MONTHS)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.tuples(st.sampled_from([Role.ODOM, Role.IMU]), st.sampled_from([0, 0, -2, 3, 99, None]))))
def test_each_sensors_stamps_rise_between_restarts(make, faults):
    events = [(role, 0 if off is None else 500 + n / 2 + off, n / 2) for n, (role, off) in enumerate(faults)]
    last = {}
    for reading in play(make, events)[0]:
        if isinstance(reading, Restart):
            last.clear()
        else:
            assert reading.stamp > last.get(type(reading), 0)
            last[type(reading)] = reading.stamp
