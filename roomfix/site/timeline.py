"""When, and in which recording, the survey passed each point of its path."""

from __future__ import annotations

import io
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.spatial import KDTree

from roomfix.core.arrays import Bools, Floats, Ints
from roomfix.maps.trajectory import SurveyTrajectory
from roomfix.site.folder import SiteFolder
from roomfix.site.review import PATH_FILE
from roomfix.vision.views import Views

_CANDIDATES = 8
"""Poses of `survey.tum` that are tried for each point. Only where the robot stood are there more nearby."""
_BETWEEN_RECORDINGS_S = 2.0
"""A path has a pose at least every second, and starting another bag takes longer."""


@dataclass(frozen=True)
class Timeline:
    PART: ClassVar[str] = "timeline"

    names: tuple[str, ...]
    """Of the bags and videos, also those without a path."""
    starts: Floats
    ends: Floats
    """Each one's first and last stamp."""
    recordings: Ints
    """For each point of the `SurveyTrajectory`, an index into `names`, or -1 if the site does not say."""
    stamps: Floats

    def extended(self, later: Timeline, points: Bools | slice = slice(None)) -> Timeline:
        """With all recordings of `later`, and the chosen ones of its points."""
        return Timeline(
            (*self.names, *later.names),
            np.append(self.starts, later.starts),
            np.append(self.ends, later.ends),
            np.append(self.recordings, later.recordings[points] + len(self.names)),
            np.append(self.stamps, later.stamps[points]),
        )


def timeline_of(site: SiteFolder) -> Timeline:
    """A site of format 1 stores none. Its stamps follow from `survey.tum`, its recordings from its views."""
    if stored := site.part(Timeline):
        return stored
    trajectory = site.part(SurveyTrajectory)
    path = (
        np.loadtxt(io.BytesIO(site.files[PATH_FILE]()), usecols=range(4), ndmin=2)
        if PATH_FILE in site.files
        else np.zeros((0, 4))
    )
    stamps = _stamps_on_path(path, trajectory, site.floors) if trajectory else np.zeros(0)
    names = tuple(site.manifest.made.get("drives", ()))
    recordings = np.full(len(stamps), 0 if len(names) == 1 else -1)
    seen_in, seen_at = np.zeros(0, int), np.zeros(0)
    if site.has(Views):
        labels, view_stamps, poses = site.columns(Views, "names", "stamps", "poses")
        sources = recordings_of_views(labels)
        frames = np.isfinite(view_stamps) & np.isin(sources, names)
        seen_in, seen_at = np.array([*map(names.index, sources[frames])], int), view_stamps[frames]
        moments = np.column_stack([seen_at, poses[frames, :2]])
        if trajectory and len(names) > 1 and (placed := np.isfinite(moments[:, 1])).any():
            distances, nearest = KDTree(moments[placed]).query(
                np.column_stack([stamps, trajectory.positions])
            )
            # A recording's views lie seconds apart, and two recordings minutes.
            recordings = np.where(distances < 60, seen_in[placed][nearest], -1)
    own = [np.append(stamps[recordings == at], seen_at[seen_in == at]) for at in range(len(names))]
    starts, ends = np.array([_span(some, np.sort(path[:, 0])) for some in own]).reshape(-1, 2).T
    return Timeline(names, starts, ends, recordings, stamps)


def recordings_of_views(view_names: np.ndarray) -> np.ndarray:
    """A frame's view is named "RECORDING at STAMP s"."""
    return np.array([name.rpartition(" at ")[0] for name in view_names.tolist()], str)


def _span(stamps: Floats, path_stamps: Floats) -> tuple[float, float]:
    """From the first to the last of `stamps`, and on as far as the path goes: the robot stood there."""
    if not len(stamps):
        return 0.0, 0.0
    runs = np.split(path_stamps, np.flatnonzero(np.diff(path_stamps) > _BETWEEN_RECORDINGS_S) + 1)
    met = [run for run in runs if len(run) and run[0] <= stamps.max() and run[-1] >= stamps.min()]
    every = np.concatenate([stamps, *met])
    return float(every.min()), float(every.max())


def _stamps_on_path(rows: Floats, trajectory: SurveyTrajectory, heights: tuple[float, ...]) -> Floats:
    """Each point was interpolated between two poses of the path, so it lies on that segment."""
    if len(rows) < 2:
        return np.zeros(len(trajectory.floors))
    stamps, poses = rows[:, 0], rows[:, 1:]
    points = np.column_stack([trajectory.positions, np.array(heights)[trajectory.floors]])
    near = KDTree(poses).query(points, [*range(1, min(_CANDIDATES, len(poses)) + 1)])[1]
    first = np.clip(np.hstack([near - 1, near]), 0, len(poses) - 2)
    steps, offsets = (poses[first + 1] - poses[first])[..., :2], (points[:, None] - poses[first])[..., :2]
    shares = np.clip((steps * offsets).sum(axis=-1) / ((steps**2).sum(axis=-1) + 1e-12), 0, 1)
    best = np.linalg.norm(offsets - shares[..., None] * steps, axis=-1).argmin(axis=1)
    found: Floats = (stamps[first] + shares * (stamps[first + 1] - stamps[first]))[np.arange(len(best)), best]
    return found
