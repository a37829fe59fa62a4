"""Finds where a survey needs another pass."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import binary_opening
from scipy.spatial import KDTree

from roomfix.core.arrays import Floats, Ints
from roomfix.core.neighbours import place_points
from roomfix.core.track import as_complex, travelled
from roomfix.magnetic.samples import FieldSamples
from roomfix.maps.trajectory import SPACING_M, SurveyTrajectory
from roomfix.site.review import REVIEW_SPACING_M, Review, Weakness
from roomfix.survey.drive import Drive
from roomfix.survey.solution import Solution
from roomfix.survey.trajectory import stamps_along

_SAME_PLACE_M = 1.0
_ANOTHER_PASS_M = 2.5
_OTHER_WAY = -0.3  # the cosine between two headings
_LOOSE_M = 0.7
_SHORTEST_STRETCH = 5  # points
_NEIGHBOURS = 48
_MOST_NAMED = 3


def review(
    solution: Solution, heights: tuple[float, ...], featureless: Sequence[FieldSamples] = ()
) -> Review:
    """`featureless` are the stretches on which the survey's test found no pose."""
    rows = [np.zeros((0, 6))]
    for number, drive in enumerate(solution.drives):
        if drive.path:
            stamps = stamps_along(drive.path, REVIEW_SPACING_M)
            poses = drive.path.track.at(stamps)
            levels, arc_length = np.array(heights)[drive.floors_at(stamps)], travelled(poses) + 1e6 * number
            rows.append(
                np.column_stack(
                    [
                        poses[:, :2],
                        levels,
                        poses[:, 2],
                        arc_length,
                        np.full(len(arc_length), drive.has_camera),
                    ]
                )
            )
    table = np.concatenate(rows)
    points, (yaws, arc_length, has_camera) = table[:, :3], table[:, 3:].T

    distances, near = KDTree(points).query(points, _NEIGHBOURS, distance_upper_bound=_SAME_PLACE_M)
    near = np.where(np.isfinite(distances), near, np.arange(len(points))[:, None])
    lacking = {
        Weakness.ONE_PASS: (np.abs(arc_length[near] - arc_length[:, None]) < _ANOTHER_PASS_M).all(axis=1),
        Weakness.ONE_WAY: (np.cos(yaws[near] - yaws[:, None]) > _OTHER_WAY).all(axis=1) & (has_camera > 0),
    }
    if len(solution.uncertainty):
        nearest = KDTree(solution.uncertainty[:, :3]).query(points)[1]
        lacking[Weakness.LOOSE] = solution.uncertainty[nearest, 3] > _LOOSE_M
    if featureless:
        failed = FieldSamples.joined(featureless).averaged(REVIEW_SPACING_M)
        apart = KDTree(np.column_stack([failed.positions, np.array(heights)[failed.floors]])).query(points)[0]
        lacking[Weakness.FEATURELESS] = apart < _SAME_PLACE_M
    wants = np.zeros(len(points), int)
    for want, lacks in lacking.items():
        wants[binary_opening(lacks, np.ones(_SHORTEST_STRETCH))] = want
    return Review(
        loops=solution.loops[..., :2],
        loop_floors=_floors(solution.loops[:, 0, 2], heights),
        loops_by_field=solution.loops_by_field,
        wanted=points[wants > 0, :2],
        wanted_floors=_floors(points[wants > 0, 2], heights),
        wants=wants[wants > 0],
        doubts=tuple(solution.doubts),
        unplaced=tuple(solution.unplaced),
        path_error=solution.error,
    )


def passed_again(found: Review, trajectory: SurveyTrajectory, drives: Sequence[Drive]) -> Review:
    """The review without the weak spots that later drives have covered.

    Those drives close no loops, so an uncertain stretch stays uncertain.
    """
    at = trajectory.nearest(found.wanted, found.wanted_floors)[1]
    directions = np.angle(as_complex(np.gradient(trajectory.positions, axis=0)))[at]
    wanting = np.ones(len(found.wants), bool)
    for drive in drives:
        if drive.path and len(stamps := stamps_along(drive.path, REVIEW_SPACING_M)):
            poses, floors = drive.path.track.at(stamps), drive.floors_at(stamps)
            tree = KDTree(place_points(poses[:, :2], floors))
            wanted = place_points(found.wanted, found.wanted_floors)
            for point, near in enumerate(tree.query_ball_point(wanted, _SAME_PLACE_M)):
                other_way = (
                    drive.has_camera and (np.cos(poses[near, 2] - directions[point]) < _OTHER_WAY).any()
                )
                met = {Weakness.ONE_PASS: bool(near), Weakness.ONE_WAY: other_way}.get(found.wants[point])
                wanting[point] &= not met
    return replace(
        found,
        wanted=found.wanted[wanting],
        wanted_floors=found.wanted_floors[wanting],
        wants=found.wants[wanting],
    )


def describe_weaknesses(found: Review) -> list[str]:
    stretches = [
        f"{count * REVIEW_SPACING_M:.0f} m {want.reason}"
        for want in reversed(Weakness)
        if want is not Weakness.FEATURELESS and (count := (found.wants == want).sum())
    ]
    return [f"Another pass is needed: {', '.join(stretches)}"] * bool(stretches)


def describe_featureless(
    stretches: Sequence[FieldSamples],
    trajectory: SurveyTrajectory,
    rooms: Sequence[str],
    heights: Sequence[float],
) -> str:
    places = []
    for stretch in stretches[:_MOST_NAMED]:
        (x0, y0), (x1, y1) = stretch.positions[[0, -1]]
        named = {
            rooms[room]
            for room in trajectory.rooms_at(stretch.positions, stretch.floors).tolist()
            if room >= 0
        }
        place = f"from ({x0:.1f}, {y0:.1f}) to ({x1:.1f}, {y1:.1f})"
        place += f" on the floor at {heights[stretch.floors[0]]:g} m"
        places.append(f"{place} ({', '.join(sorted(named))})" if named else place)
    more = [f"{len(stretches) - _MOST_NAMED} more stretches, which the report shows"] * (
        len(stretches) > _MOST_NAMED
    )
    return (
        "a robot that starts here cannot find itself by the field, which is too even or repeats itself: "
        f"{'; '.join(places + more)}. Start elsewhere, give an initialpose, or use a camera"
    )


def describe_unmapped(
    samples: FieldSamples, trajectory: SurveyTrajectory, heights: Sequence[float]
) -> list[str]:
    """A sentence for each floor on which much was driven without a usable field reading."""
    mapped = SurveyTrajectory(samples.positions, samples.floors, samples.drives)
    unmapped = mapped.nearest(trajectory.positions, trajectory.floors)[0] > _ANOTHER_PASS_M
    sentences = []
    for floor, height in enumerate(heights):
        points = trajectory.positions[unmapped & (trajectory.floors == floor)]
        if (metres := len(points) * SPACING_M) > _ANOTHER_PASS_M:
            x, y = points[0]
            sentences.append(
                f"{metres:.0f} m on the floor at {height:g} m, from ({x:.1f}, {y:.1f}) on, have no field "
                "readings, so a robot cannot find itself there: check that bag with roomfix doctor"
            )
    return sentences


def _floors(levels: Floats, heights: tuple[float, ...]) -> Ints:
    floors: Ints = np.abs(np.subtract.outer(levels, heights)).argmin(axis=-1)
    return floors
