import math
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from roomfix.core.errors import InputError, SettingsError
from roomfix.core.geometry import Pose2D
from roomfix.core.ranges import Blindness
from roomfix.core.readings import Camera, Frame, Odometry, PendingFrame
from roomfix.core.settings.laser import LaserCalibrationSettings, RangerSettings
from roomfix.io.tables.laser_shots import Shot
from roomfix.laser.ranger import Ranger
from roomfix.sim.laser.camera import render
from roomfix.sim.laser.scene import OBSTACLES, WALLS, Decoy, Panel, Scene, obstacle_panel
from roomfix.sim.laser.trials import taped_frames, unseen_trial
from roomfix.survey.laser import calibrate_laser


def wall(distance, angle=0.0):
    return Scene((Panel(distance, WALLS["plaster"], angle),))


@pytest.fixture(scope="module")
def results(head, calibration):
    """For each method, trials on surfaces that training never saw, with their readings."""
    rng = np.random.default_rng(42)
    methods = "lra", "lbp", "triangulation", "combined"
    rangers = {method: Ranger(calibration, RangerSettings(range_method=method)) for method in methods}
    found = {method: [] for method in methods}
    for number in range(500):
        trial = unseen_trial(head, rng, rng.uniform(0.3, 3), number % 2 * rng.integers(1, 4))
        frame = Frame(0.0, render(head, trial.scene, rng))
        for method, ranger in rangers.items():
            ranger.reset()
            found[method].append((trial, ranger.see(frame)))
    return found


@pytest.mark.parametrize(
    ("method", "limit"), [("lra", 0.024), ("lbp", 0.013), ("triangulation", 0.004), ("combined", 0.004)]
)
def test_each_method_ranges_to_walls_within_its_goal(results, method, limit):
    errors = np.array([one.range - trial.range for trial, one in results[method] if not trial.caught])
    assert np.isnan(errors).mean() < 0.02
    assert np.nanmean(np.abs(errors)) < limit


def test_obstacles_are_told_from_walls_and_ranged(results):
    seen = [(trial, one) for trial, one in results["combined"] if trial.in_view and trial.caught < 4]
    found = [one.is_obstacle for trial, one in seen if trial.caught]
    assert np.mean(found) >= 0.98
    assert np.mean([*found, *(one.is_wall for trial, one in seen if not trial.caught)]) >= 0.98
    assert np.nanmean([abs(one.range - trial.range) for trial, one in seen if trial.caught]) < 0.006


def test_the_stated_variances_cover_the_errors(results):
    walls = [(t, one) for t, one in results["combined"] if one.is_wall and len(t.scene.panels) == 1]
    ranges = [(one.range - trial.range) / math.sqrt(one.variance) for trial, one in walls]
    angles = [(one.wall_angle - t.scene.panels[0].angle) / math.sqrt(one.angle_variance) for t, one in walls]
    assert 0.2 < np.std(ranges) < 1.2
    assert 0.2 < np.std(angles) < 1.2


def test_the_network_finds_flat_glossy_obstacles_that_geometry_cannot(head, calibration, frame):
    rng = np.random.default_rng(1)
    rangers = Ranger(calibration), Ranger(calibration, RangerSettings(range_method="triangulation"))

    def shares_found(surface):
        boards = [obstacle_panel(rng, head.beams_at(z), 4, z, surface) for z in np.linspace(0.4, 1.2, 40)]
        frames = (frame(Scene((*wall(2.5).panels, board))) for board in boards)
        return np.mean([[ranger.see(seen).is_obstacle for ranger in rangers] for seen in frames], axis=0)

    combined, geometry = shares_found(OBSTACLES["steel"])
    assert combined >= 0.5
    assert geometry == 0
    assert shares_found(WALLS["concrete"]).max() <= 0.05


def turned(head, beams, x, y):
    directions = head.directions.copy()
    directions[beams] += np.radians([x, y])
    return replace(head, directions=directions)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda head: replace(head, powers=np.zeros(4)), Blindness.NO_SPOTS),
        (lambda head: replace(head, powers=np.array([1, 1, 0, 1])), Blindness.TOO_FEW),
        (lambda head: turned(head, slice(None), 0.15, 0), Blindness.BUMPED),
        (lambda head: turned(head, slice(None), 1, 1), Blindness.BUMPED),
        (lambda head: turned(head, 2, 0, 0.5), Blindness.BUMPED),
    ],
)
@pytest.mark.parametrize("distance", [0.4, 2.5])
def test_a_faulty_head_gives_no_range_and_names_why(head, calibration, frame, spoil, cause, distance):
    reading = Ranger(calibration).see(frame(wall(distance), spoil(head)))
    assert reading.blindness is cause
    assert math.isnan(reading.range)
    assert not (reading.is_clear or reading.is_wall)


def test_a_faulty_frame_gives_no_range_and_names_why(calibration, frame):
    def torn(_):
        raise InputError("torn")

    image, ranger = frame(wall(1)).image, Ranger(calibration)
    assert ranger.see(Frame(0.0, np.full_like(image, 255))).blindness is Blindness.DAZZLED
    assert ranger.see(Frame(0.0, cv2.resize(image, (640, 360)))).blindness is Blindness.RESOLUTION
    assert ranger.see(PendingFrame(0.0, Camera(), torn)).blindness is Blindness.UNREADABLE


def test_a_lamp_is_ignored_beside_a_track_and_never_ranged_on_one(head, calibration, frame):
    x, y = head.project(head.beams_at(0.5), np.full(4, 0.5))[2] - head.centre
    beside, on = (replace(wall(2), decoys=(Decoy(x + shift, y + 0.5, 4, True),)) for shift in (40, 0.5))
    assert Ranger(calibration).see(frame(beside)).range == pytest.approx(2, abs=0.01)
    assert Ranger(calibration).see(frame(on)).blindness is Blindness.AMBIGUOUS


def test_a_laser_knocked_along_its_track_is_never_clear_and_is_found_out_on_the_move(
    head, calibration, frame
):
    knocked, ranger = turned(head, 2, *(6 * head.origins[2])), Ranger(calibration)
    readings = [ranger.see(frame(wall(distance), knocked)) for distance in np.linspace(2, 1, 16)]
    assert not any(reading.is_clear for reading in readings)
    assert all(reading.blindness is Blindness.KNOCKED for reading in readings[9:])
    assert ranger.see(frame(wall(1))).is_wall


def drive(ranger, frame, seen_by, poses, odometry_scale=1.03, stamps_from=0):
    """Readings of a wall that stands across x, 2.6 m from the origin."""
    readings = []
    for number, (x, yaw) in enumerate(poses, stamps_from):
        ranger.feed(Odometry(number / 5, Pose2D(odometry_scale * x, odometry_scale * x * math.tan(yaw), yaw)))
        seen = frame(wall((2.6 - x) / math.cos(yaw), -yaw), seen_by)
        readings.append(ranger.see(replace(seen, stamp=number / 5)))
    return readings


APPROACH = [(x, 0.3) for x in np.linspace(0, 1.8, 19)]


@pytest.fixture(scope="module")
def true_head(head):
    """With parallel beams, so that a zoom moves no spot off its track."""
    head = replace(head, directions=np.zeros((4, 2)))
    taped = taped_frames(head, np.random.default_rng(0), count=2)
    shots = ((Shot("", Path(), distance, False), image) for distance, image in taped)
    return head, calibrate_laser(shots, [], LaserCalibrationSettings(lbp_steps=0)).calibration


@pytest.mark.parametrize("zoom", [0.85, 1.2])
def test_a_changed_zoom_is_found_out_by_the_odometry_until_it_is_set_back(true_head, frame, zoom):
    head, calibration = true_head
    ranger = Ranger(calibration, mount=Pose2D())
    readings = drive(ranger, frame, replace(head, focal_length=zoom * head.focal_length), APPROACH)
    assert {reading.blindness for reading in readings[10:]} == {Blindness.ZOOMED}
    back = drive(ranger, frame, head, APPROACH[::-1], stamps_from=len(APPROACH))
    assert all(reading.is_wall for reading in back[12:])


@pytest.mark.parametrize("zoom", [0.85, 1.15])
def test_a_changed_zoom_moves_askew_beams_off_their_tracks_even_at_rest(head, calibration, frame, zoom):
    ranger, zoomed = Ranger(calibration), replace(head, focal_length=zoom * head.focal_length)
    causes = [ranger.see(frame(wall(1.5), zoomed)).cause for _ in range(10)]
    assert all("zoom changed" in cause for cause in causes[4:])


@pytest.mark.parametrize("odometry_scale", [0.94, 1.06])
def test_ordinary_odometry_raises_no_alarm_nor_do_wheels_that_spin(head, calibration, frame, odometry_scale):
    ranger = Ranger(calibration, RangerSettings(range_method="triangulation"), mount=Pose2D())
    assert all(reading.is_wall for reading in drive(ranger, frame, head, APPROACH, odometry_scale))
    stuck = frame(wall(0.8))
    for number in range(len(APPROACH), 50):
        ranger.feed(Odometry(number / 5, Pose2D(number / 10)))
        assert ranger.see(replace(stuck, stamp=number / 5)).is_wall


def test_a_knocked_laser_is_found_out_by_turning_on_the_spot(head, calibration, frame):
    knocked, turn = turned(head, 2, *(6 * head.origins[2])), [(1.0, yaw) for yaw in np.linspace(0, 0.3, 12)]
    readings = drive(Ranger(calibration, mount=Pose2D()), frame, knocked, turn)
    assert not any(reading.is_clear for reading in readings)
    assert {reading.blindness for reading in readings[8:]} == {Blindness.KNOCKED}


def test_driving_up_to_a_real_obstacle_is_no_knock(head, calibration, frame):
    ranger, corner = Ranger(calibration), np.array([(0.02, 0.02), (0.3, 0.02), (0.3, 0.3), (0.02, 0.3)])
    for distance in np.linspace(2, 0.6, 24):
        box = Panel(distance, OBSTACLES["cardboard"], outline=corner)
        reading = ranger.see(frame(Scene((*wall(distance + 0.3).panels, box))))
        assert reading.is_obstacle
        assert reading.range == pytest.approx(distance, abs=0.02)


@pytest.mark.parametrize("method", ["combined", "lbp", "lra"])
def test_ranges_beyond_the_calibrated_ones_are_infinite(calibration, frame, method):
    ranger = Ranger(calibration, RangerSettings(range_method=method))
    near, far = ranger.see(frame(wall(0.22))), ranger.see(frame(wall(4.2)))
    assert (near.range, near.is_clear) == (-math.inf, False)
    assert (far.range, far.is_clear, far.is_wall) == (math.inf, True, False)


def test_the_mount_is_the_given_one_else_the_frames_else_unknown(calibration, frame):
    bare = frame(wall(1))
    placed = replace(bare, camera=Camera(Pose2D(0.1)))
    assert Ranger(calibration).see(bare).mount is None
    assert Ranger(calibration).see(placed).mount == Pose2D(0.1)
    assert Ranger(calibration, mount=Pose2D(0.3)).see(placed).mount == Pose2D(0.3)


def test_the_lbp_method_needs_a_network(calibration):
    with pytest.raises(SettingsError, match="--lbp-steps 0"):
        Ranger(replace(calibration, network=None), RangerSettings(range_method="lbp"))
