"""Absolute trajectory error (ATE) and room error. Each true stamp takes the newest answer given by then."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from roomfix.core.arrays import Bools, Floats, Ints
from roomfix.core.errors import InputError
from roomfix.core.geometry import Pose2D, turned, wrap
from roomfix.core.names import room_meant
from roomfix.core.readings import ReferencePose, RoomLabel
from roomfix.core.results import UNKNOWN
from roomfix.core.settings.evaluation import EvaluationSettings
from roomfix.core.track import as_complex
from roomfix.io.runs import Run, Spread

STALE = 1.0
"""Seconds after which an answer no longer counts."""
OTHER_FLOOR = 1.5
"""Metres of height."""
_SAME_INSTANT = 1e-3
_ELLIPSE_95 = -2 * math.log(0.05)
_LAST_LABEL_S = 86_400.0
"""How long a reference's last room may hold on. A run that starts later is on another clock."""
_MAX_ROOM_STAMPS = 1_000_000
_LEAST_SPREAD_M = 0.5
"""Positions that lie closer together than this tell no rotation, so the headings must."""
_ALIGNMENT_ROUNDS = 10
_OTHER_FRAME_M, _OTHER_FRAME_RATIO = 0.3, 3.0
"""Frames seem to differ if aligning shrinks a median error of that size by that factor. A design choice."""


@dataclass(frozen=True)
class PoseScore:
    """A row for each stamp of the truth. Shares are in percent; a figure that nothing supports is NaN."""

    stamps: Floats
    truth: Floats
    """x, y, height and yaw."""
    answers: Floats
    """The same; NaN while lost."""
    covariances: Floats
    """xx, xy and yy; NaN where not given."""

    @property
    def is_lost(self) -> Bools:
        lost: Bools = np.isnan(self.answers[:, 0])
        return lost

    @property
    def is_off_floor(self) -> Bools:
        return np.abs(self.answers[:, 2] - self.truth[:, 2]) >= OTHER_FLOOR

    @property
    def errors(self) -> Floats:
        """Metres; NaN while lost or on the wrong floor."""
        return np.where(self.is_off_floor, np.nan, np.hypot(*(self.answers - self.truth)[:, :2].T))

    @property
    def heading_errors(self) -> Floats:
        """Degrees; NaN in the same places."""
        turns = np.degrees(np.abs(wrap(self.answers[:, 3] - self.truth[:, 3])))
        return np.where(self.is_off_floor, np.nan, turns)

    @property
    def ellipse_radii(self) -> Floats:
        return ellipse_radii(self.covariances)

    @property
    def mean(self) -> float:
        return _mean(_known(self.errors))

    def percentile(self, share: float) -> float:
        return _percentile(self.errors, share)

    @property
    def heading(self) -> float:
        """The median error."""
        return _percentile(self.heading_errors, 50)

    @property
    def lost(self) -> float:
        return 100 * _mean(self.is_lost)

    @property
    def wrong_floor(self) -> float:
        return 100 * _mean(self.is_off_floor)

    @property
    def inside_ellipse(self) -> float:
        """The share of poses whose truth lies in their 95 % ellipse."""
        xx, xy, yy = self.covariances.T
        x, y = (self.answers - self.truth)[:, :2].T
        inside = yy * x * x - 2 * xy * x * y + xx * y * y < _ELLIPSE_95 * (xx * yy - xy * xy)
        return 100 * _mean((inside & ~self.is_off_floor)[~np.isnan(xx) & ~self.is_lost])


@dataclass(frozen=True)
class RoomScore:
    truth: Sequence[str]
    answers: Sequence[str]

    @property
    def wrong(self) -> float:
        """In percent. Unknown counts as wrong, unless the reference says so too."""
        pairs = zip(self.truth, self.answers, strict=True)
        return 100 * _mean(np.array([true != answer for true, answer in pairs]))

    @property
    def renamed(self) -> dict[str, str]:
        """For each true room that the run never names, the commonest answer, if that is no true name."""
        unnamed, names = set(self.truth) - set(self.answers), set(self.truth)
        commonest: dict[str, str] = {}
        for (true, answer), _ in Counter(zip(self.truth, self.answers, strict=True)).most_common():
            if true in unnamed and answer != UNKNOWN:
                commonest.setdefault(true, answer)
        return {true: answer for true, answer in commonest.items() if answer not in names}


@dataclass(frozen=True)
class Score:
    """None is what the run or the truth does not have."""

    poses: PoseScore | None
    rooms: RoomScore | None


def ellipse_radii(covariances: Floats) -> Floats:
    """The longer half axis of each 95 % ellipse, for rows of xx, xy and yy."""
    xx, xy, yy = covariances.T
    radii: Floats = np.sqrt(_ELLIPSE_95 * np.abs((xx + yy) / 2 + np.hypot((xx - yy) / 2, xy)))
    return radii


def score(run: Run, truth: Run, settings: EvaluationSettings | None = None) -> Score:
    """InputError if the two have nothing to compare."""
    stamps = _scored_stamps(run, truth, settings or EvaluationSettings())
    result = Score(
        _score_poses(run, truth.poses, stamps) if truth.poses and run.poses is not None else None,
        _score_rooms(run, truth, stamps) if truth.rooms and run.rooms is not None else None,
    )
    if not (result.poses or result.rooms):
        raise InputError("the estimate and the reference have neither poses nor rooms in common")
    return result


def aligned(run: Run, truth: Run) -> tuple[Run, Pose2D]:
    """The run in the reference's frame, and the pose of its own frame in that one.

    The transform is rigid, as in the usual absolute trajectory error. It is fitted by iteratively reweighted
    least squares, which minimizes the mean distance, so that a stretch of wrong poses does not drag it along.
    Heights are shifted by whole floors only, where most of the run would be on a wrong one.
    """
    ours, theirs = _associated(run, truth)
    if not len(ours):
        raise InputError("aligning needs poses at the same times in the estimate and in the reference")
    frame, rise = _rigid_transform(ours, theirs), float(np.median(theirs[:, 2] - ours[:, 2]))
    rise *= abs(rise) >= OTHER_FLOOR
    moved = [ReferencePose(one.stamp, frame.compose(one.pose), one.height + rise) for one in run.poses or ()]
    return replace(run, poses=moved, spreads=_turned_spreads(run.spreads, frame.yaw)), frame


def frames_differ(run: Run, truth: Run) -> bool:
    """Whether the run has the reference's shape, but lies elsewhere."""
    ours, theirs = _associated(run, truth)
    if not len(ours):
        return False
    (x, y, yaw), here, there = _rigid_transform(ours, theirs), as_complex(ours), as_complex(theirs)
    before, after = np.median(np.abs([here - there, np.exp(1j * yaw) * here + complex(x, y) - there]), axis=1)
    return bool(before > max(_OTHER_FRAME_M, _OTHER_FRAME_RATIO * after))


def _associated(run: Run, truth: Run) -> tuple[Floats, Floats]:
    """Rows of x, y, height and yaw, of the run and of the truth, at the stamps where both have a pose."""
    poses = _score_poses(run, truth.poses or (), _stamps(truth.poses or ()))
    return poses.answers[~poses.is_lost], poses.truth[~poses.is_lost]


def _rigid_transform(ours: Floats, theirs: Floats) -> Pose2D:
    here, there, weights = as_complex(ours), as_complex(theirs), np.ones(len(ours))
    for _ in range(_ALIGNMENT_ROUNDS):
        our_mean, their_mean = np.average(here, weights=weights), np.average(there, weights=weights)
        agreement = (there - their_mean) * (here - our_mean).conj()
        if there.std() < _LEAST_SPREAD_M:
            agreement = np.exp(1j * (theirs[:, 3] - ours[:, 3]))
        yaw = float(np.angle(weights @ agreement))
        shift = their_mean - np.exp(1j * yaw) * our_mean
        weights = 1 / np.maximum(np.abs(np.exp(1j * yaw) * here + shift - there), 0.01)
    return Pose2D(float(shift.real), float(shift.imag), yaw)


def _turned_spreads(spreads: Sequence[Spread], yaw: float) -> list[Spread]:
    table, rotation = np.array(spreads, float).reshape(-1, 5), turned(np.eye(2), yaw).T
    covariances = rotation @ table[:, [1, 2, 2, 3]].reshape(-1, 2, 2) @ rotation.T
    table[:, 1:4] = covariances.reshape(-1, 4)[:, [0, 1, 3]]
    return [Spread(*row) for row in table.tolist()]


def pooled(scores: Sequence[Score]) -> Score:
    """All stamps of several runs together."""
    poses = [vars(one.poses).values() for one in scores if one.poses]
    rooms = [one.rooms for one in scores if one.rooms]
    truth, answers = [n for one in rooms for n in one.truth], [n for one in rooms for n in one.answers]
    return Score(
        PoseScore(*map(np.concatenate, zip(*poses, strict=True))) if poses else None,
        RoomScore(truth, answers) if rooms else None,
    )


def _scored_stamps(run: Run, truth: Run, settings: EvaluationSettings) -> Floats:
    stamps = _stamps(truth.poses or truth.rooms or ())
    if not len(stamps):
        raise InputError("the reference holds neither poses nor rooms")
    answered = np.concatenate([_stamps(run.poses or ()), _stamps(run.rooms or ())])
    end = stamps[-1] if truth.poses else stamps[-1] + _LAST_LABEL_S
    if len(answered) and (answered.max() < stamps[0] - STALE or answered.min() > end + STALE):
        apart = abs(answered.min() - stamps[0])
        raise InputError(
            f"the estimate and the reference start {apart:.0f} s apart and never overlap: "
            "they must share a clock"
        )
    if not truth.poses and (len(stamps) == 1 or np.median(np.diff(stamps)) > STALE):
        # Labels that mark only the changes are sampled evenly.
        end = max(stamps[-1], answered.max(initial=0))
        stamps = np.linspace(stamps[0], end, min(int((end - stamps[0]) * 10) + 1, _MAX_ROOM_STAMPS))
    scored = stamps >= stamps[0] + settings.skip_seconds
    if settings.skip_metres:
        if not truth.poses:
            raise InputError("skip_metres needs a reference with poses")
        steps = np.hypot(*np.diff(_table(truth.poses)[:, :2], axis=0).T)
        scored &= np.concatenate([[0], np.cumsum(steps)]) >= settings.skip_metres
    if not scored.any():
        raise InputError("nothing of the reference is left after skip_seconds and skip_metres")
    return np.compress(scored, stamps)


def _score_poses(run: Run, truth: Sequence[ReferencePose], stamps: Floats) -> PoseScore:
    def newest(rows: Floats, their_stamps: Floats) -> Floats:
        or_none: Floats = np.vstack([rows, np.full(rows.shape[1], np.nan)])
        return or_none[_newest(their_stamps, stamps, STALE)]

    spreads = np.array(run.spreads, float).reshape(-1, 5)
    answers = newest(_table(run.poses or ()), _stamps(run.poses or ()))
    return PoseScore(stamps, _table(truth)[-len(stamps) :], answers, newest(spreads[:, 1:4], spreads[:, 0]))


def _score_rooms(run: Run, truth: Run, stamps: Floats) -> RoomScore:
    def names(source: Run, lasting: float, otherwise: str) -> list[str]:
        rooms = [*(label.room for label in source.rooms or ()), otherwise]
        return [rooms[index] for index in _newest(_stamps(source.rooms or ()), stamps, lasting)]

    pairs = [
        pair for pair in zip(names(truth, math.inf, ""), names(run, STALE, UNKNOWN), strict=True) if pair[0]
    ]
    if not pairs:
        raise InputError("no room label falls within the scored time: are the stamps in seconds?")
    true, answers = zip(*pairs, strict=True)
    # A site keeps one spelling of a name, and a reference may have another.
    unmatched = set(answers) - set(true)
    spelt = {name: room_meant(name, unmatched) or name for name in set(true) - set(answers)}
    return RoomScore([spelt.get(name, name) for name in true], answers)


def _newest(given: Floats, asked: Floats, lasting: float) -> Ints:
    """For each stamp asked, the index of the newest one given by then, or -1.

    Where both have the same stamp, perhaps several times, the last ones pair up, and so on backwards.
    """
    index = np.searchsorted(given, asked + _SAME_INSTANT, side="right") - 1
    first, end = np.searchsorted(given, asked, side="left"), np.searchsorted(given, asked, side="right")
    repeats_after = np.searchsorted(asked, asked, side="right") - 1 - np.arange(len(asked))
    index = np.where(end > first, np.maximum(end - 1 - repeats_after, first), index)
    return np.where(asked - np.append(given, np.nan)[index] <= lasting, index, -1)


def _stamps(readings: Sequence[ReferencePose | RoomLabel]) -> Floats:
    return np.array([reading.stamp for reading in readings], float)


def _table(poses: Sequence[ReferencePose]) -> Floats:
    return np.array([(one.pose.x, one.pose.y, one.height, one.pose.yaw) for one in poses], float).reshape(
        -1, 4
    )


def _known(values: Floats) -> Floats:
    return values[~np.isnan(values)]


def _mean(values: Floats | Bools) -> float:
    return float(values.mean()) if len(values) else math.nan


def _percentile(values: Floats, share: float) -> float:
    return float(np.percentile(known, share)) if len(known := _known(values)) else math.nan
