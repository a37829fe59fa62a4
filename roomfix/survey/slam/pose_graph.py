"""The pose graph. Drives that loops have joined form a group, which has a frame of its own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from roomfix.core.arrays import Bools, Floats, Ints
from roomfix.core.geometry import turned, wrap
from roomfix.core.track import as_complex
from roomfix.survey.drive import Drive
from roomfix.survey.optimization.gauss_newton import (
    Factor,
    Linearizable,
    Unknowns,
    minimize,
    prior,
    sample_errors,
)
from roomfix.survey.path import SurveyPath
from roomfix.survey.slam.compass_factors import CompassFactors, fields_at_nodes
from roomfix.survey.slam.loops.candidates import LoopMatches
from roomfix.survey.slam.nodes import Nodes, composed
from roomfix.survey.slam.odometry_factors import OdometryFactors

MAP = -1
"""The group whose frame is given: by a reference, by known points or by a site."""

_HELD = 1e-4
_LEVER_SIGMA_M = 0.1
_DRAWS = 96


@dataclass(frozen=True)
class Anchors:
    """Where the robot stood on the map at some moments."""

    nodes: Ints
    offsets: Floats
    poses: Floats
    sigmas: Floats
    """Anchor x 2: standard deviations in metres and radians. An infinite one constrains nothing."""
    robust: bool


class PoseGraph:
    def __init__(self, drives: Sequence[Drive], heights: Sequence[float | None]) -> None:
        """A drive that has a path stays where it is. `heights` are the others' floors, where stated."""
        self.nodes = nodes = Nodes(drives)
        self.groups: Ints = np.array([MAP if drive.path else number for number, drive in enumerate(drives)])
        self.has_path: Bools = self.groups == MAP
        """For each drive, whether its poses are given."""
        self.heights: Floats = np.array(heights, float)[nodes.drives]
        """The floor height of each node. It is NaN until it is known."""
        self.matches = LoopMatches.joined([])
        self.anchors: list[Anchors] = []
        self.field_factors: Sequence[Linearizable] = []
        self._unknowns = unknowns = Unknowns()
        self._poses, self._lever = unknowns.add(nodes.reckoned), unknowns.add(np.zeros(2))
        self._norths = unknowns.add(np.zeros((len(drives) + 1, 2)))
        self._given = [prior(self._lever, 0.0, _LEVER_SIGMA_M)]
        self._odometry_factors: dict[int, OdometryFactors] = {}
        self._compasses: dict[int, CompassFactors] = {}
        for number, drive in enumerate(drives):
            own = nodes.of(number)
            if drive.path:
                self.heights[own] = np.interp(nodes.stamps[own], drive.path.track.stamps, drive.path.heights)
                self._given.append(prior(self._poses[own], nodes.reckoned[own], _HELD))
            else:
                self._odometry_factors[number] = OdometryFactors(
                    drive.log, nodes.stamps[own], self._poses[own], unknowns
                )
            self._add_compass(number, drive)

    @property
    def poses(self) -> Floats:
        return self._unknowns.values[self._poses]

    @property
    def values(self) -> Floats:
        return self._unknowns.values

    def columns(self, nodes: Ints) -> Ints:
        """Node x 5: the unknowns for each node's pose and for the magnetometer's lever arm."""
        return np.hstack([self._poses[nodes], np.tile(self._lever, (len(nodes), 1))])

    def add_unknowns(self, sigmas: Floats) -> Ints:
        """The columns of new unknowns, each with a zero-mean prior."""
        columns = self._unknowns.add(np.zeros(sigmas.shape))
        self._given.append(prior(columns, 0.0, sigmas))
        return columns

    def groups_of(self, nodes: Ints) -> Ints:
        return self.groups[self.nodes.drives[nodes]]

    def neighbours(self, hops: int) -> sparse.csr_matrix:
        """Node x node: whether at most `hops` odometry steps and loop closures lead from one to the other."""
        count, following = len(self.nodes), np.flatnonzero(np.diff(self.nodes.drives) == 0)
        pairs = np.vstack([self.matches.nodes, np.column_stack([following, following + 1])])
        edges = sparse.csr_matrix((np.ones(len(pairs), bool), tuple(pairs.T)), (count, count))
        reached = edges = edges + edges.T + sparse.identity(count, bool)
        for _ in range(hops - 1):
            reached = reached @ edges
        return reached

    def north(self, group: int) -> complex:
        """The mean level field in a group's frame; 0 without a compass."""
        return complex(*self._unknowns.values[self._norths[group]])

    def hard_iron(self, drive: int) -> Floats:
        compass = self._compasses.get(drive)
        return np.append(self._unknowns.values[compass.iron], 0) if compass else np.zeros(3)

    def drift(self, drive: int) -> float:
        return self._odometry_factors[drive].drift(self._unknowns.values)

    def scale_sigma(self, drive: int) -> float:
        return self._odometry_factors[drive].noise.scale_sigma

    def solve(self, most_steps: int = 12) -> None:
        self._unknowns.values = minimize(self._factors(), self._unknowns.values, most_steps)

    def sample_errors(self) -> Floats:
        """Node x draw x 3: samples from the joint distribution of the poses' errors."""
        return sample_errors(self._factors(), self._unknowns.values, _DRAWS)[self._poses].transpose(0, 2, 1)

    def uncertainty(self) -> Floats:
        """Each node's uncertainty in metres, without a free group's overall rotation, shift and scale."""
        errors, positions = as_complex(self.sample_errors()), as_complex(self.poses)
        groups = self.groups[self.nodes.drives]
        for group in np.unique(groups[groups != MAP]):
            own = groups == group
            motions = np.column_stack([np.ones(own.sum()), positions[own]])
            errors[own] -= motions @ np.linalg.lstsq(motions, errors[own], rcond=None)[0]
        metres: Floats = np.sqrt(np.square(np.abs(errors)).mean(axis=1))
        return metres

    def on_path(self, number: int, drive: Drive, height: float) -> Drive:
        track = self.nodes.track(number, self.poses)
        path = SurveyPath(
            track, np.full(len(track.stamps), height), np.ones(len(track.stamps) - 1, bool), False
        )
        return replace(drive, path=path, floor_heights=(height,))

    def fits(self, matches: LoopMatches, sigmas: float) -> Bools:
        return self._match_factor(matches).squared_residuals(self._unknowns.values) < sigmas**2

    def place(self, nodes: Bools, poses: Floats) -> None:
        self._unknowns.values[self._poses[nodes]] = poses

    def hold(self, columns: Ints) -> None:
        """These unknowns keep their present values."""
        self._given.append(prior(columns, self._unknowns.values[columns], _HELD))

    def expect_scale(self, drive: int, scale: float, sigma: float) -> None:
        """A robust prior of true metres for each reckoned one, which gives way if the wheels are others."""
        column = self._odometry_factors[drive].scale[:, None]
        self._given.append(Factor(column, lambda own: [(own[0] + np.log(scale)) / sigma], robust=True))

    def move(self, group: int, frame: Floats, into: int) -> None:
        """Makes a group part of another, in whose frame its own has the pose `frame`."""
        own, values = self.groups[self.nodes.drives] == group, self._unknowns.values
        self.place(own, composed(frame, self.poses[own]))
        if into == group or not self.north(into):
            values[self._norths[into]] = turned(values[self._norths[group]], frame[2])
        self.groups[self.groups == group] = into

    def share_height(self, nodes: Ints) -> None:
        """These two nodes are one place, so what is known of its floor holds for the rest of their group."""
        group = self.groups[self.nodes.drives] == self.groups_of(nodes[0])
        self.heights[group & np.isnan(self.heights)] = np.fmax(*self.heights[nodes])

    def _add_compass(self, number: int, drive: Drive) -> None:
        own, log = self.nodes.of(number), drive.log
        if not (read := fields_at_nodes(self.nodes.stamps[own], log.field_stamps, log.fields)):
            return
        (heard, fields), reckoned = read, self.nodes.reckoned[own]
        compass = CompassFactors(fields, reckoned[heard, 2], self._poses[own][heard, 2], self._unknowns)
        if not compass.is_steady:
            return
        self._compasses[number], north = compass, compass.north.mean()
        if not drive.path:
            # Dead reckoning may have drifted by whole turns, from which no descent finds its way back.
            north = 1j * np.abs(compass.north).mean()
            turns = np.interp(np.arange(len(reckoned)), heard, np.unwrap(np.angle(north / compass.north)))
            arc_length = np.append(0, (np.diff(as_complex(reckoned)) * np.exp(1j * turns[1:])).cumsum())
            self.place(
                self.nodes.drives == number,
                np.column_stack([arc_length.real, arc_length.imag, reckoned[:, 2] + turns]),
            )
        self._unknowns.values[self._norths[self.groups[number]]] = north.real, north.imag

    def _factors(self) -> list[Linearizable]:
        factors = [*self._given, *self.field_factors, self._match_factor(self.matches)]
        factors += map(self._anchor_factor, self.anchors)
        # Nothing but the odometry tells a free group's size, so its longest drive sets that, and its frame.
        by_length = np.argsort(np.diff(self.nodes.firsts), kind="stable").tolist()
        leaders = {self.groups[drive]: drive for drive in by_length if self.groups[drive] != MAP}.values()
        for drive, odometry in self._odometry_factors.items():
            scale_sigma = _HELD if drive in leaders else odometry.noise.scale_sigma
            factors += [*odometry.factors, prior(odometry.scale, 0.0, scale_sigma)]
        for drive in leaders:
            first = self._poses[self.nodes.firsts[drive]]
            factors.append(prior(first, self._unknowns.values[first], _HELD))
        for drive, compass in self._compasses.items():
            factors += compass.factors(self._norths[self.groups[drive]])
        return factors

    def _match_factor(self, matches: LoopMatches) -> Factor:
        def residuals(values: Floats) -> list[Floats]:
            lever = (values[6] + 1j * values[7]) * matches.by_field
            here, there = (
                pose[0] + 1j * pose[1] + np.exp(1j * pose[2]) * (as_complex(offsets) + lever)
                for pose, offsets in (
                    (values[:3], matches.offsets[:, 0]),
                    (values[3:6], matches.offsets[:, 1]),
                )
            )
            turn = wrap(values[5] + matches.offsets[:, 1, 2] - values[2] - matches.offsets[:, 0, 2])
            return _whitened(there - here, turn, matches.sigmas)

        levers = np.tile(self._lever, (len(matches), 1))
        return Factor(np.hstack([self._poses[matches.nodes].reshape(-1, 6), levers]), residuals, robust=True)

    def _anchor_factor(self, anchors: Anchors) -> Factor:
        def residuals(values: Floats) -> list[Floats]:
            residual = composed(values.T, anchors.offsets) - anchors.poses
            return _whitened(as_complex(residual), wrap(residual[:, 2]), anchors.sigmas)

        return Factor(self._poses[anchors.nodes], residuals, anchors.robust)


def _whitened(shifts: np.ndarray, turns: Floats, sigmas: Floats) -> list[Floats]:
    return [shifts.real / sigmas[:, 0], shifts.imag / sigmas[:, 0], turns / sigmas[:, 1]]
