"""Loop closure detection: collects the candidates that the magnetometer and the camera suggest."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from roomfix.core.progress import Progress
from roomfix.survey.drive import Drive
from roomfix.survey.field.collect import collect_samples
from roomfix.survey.field.hyperparameters import measure_correlation_length
from roomfix.survey.slam.loops.by_field import FieldLoopParameters, FieldProfile, field_matches
from roomfix.survey.slam.loops.candidates import LoopMatches
from roomfix.survey.slam.pose_graph import PoseGraph


def find_matches(
    drives: Sequence[Drive], graph: PoseGraph, profile: FieldProfile | None, progress: Progress
) -> LoopMatches:
    by_field = [field_matches(profile, graph.nodes, FieldLoopParameters())] if profile else []
    matches = LoopMatches.joined([*by_field, _by_camera(drives, graph, progress)])
    return matches[np.flatnonzero(graph.has_path[graph.nodes.drives[matches.nodes]].sum(axis=1) < 2)]


def field_profile(drives: Sequence[Drive], graph: PoseGraph) -> FieldProfile | None:
    """None where the drives measured too little of the field."""
    samples = collect_samples([graph.on_path(number, drive, 0.0) for number, drive in enumerate(drives)])
    if samples is None:
        return None
    readings = [
        (drive.log.field_stamps, drive.log.fields - graph.hard_iron(at)) for at, drive in enumerate(drives)
    ]
    return FieldProfile.along(graph.nodes, readings, measure_correlation_length(samples))


def _by_camera(drives: Sequence[Drive], graph: PoseGraph, progress: Progress) -> LoopMatches:
    if not any(drive.has_camera for drive in drives):
        return LoopMatches.joined([])
    from roomfix.survey.slam.loops.by_camera import discount_look_alikes, view_matches

    vertical = np.full(len(graph.nodes), np.nan)
    for number, drive in enumerate(drives):
        own, log = graph.nodes.of(number), drive.log
        if len(log.fields):
            vertical[own] = np.interp(
                graph.nodes.stamps[own],
                log.field_stamps,
                log.fields[:, 2] - log.fields[:, 2].mean(),
                np.nan,
                np.nan,
            )
    return discount_look_alikes(view_matches(drives, graph.nodes, progress), graph.nodes, vertical)
