"""Finds a new drive's path on a site: by fixes where the site still holds, and by odometry between."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from roomfix.core.arrays import Bools, Ints
from roomfix.core.errors import InputError
from roomfix.core.geometry import wrap
from roomfix.core.progress import Progress
from roomfix.magnetic.field_map import FieldMap
from roomfix.maps.trajectory import SurveyTrajectory
from roomfix.motion.noise import MotionModel
from roomfix.site.site import Site
from roomfix.survey.drive import Drive
from roomfix.survey.path import SurveyPath
from roomfix.survey.slam.loops.detection import field_profile, find_matches
from roomfix.survey.slam.loops.selection import LoopSelector
from roomfix.survey.slam.nodes import Nodes, composed, steps_between
from roomfix.survey.slam.pose_graph import MAP, Anchors, PoseGraph
from roomfix.survey.update.fixes import reliable_fixes
from roomfix.survey.update.map_factor import hold_against_map

_FEWEST_FIXES = 12
_JUMP_M, _JUMP_SHARE, _JUMP_TURN = 0.5, 0.1, 0.4
_GATE_M, _GATE_SIGMAS = 0.5, 3.0
_SAME_WHEELS = 0.005
"""The share by which one robot's odometry scale differs between drives, as with its load and tyres."""
_PLACED_WITHIN_M = 0.7


def locate(drive: Drive, site: Site, trajectory: SurveyTrajectory, progress: Progress) -> Drive:
    """The drive with a path in the site's frame, which is known only where it is sure."""
    drive = replace(drive, path=None, floor_heights=site.floors)
    if not drive.is_solvable:
        raise InputError(f"{drive.name} has no odometry or steps that move, so it cannot update a site")
    graph = PoseGraph([drive], [None])
    nodes = graph.nodes
    fixes, floors = reliable_fixes(drive, site, trajectory, nodes, progress)
    stretches = _stretches(fixes, floors, nodes)
    lengths = np.bincount(stretches, minlength=1)
    if lengths.max() < _FEWEST_FIXES:
        raise InputError(
            f"{drive.name} could not be localized on {site.path}, which is as it was: "
            "begin and end the drive with some 15 m through parts that have not changed"
        )
    graph.solve()
    LoopSelector(graph, find_matches([drive], graph, field_profile([drive], graph), progress)).run()
    longest = stretches == lengths.argmax()
    floor = int(floors[longest][0])
    if (motion := site.part(MotionModel)) and drive.log.has_odometry:
        graph.expect_scale(0, motion.odometry.scale, _SAME_WHEELS)
    inliers = _grow(graph, fixes, longest, floors == floor)

    # A long stretch of fixes that the odometry cannot reach means that the robot was carried, or rode a lift.
    # If the odometry does reach later fixes, one on the same floor was a false match on unmapped ground.
    between = np.maximum.accumulate(inliers) & np.maximum.accumulate(inliers[::-1])[::-1]
    bridged = between & (floors == floor)
    telling = np.flatnonzero(inliers | ((lengths[stretches] >= _FEWEST_FIXES) & ~bridged))
    suspect = np.interp(nodes.arc_length, nodes.arc_length[fixes.nodes[telling]], ~inliers[telling]) > 0
    if (field := site.part(FieldMap)) and len(drive.log.fields):
        # A filter's fixes lean on the odometry, and so hide its scale. The field itself does not.
        hold_against_map(field, graph, drive.log, ~suspect, floor)
    sure = ~suspect & (graph.uncertainty() < _PLACED_WITHIN_M)
    track = nodes.track(0, graph.poses)
    heights = np.full(len(track.stamps), site.floors[floor])
    return replace(drive, path=SurveyPath(track, heights, sure[nodes.locate(0, track.stamps[1:])[0]], False))


def _stretches(fixes: Anchors, floors: Ints, nodes: Nodes) -> Ints:
    """Numbers the runs of fixes that follow each other as the odometry says."""
    fixed, reckoned = (
        steps_between(poses[:-1], poses[1:]) for poses in (fixes.poses, nodes.reckoned[fixes.nodes])
    )
    jumps = np.hypot(*(fixed - reckoned)[:, :2].T) > _JUMP_M + _JUMP_SHARE * np.hypot(*reckoned[:, :2].T)
    jumps |= (np.abs(wrap(fixed[:, 2] - reckoned[:, 2])) > _JUMP_TURN) | (np.diff(floors) != 0)
    numbers: Ints = np.append(0, jumps.cumsum())[: len(floors)]
    return numbers


def _grow(graph: PoseGraph, fixes: Anchors, inliers: Bools, allowed: Bools) -> Bools:
    """Ties the graph to some fixes, and then to whichever others it comes near."""
    seed = np.flatnonzero(inliers)[inliers.sum() // 2]
    graph.move(
        0, composed(fixes.poses[seed], steps_between(graph.poses[fixes.nodes[seed]], np.zeros(3))), MAP
    )
    while True:
        graph.anchors = [
            Anchors(
                fixes.nodes[inliers],
                fixes.offsets[inliers],
                fixes.poses[inliers],
                fixes.sigmas[inliers],
                True,
            )
        ]
        graph.solve()
        apart = np.hypot(*(graph.poses[fixes.nodes] - fixes.poses)[:, :2].T)
        near = allowed & (apart < _GATE_M + _GATE_SIGMAS * graph.uncertainty()[fixes.nodes])
        if not (near & ~inliers).any():
            return inliers
        inliers = inliers | near
