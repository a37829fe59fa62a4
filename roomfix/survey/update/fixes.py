"""Selects those of the Localizer's fixes that rest on parts of the site that have not changed."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import binary_erosion, binary_opening, maximum_filter1d, uniform_filter1d

from roomfix.core.arrays import Bools, Floats, Ints
from roomfix.core.geometry import turned
from roomfix.core.progress import Progress
from roomfix.core.readings import Imu, InitialPose, MagneticField, Odometry, PendingFrame
from roomfix.core.results import Status
from roomfix.magnetic.field_map import FieldMap
from roomfix.maps.trajectory import SurveyTrajectory
from roomfix.replay import Replay
from roomfix.site.site import Site
from roomfix.site.vision import has_recognizer
from roomfix.survey.drive import Drive
from roomfix.survey.log import DriveLog
from roomfix.survey.slam.nodes import SPACING_M, Nodes, composed
from roomfix.survey.slam.pose_graph import Anchors
from roomfix.survey.update.field import field_residuals

_CORRELATED = 1.5
"""Neighbouring fixes share their errors, so each counts for less."""
_LEAST_SIGMAS = (0.04, 0.03)
_NEAR_PATH_M = 1.0
_BEST_SHARE = 0.2
_WORSE_THAN_BEST, _WORST_MISFIT = 1.7, 2.0
_MAP_ERROR = 0.15
"""The map's error between the survey's passes, as a share of the field's spread."""


def reliable_fixes(
    drive: Drive, site: Site, trajectory: SurveyTrajectory, nodes: Nodes, progress: Progress
) -> tuple[Anchors, Ints]:
    """The reliable fixes, at most one for each node, and their floors."""
    kinds = [Imu, MagneticField, Odometry, InitialPose, *[PendingFrame] * has_recognizer(site)]
    rows = [
        (each.stamp, *fix.pose, fix.covariance[:2, :2].trace(), fix.covariance[2, 2], fix.floor)
        for each in progress(Replay(site).of_readings(drive.readings(kinds)), f"Localizing {drive.name}")
        if (fix := each.fix) and each.status is Status.TRACKING
    ]
    table = np.reshape(rows, (-1, 7))
    table = table[trajectory.nearest(table[:, 1:3], table[:, 6].astype(int))[0] < _NEAR_PATH_M]
    table = table[np.flatnonzero(np.diff(nodes.locate(0, table[:, 0])[0], append=-1))]
    if (field := site.part(FieldMap)) and len(drive.log.fields) and len(table):
        table = table[_fit_the_field(field, drive, table[:, 0], table[:, 1:4], table[:, 6].astype(int))]
    at, offsets = nodes.locate(0, table[:, 0])
    poses = composed(table[:, 1:4], turned(-offsets, -offsets[:, 2]))
    sigmas = _CORRELATED * np.maximum(np.sqrt(table[:, 4:6]), _LEAST_SIGMAS)
    return Anchors(at, np.zeros_like(poses), poses, sigmas, robust=True), table[:, 6].astype(int)


def _fields_at(log: DriveLog, stamps: Floats) -> Floats:
    return np.column_stack([np.interp(stamps, log.field_stamps, axis) for axis in log.fields.T])


def _fit_the_field(field: FieldMap, drive: Drive, stamps: Floats, poses: Floats, floors: Ints) -> Bools:
    """Which fixes have the map's field around them. A changed field has biased the others."""
    prior, residuals = field.prior, field_residuals(field, poses, _fields_at(drive.log, stamps), floors)
    residuals /= np.sqrt(prior.pass_error**2 + prior.noise**2 + _MAP_ERROR**2 * prior.variances)
    window = int(3 * field.correlation_length / SPACING_M) | 1

    def misfits(offsets: Floats) -> Floats:
        squares = uniform_filter1d(np.square(residuals - offsets).mean(axis=1), window)
        roots: Floats = np.sqrt(maximum_filter1d(squares, window // 2 | 1).clip(min=0))
        return roots

    # The magnetometer's own offset shows where the field's shape fits best.
    shapes = misfits(uniform_filter1d(residuals, window, axis=0))
    found = misfits(np.median(residuals[shapes <= np.quantile(shapes, _BEST_SHARE)], axis=0))
    limit = np.clip(_WORSE_THAN_BEST * np.quantile(found, _BEST_SHARE / 2), 1.0, _WORST_MISFIT)
    # A few metres may fit by chance, and a change pulls fixes aside before it shows as a misfit.
    fitting: Bools = binary_erosion(
        binary_opening(found < limit, np.ones(window)), np.ones(window), border_value=1
    )
    return fitting
