"""Solves the paths of the drives that have no reference, and says how far they can be trusted."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.errors import InputError
from roomfix.core.progress import Progress, silently
from roomfix.core.track import travelled
from roomfix.io.tables.drives import KnownPoint
from roomfix.survey.drive import FLOOR_SPACING_M, Drive, on_floors
from roomfix.survey.slam.field.refinement import Crossings, FieldSlam, FieldSlamParameters
from roomfix.survey.slam.known_points import tie_to_points
from roomfix.survey.slam.loops.detection import field_profile, find_matches
from roomfix.survey.slam.loops.selection import LoopSelector
from roomfix.survey.slam.pose_graph import MAP, PoseGraph
from roomfix.survey.solution import Outcome, Solution

MOST_DISTANCE_M = 20_000.0


@dataclass(frozen=True)
class Hints:
    """What the user knows of drives without a reference."""

    heights: Mapping[str, float] = field(default_factory=dict)
    """The height of each drive's floor, by the drive's name."""
    points: Sequence[KnownPoint] = ()


def solve_paths(drives: Sequence[Drive], hints: Hints, progress: Progress = silently) -> Solution:
    """A drive that has a path keeps it, and the others are joined to it."""
    for point in hints.points:
        if not drives[point.drive].is_solvable:
            raise InputError(
                f"{point.where}: known points are for drives whose path is solved; see --ignore-reference"
            )
    if not any(drive.is_solvable for drive in drives):
        return Solution(list(drives))
    # By their stamps, so that the order on the command line changes nothing.
    chosen = [number for number, drive in enumerate(drives) if drive.path or drive.is_solvable]
    chosen.sort(key=lambda number: (drives[number].span, drives[number].name))
    ordered = [drives[number] for number in chosen]
    _check_length(ordered)
    graph = PoseGraph(ordered, [hints.heights.get(drive.name) for drive in ordered])
    graph.solve()
    profile = field_profile(ordered, graph)
    selector = LoopSelector(graph, find_matches(ordered, graph, profile, progress))
    selector.run()
    crossings = Crossings.none()
    if profile:
        crossings = FieldSlam(graph, profile, ordered, FieldSlamParameters()).run(selector)
    if hints.points:
        tie_to_points(graph, [point._replace(drive=chosen.index(point.drive)) for point in hints.points])
        selector.run()

    heights = np.nan_to_num(graph.heights)
    kept, uncertainty = (
        _one_group_a_floor(graph, heights, any(drive.path for drive in drives)),
        graph.uncertainty(),
    )
    placed, outcomes = list(drives), []
    for at, (number, drive) in enumerate(zip(chosen, ordered, strict=True)):
        if drive.is_solvable:
            is_kept = graph.groups[at] in kept
            outcomes.append(_outcome(at, drive, selector, crossings, graph, uncertainty if is_kept else None))
            if is_kept:
                placed[number] = graph.on_path(at, drive, float(heights[graph.nodes.firsts[at]]))
    matches = graph.matches[
        graph.fits(graph.matches, 4.0) & np.isin(graph.groups_of(graph.matches.nodes[:, 0]), kept)
    ]
    points = np.column_stack([graph.poses[:, :2], heights])
    return Solution(
        on_floors(placed),
        outcomes,
        loops=points[matches.nodes],
        loops_by_field=matches.by_field,
        uncertainty=np.column_stack([points, uncertainty])[np.isin(graph.groups[graph.nodes.drives], kept)],
        frames=len(kept),
    )


def _check_length(drives: Sequence[Drive]) -> None:
    metres = sum(travelled(drive.log.reckoned.poses)[-1] for drive in drives if drive.is_solvable)
    if metres > MOST_DISTANCE_M:
        raise InputError(
            f"the odometry covers {metres / 1000:.0f} km, and a survey without a reference may cover "
            f"{MOST_DISTANCE_M / 1000:.0f} km: is it in metres?"
        )


def _one_group_a_floor(graph: PoseGraph, heights: Floats, has_reference: bool) -> list[int]:
    """Keeps one group a floor: that tied to the map, else the longest. A free one gets north along y."""
    groups = graph.groups[graph.nodes.drives]
    kept: list[int] = []
    for group in sorted(
        np.unique(groups).tolist(), key=lambda group: (group != MAP, -(groups == group).sum())
    ):
        own = groups == group
        if (np.abs(heights[np.isin(groups, kept)] - heights[own][0]) < FLOOR_SPACING_M).any():
            continue
        # Beside a reference's floors, a height of zero would be a guess.
        if has_reference and np.isnan(graph.heights[own][0]) and group != MAP:
            continue
        kept.append(group)
        if group != MAP:
            x, y, yaw = graph.poses[own][0]
            graph.move(group, np.array([-x, -y, 0]), group)
            north = graph.north(group)
            graph.move(group, np.array([0, 0, math.pi / 2 - np.angle(north) if north else -yaw]), group)
    return kept


def _outcome(
    at: int,
    drive: Drive,
    selector: LoopSelector,
    crossings: Crossings,
    graph: PoseGraph,
    uncertainty: Floats | None,
) -> Outcome:
    """`uncertainty` is None for a drive that was not placed."""
    loops, drives = selector.loops, graph.nodes.drives
    own = (drives[loops.nodes] == at).any(axis=1)
    return Outcome(
        name=drive.name,
        metres=float(np.ptp(graph.nodes.arc_length[drives == at])),
        field_loops=int((own & selector.closed & loops.by_field).sum()),
        camera_loops=int((own & selector.closed & ~loops.by_field).sum()),
        crossings=int((drives[crossings.agreeing] == at).sum()),
        conflicting=bool((drives[crossings.conflicting] == at).any()),
        refused=int((own & ~selector.closed).sum()),
        contradicted=bool((own & selector.contradictions()).any()),
        drift=graph.drift(at),
        uncertainty=None if uncertainty is None else float(np.sqrt(np.mean(uncertainty[drives == at] ** 2))),
    )
