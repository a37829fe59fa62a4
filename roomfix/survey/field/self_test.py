"""The survey's test of its own field map, by cross-validation with the real tracker.

True matches are stretches of the survey on a map that was made without them. False matches are stretches
whose place that leaves unmapped, and stretches that are negated or mirrored. The odds that they reach
set how much evidence a pose needs. The true ones tell how soon and how well a robot will find itself.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.signal import lfilter

from roomfix.core.arrays import Floats, Ints
from roomfix.core.geometry import ORIGIN, Pose2D, turned
from roomfix.core.progress import Progress, silently
from roomfix.fusion.steps import FilterStep
from roomfix.fusion.tracker import Tracker, TrackerParameters
from roomfix.magnetic.field_map import MIRROR, FieldMap
from roomfix.magnetic.samples import FieldSamples
from roomfix.maps.maps import Maps
from roomfix.maps.trajectory import SurveyTrajectory
from roomfix.site.review import FieldTest
from roomfix.survey.field.fit import predict_grid, searchable_places

_STRETCH, _SHORTEST_STRETCH = 12.0, 6.0
"""Correlation lengths. A robot that needs more than a stretch to find itself is as good as lost there."""
_MOST_STRETCHES, _MOST_LEFT_OUT, _MOST_FALSE = 100, 8, 10
"""These bound the test's time on a large site, where the stretches are spread evenly."""
_FOLDS = 4
_COVERED = 0.75
"""The share of a stretch that another pass must have come near, for it to count as a true match."""
_FEWEST_LEFT_OUT = 3
_ODOMETRY_SCALE, _ODOMETRY_DRIFT = 1.02, 0.005
"""The trial robot's errors, the second in radians a metre: those of cheap wheels."""
_LEAST_CHANCE, _UNMEASURED_CHANCE = 4.0, 9.0
"""Log odds. Ten false stretches can miss what hours of driving reach, and fewer measure nothing."""


_Case = tuple[FieldMap, FieldSamples]


@dataclass(frozen=True)
class FieldTrial:
    stretch: FieldSamples
    found_after: float
    """Metres. It is infinite if the trial gave no pose, or a wrong one."""
    error: float
    """The median from then on, in metres, with the error of the survey's waypoints."""
    excess: float
    """By how much the mean squared error exceeded the published variance, in m²."""


@dataclass(frozen=True)
class SelfTest:
    chance_level: float
    left_out: list[FieldTrial]
    """Trials on held-out stretches that another pass covers."""
    own: list[FieldTrial]
    """Trials on the map's own stretches, with the error between two passes added."""

    @property
    def failed(self) -> list[FieldSamples]:
        return [trial.stretch for trial in self.own if math.isinf(trial.found_after)]

    @property
    def reference_error(self) -> float:
        """Metres on each axis by which passes disagree beyond the EKF's variance, as when SLAM drifts."""
        excesses = [trial.excess for trial in self.left_out if math.isfinite(trial.found_after)]
        return math.sqrt(max(float(np.mean(excesses)), 0.0) / 2) if len(excesses) >= _FEWEST_LEFT_OUT else 0.0

    def result(self) -> FieldTest:
        held_out = len(self.left_out) >= _FEWEST_LEFT_OUT
        trials = self.left_out if held_out else self.own
        found = [(trial.found_after, trial.error) for trial in trials if math.isfinite(trial.found_after)]
        after, error = np.median(found or [(math.inf, math.inf)], axis=0).tolist()
        flawless = len(found) == len(trials) >= _FEWEST_LEFT_OUT and not self.failed
        return FieldTest(len(trials), len(found), held_out, after, error, flawless)


def self_test(field: FieldMap, samples: FieldSamples, progress: Progress = silently) -> SelfTest:
    """`samples` are aligned, free of hard iron, and one filter step apart."""
    field = replace(field, bias=np.zeros(3), lever=np.zeros(2), mirrored=False)
    stretches = _stretches(samples, field.correlation_length)
    covered, unmapped = _cross_validation(field, samples, stretches)
    chance, own = field.chance_level, []
    # A rough map's matches are judged against the whole site's, and each of its passes would match itself.
    if not field.passes:
        false = [
            (field, each)
            for rows in _spread(stretches, _MOST_FALSE // 2)
            for each in _falsified(samples[rows])
        ]
        false = false[: _MOST_FALSE - len(unmapped[: _MOST_FALSE // 2])]
        peaks = [_false_odds(*each) for each in progress(false, "Testing for false matches")]
        # A stretch whose place was cut out may match another place with the same field. That only delays a
        # pose there.
        peaks += [min(_false_odds(*each), _UNMEASURED_CHANCE) for each in unmapped[: _MOST_FALSE // 2]]
        chance = max([*peaks, _LEAST_CHANCE if len(peaks) >= _MOST_FALSE // 2 else _UNMEASURED_CHANCE])
        field, random = replace(field, chance_level=chance), np.random.default_rng(0)
        own = [
            _trial(field, _with_pass_error(samples[rows], field, random), len(covered) < _FEWEST_LEFT_OUT)
            for rows in progress(_spread(stretches, _MOST_STRETCHES), "Testing the field map")
        ]
    left_out = [_trial(replace(without, chance_level=chance), stretch) for without, stretch in covered]
    return SelfTest(chance, left_out, own)


def _cross_validation(
    field: FieldMap, samples: FieldSamples, stretches: Sequence[Ints]
) -> tuple[list[_Case], list[_Case]]:
    """Stretches, each with a map that lacks it: those that other passes cover, and those that none does."""
    covered: list[_Case] = []
    unmapped: list[_Case] = []
    for fold in range(_FOLDS):
        left_out = _spread(stretches[fold::_FOLDS], _MOST_LEFT_OUT - len(covered) - len(unmapped))
        if not left_out or len(stretches) == 1:
            break
        rest = samples[np.setdiff1d(np.arange(len(samples)), np.concatenate(left_out))]
        without, trajectory = (
            _refitted(field, rest),
            SurveyTrajectory(rest.positions, rest.floors, rest.drives),
        )
        for stretch in (samples[rows] for rows in left_out):
            near = (
                trajectory.nearest(stretch.positions, stretch.floors)[0]
                < field.correlation_length + field.reference_error
            )
            (covered if near.mean() > _COVERED else unmapped).append((without, stretch))
    return covered, unmapped


def _stretches(samples: FieldSamples, correlation_length: float) -> list[Ints]:
    found: list[Ints] = []
    for rows in np.split(np.arange(len(samples)), np.flatnonzero(np.diff(samples.passes)) + 1):
        length = np.ptp(samples.arc_length[rows]) / correlation_length
        if length >= _SHORTEST_STRETCH:
            found += np.array_split(rows, max(int(length / _STRETCH), 1))
    return found


def _spread(stretches: Sequence[Ints], most: int) -> list[Ints]:
    return [
        stretches[index] for index in np.linspace(0, len(stretches) - 1, min(most, len(stretches)), dtype=int)
    ]


def _refitted(field: FieldMap, samples: FieldSamples) -> FieldMap:
    if field.passes:
        return replace(field, passes=samples)
    grid = predict_grid(samples, field.priors(), field.floor_means, field.correlation_length)
    places, floors = searchable_places(grid, samples, field.correlation_length)
    return replace(field, grid=grid, places=places, place_floors=floors)


def _falsified(stretch: FieldSamples) -> Iterator[FieldSamples]:
    """False stretches with a plausible field: the anomaly negated, and also mirrored."""
    negated = turned(2 * stretch.map_fields.mean(axis=0) - stretch.map_fields, -stretch.poses[:, 2])
    yield replace(stretch, fields=negated)
    yield replace(stretch, poses=stretch.poses * [1, -1, -1], fields=negated * MIRROR)


def _with_pass_error(stretch: FieldSamples, field: FieldMap, random: np.random.Generator) -> FieldSamples:
    prior = field.floor_priors[int(stretch.floors[0])]
    kept = math.exp(-field.step_length / prior.pass_length)
    errors = lfilter([math.sqrt(1 - kept**2)], [1, -kept], random.normal(size=stretch.fields.shape), axis=0)
    return replace(stretch, fields=stretch.fields + errors * prior.pass_error)


def _drive(field: FieldMap, stretch: FieldSamples) -> Iterator[tuple[int, Tracker]]:
    """A tracker after each step of a robot that starts with no pose."""
    floors = tuple(map(float, range(len(field.floor_means))))
    tracker, reckoned = Tracker(Maps(floors=floors, field=field), TrackerParameters()), ORIGIN
    poses = [Pose2D(*pose) for pose in stretch.poses.tolist()]
    for row, pose in enumerate(poses):
        x, y, turn = poses[max(row - 1, 0)].step_to(pose)
        motion = Pose2D(x * _ODOMETRY_SCALE, y * _ODOMETRY_SCALE, turn + _ODOMETRY_DRIFT * math.hypot(x, y))
        reckoned = reckoned.compose(motion)
        tracker.advance(FilterStep(reckoned, motion, field=stretch.fields[row]))
        yield row, tracker


def _errors(poses: Floats, floors: Ints | int, stretch: FieldSamples, row: int) -> Floats:
    return np.where(
        floors == stretch.floors[row], np.hypot(*(poses[..., :2] - stretch.positions[row]).T), np.inf
    )


def _false_odds(field: FieldMap, stretch: FieldSamples) -> float:
    """The highest log odds of a wrong pose, before any allowance for chance."""
    peak = -math.inf
    for row, tracker in _drive(replace(field, chance_level=_LEAST_CHANCE), stretch):
        mixture = tracker.mixture
        wrong = _errors(mixture.means, mixture.floors, stretch, row) > 3 * field.correlation_length
        peak = max(peak, mixture.log_weights[wrong].max(initial=-math.inf))
    return peak + _LEAST_CHANCE


def _trial(field: FieldMap, stretch: FieldSamples, to_the_end: bool = True) -> FieldTrial:
    found_after, errors, excesses = math.inf, [], []
    for row, tracker in _drive(field, stretch):
        if not (fix := tracker.fix(ORIGIN)):
            continue
        errors.append(float(_errors(np.array(fix.pose), fix.floor, stretch, row)))
        if errors[-1] > 2 * field.correlation_length + field.reference_error:
            return FieldTrial(stretch, math.inf, math.inf, 0.0)
        found_after = min(found_after, float(stretch.arc_length[row] - stretch.arc_length[0]))
        excesses.append(errors[-1] ** 2 - fix.covariance[:2, :2].trace() + 2 * field.reference_error**2)
        if not to_the_end:
            break
    error = math.hypot(np.median(errors or [math.inf]), field.reference_error)
    return FieldTrial(stretch, found_after, error, float(np.mean(excesses or [0])))
