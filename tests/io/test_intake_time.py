import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roomfix.core.readings import Imu, Odometry, Restart
from roomfix.io.roles import Role
from roomfix.io.validation.intake import Intake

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


@pytest.mark.parametrize("error", [-4.5, -2, -1.2, 1.2, 3])
@pytest.mark.parametrize("since", [0, 3])
def test_clocks_a_few_seconds_apart_are_corrected(make, error, since):
    events = [(Role.IMU, 500 + t + error * (t >= since), t) for t in TIMES]
    readings, said = play(make, steady(Role.ODOM, 500) + events)
    kept = [500 + t for t in TIMES if not since <= t < since + 1]
    assert stamps(readings, Imu) == pytest.approx(kept, abs=1e-5)
    assert f"stamps are {abs(error):.1f} s" in said


def test_a_reference_that_comes_steadily_late_keeps_its_stamps(make):
    intake = Intake()
    for time in TIMES:
        intake.take(Role.ODOM, make.odom(time), make.START + time)
        (pose,) = intake.take(Role.REFERENCE, make.pose(time - 2), make.START + time)
        assert pose.stamp - make.START == pytest.approx(time - 2, abs=1e-5)


def test_under_a_second_apart_could_be_either_so_it_is_only_named(make):
    readings, said = play(make, steady(Role.ODOM, 500) + steady(Role.IMU, 499.5))
    assert stamps(readings, Imu) == pytest.approx([499.5 + t for t in TIMES])
    assert "0.5 s behind those of odom" in said


@pytest.mark.parametrize(
    "arrival", [lambda t: 1.4 * t, lambda t: t // 1 + 2.5], ids=["a growing queue", "late bursts"]
)
def test_a_delay_is_not_taken_for_another_clock(make, arrival):
    delayed = [(Role.IMU, 500 + t, arrival(t)) for t in TIMES]
    readings, said = play(make, steady(Role.ODOM, 500, [n / 10 for n in range(150)]) + delayed)
    assert stamps(readings, Imu)[-80:] == pytest.approx([500 + t for t in TIMES[-80:]], abs=1e-5)
    assert "taken as a delay" in said


@pytest.mark.parametrize(("period", "corrected"), [(1.5, False), (0.1, True)])
def test_a_result_is_late_by_its_nodes_work_only_if_that_node_is_as_slow(make, period, corrected):
    intake, times = Intake(), np.arange(0, 9, period).tolist()
    for time in times:
        intake.take(Role.ODOM, make.odom(time), make.START + time)
        intake.finding_log.hear(Role.IMAGE, make.START + time)
        stamp = intake.clock.align(Role.IMAGE, make.START + time - 1.6, make.START + time, is_result=True)
    assert stamp - make.START == pytest.approx(times[-1] - 1.6 * (not corrected), abs=1e-5)


@pytest.mark.parametrize("error", [-400, -3, 3, MONTHS])
def test_the_odometrys_clock_may_be_set_alone_and_set_back(make, error):
    intake, readings, offsets = Intake(), [], []
    for time in TIMES:
        odometry = make.odom(time + error * (3 <= time < 6), x=time / 2)
        readings += intake.take(Role.ODOM, odometry, make.START + time)
        readings += intake.take(Role.IMU, make.imu(time), make.START + time)
        offsets.append(intake.clock.odometry_offset)
    driven = [reading for reading in readings if isinstance(reading, Odometry)]
    assert [one.stamp - make.START for one in driven] == pytest.approx(
        [2 * o.pose.x for o in driven], abs=1e-5
    )
    assert (len(driven), len(stamps(readings, Imu)), stamps(readings, Restart)) == (96, 100, [])
    assert (offsets[50], offsets[-1]) == (pytest.approx(error, abs=1e-5), 0)


@pytest.mark.parametrize("phase", range(3))
def test_stamps_out_of_order_do_not_spoil_the_measure_of_a_clock_step(make, phase):
    intake = Intake()
    for number, time in enumerate(TIMES):
        stamp = time + 100 * (time >= 3) - 0.6 * (number % 3 == phase)
        intake.take(Role.ODOM, make.odom(stamp), make.START + time)
        intake.take(Role.IMU, make.imu(time), make.START + time)
    assert intake.clock.odometry_offset == pytest.approx(100, abs=1e-5)


def test_rates_hold_in_a_looped_bag(make):
    intake = Intake()
    for time in TIMES * 3:
        intake.take(Role.ODOM, make.odom(time), make.START + time)
    assert intake.rates()[Role.ODOM] == pytest.approx(10, rel=0.02)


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


@pytest.mark.parametrize("burst, sigma", [(0.1, 0.0), (0.4, 0.4)], ids=["evenly", "in bursts"])
@pytest.mark.parametrize("fault", [lambda stamp: 0, lambda stamp: stamp + 3], ids=["zero", "clock jumped"])
def test_a_time_that_rests_on_arrivals_is_as_uncertain_as_they_are_uneven(make, fault, burst, sigma):
    events = [
        (role, fault(500 + t) if role is Role.ODOM and t >= 5 else 500 + t, burst * np.ceil(t / burst - 1e-6))
        for t in TIMES
        for role in (Role.ODOM, Role.IMU)
    ]
    sigmas = [each.stamp_sigma for each in play(make, events)[0] if isinstance(each, Odometry)]
    assert not any(sigmas[:50])
    assert sigmas[-20:] == pytest.approx([sigma] * 20, abs=0.05)
