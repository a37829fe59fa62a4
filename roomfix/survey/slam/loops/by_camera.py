"""Visual loop closure detection: retrieval proposes similar frames, and their landmarks must agree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.cluster.vq import kmeans2
from scipy.spatial import KDTree

from roomfix.core.arrays import Floats, Ints
from roomfix.core.geometry import Pose2D, wrap
from roomfix.core.progress import Progress
from roomfix.survey.drive import Drive
from roomfix.survey.landmarks.keyframes import Keyframe, select_keyframes
from roomfix.survey.landmarks.reconstruction import Reconstruction
from roomfix.survey.slam.loops.candidates import LoopMatches, runs, typical
from roomfix.survey.slam.nodes import Nodes, composed, steps_between
from roomfix.vision.features import unit
from roomfix.vision.keypoints import decoded

_WORDS, _WORD_SIZE, _TRAINING_FRAMES = 48, 32, 100
_OWN_STRETCH_M = 6.0
_SAME_PLACE_M = 1.0
_CANDIDATES = 5
_BLOCK = 512
_FARTHEST_M = 4.0
_EVEN_INLIERS = 12
"""With this many inliers in both directions together, a match is as likely right as wrong."""
_MOST_RISE_M, _MOST_TILT = 0.3, 0.12
_AROUND_M = 15.0
_TOGETHER_M, _SAME_HEADING = 0.5, 0.3
_MATCH_REACH_M = 1.5
_UNSEEN_FORGIVEN_M = 2.0
_FIELD_DIFFERS = 0.6
"""A share of the vertical field's spread over the site. Unrelated places differ by 1.4."""
_LEAST_DIFFERENCE = 1.5  # µT
_SHORTEST_FIELD_M = 2.0


class _Sighted(NamedTuple):
    pose: Floats
    """The second camera's pose, as seen from the first."""
    agreeing: int
    """Landmarks that it sees where they should be."""
    distance: float
    """Metres to the nearer of them."""


def view_matches(drives: Sequence[Drive], nodes: Nodes, progress: Progress) -> LoopMatches:
    def reckoned(drive: int, stamp: float) -> Pose2D | None:
        track = nodes.tracks[drive]
        return Pose2D(*track.at(np.array(stamp))) if track.stamps[0] <= stamp <= track.stamps[-1] else None

    keyframes = select_keyframes(drives, reckoned, progress)
    if sum(len(each.keypoints) for each in keyframes) < 20 * _WORDS:
        return LoopMatches.joined([])
    at = np.array([nodes.locate(each.drive, np.array(each.stamp))[0] for each in keyframes])
    cameras = steps_between(nodes.reckoned[at], np.array([each.pose for each in keyframes]))
    landmarks, found = Reconstruction(keyframes, range(len(drives)), progress), []
    # One keyframe of each node is enough to close loops.
    some = np.unique(at, return_index=True)[1]
    pairs = some[_lookalikes(_summaries([keyframes[each] for each in some]), nodes.arc_length[at[some]])]
    for pair in progress(pairs.tolist(), "Matching places"):
        there, back = _sighted(landmarks, *pair), None
        if there and np.hypot(*there.pose[:2]) < _FARTHEST_M:
            back = _sighted(landmarks, *pair[::-1])
        if there and back:
            # Each frame's landmarks place the other. How far the two answers differ is their error.
            disagreement = composed(there.pose, back.pose)
            reach, distance = np.hypot(*there.pose[:2]), max(there.distance, back.distance)
            sigmas = np.array([0.06 + 0.06 * reach + 0.02 * distance, 0.02])
            residuals = np.abs([np.hypot(*disagreement[:2]), disagreement[2]])
            if (residuals < 3 * sigmas).all():
                middle = there.pose - disagreement / 2
                offsets = np.array([composed(cameras[pair[0]], middle), cameras[pair[1]]])
                evidence = 2 * np.log((there.agreeing + back.agreeing) / _EVEN_INLIERS)
                row = at[pair], offsets, np.hypot(sigmas, residuals / 2), evidence, False
                found.append(LoopMatches(*(np.array([value]) for value in row)))
    return LoopMatches.joined(found)


def _sighted(reconstruction: Reconstruction, first: int, second: int) -> _Sighted | None:
    """Where the second keyframe was taken, by the landmarks of the first."""
    if not (resected := reconstruction.resect(first, second)):
        return None
    (found, _, landmarks), bundle = resected, reconstruction.bundle
    positions, rotations = bundle.positions[[first, second]], bundle.rotations[[first, second]]
    tilt = np.linalg.norm(found.rotation[2] - rotations[1, 2])
    if abs(found.position[2] - positions[1, 2]) > _MOST_RISE_M or tilt > _MOST_TILT:
        return None
    # Each as the pose of its stated camera, which the mount's error moves alike.
    turns = found.rotation @ rotations[1].T
    one, other = bundle.stated[[first, second]] + bundle.path_corrections[[first, second]]
    other += np.append((found.position - positions[1])[:2], np.arctan2(turns[1, 0], turns[0, 0]))
    step = steps_between(one, other)
    distances = np.linalg.norm(reconstruction.map.positions[landmarks] - positions[0], axis=1)
    return _Sighted(np.array([*step[:2], wrap(step[2])]), found.count, float(np.quantile(distances, 0.3)))


def _summaries(keyframes: Sequence[Keyframe]) -> Floats:
    """VLAD: how each frame's corners differ from the usual corners of this building."""
    telling = [each.keypoints.codes for each in keyframes if len(each.keypoints)]
    sample = decoded(np.concatenate(telling[:: len(telling) // _TRAINING_FRAMES + 1]))
    axes = np.linalg.eigh(np.cov(sample.T))[1][:, -_WORD_SIZE:].astype(np.float32)
    words = kmeans2(sample @ axes, _WORDS, minit="++", seed=0)[0]
    summaries = np.zeros((len(keyframes), _WORDS, _WORD_SIZE), np.float32)
    for summary, keyframe in zip(summaries, keyframes, strict=True):
        short = decoded(keyframe.keypoints.codes) @ axes
        nearest = (short @ words.T - np.square(words).sum(axis=1) / 2).argmax(axis=1)
        np.add.at(summary, nearest, unit(short - words[nearest]))
    rooted = unit((np.sign(summaries) * np.sqrt(np.abs(summaries))).reshape(len(keyframes), -1))
    return unit(rooted - rooted.mean(axis=0))


def _lookalikes(summaries: Floats, arc_length: Floats) -> Ints:
    """Pairs of an earlier and a later frame: for each frame, the best of a few other places."""
    pairs = []
    for block in np.array_split(np.arange(len(arc_length)), len(arc_length) // _BLOCK + 1):
        similarities = summaries[block] @ summaries.T
        similarities[np.abs(arc_length[block, None] - arc_length) < _OWN_STRETCH_M] = -1
        for _ in range(_CANDIDATES):
            best = similarities.argmax(axis=1)
            pairs.append(np.column_stack([block, best])[similarities.max(axis=1) > 0])
            similarities[np.abs(arc_length[best, None] - arc_length) < _SAME_PLACE_M] = -1
    return np.unique(np.sort(np.concatenate(pairs), axis=1), axis=0)


def discount_look_alikes(matches: LoopMatches, nodes: Nodes, vertical: Floats) -> LoopMatches:
    """Lowers the evidence of loops whose surroundings show that two places merely look alike.

    `vertical` is the field's z at each node, or NaN.
    """
    evidence, ends = matches.evidence.copy(), matches.ends(nodes.reckoned)
    read = vertical[np.isfinite(vertical)]
    limit = max(_FIELD_DIFFERS * read.std(), _LEAST_DIFFERENCE) if len(read) else np.inf
    matched = KDTree(nodes.arc_length[matches.nodes])
    metres = np.diff(nodes.arc_length, append=nodes.arc_length[-1]).clip(max=1.0)
    for run in runs(matches, nodes):
        middle = typical(run, matches)
        pairs, turns = _together(nodes, matches.nodes[middle], ends[middle])
        # Where the passes would run on together, the camera should have matched too.
        unseen = (np.cos(turns) > np.cos(_SAME_HEADING)) & (
            matched.query(nodes.arc_length[pairs], p=np.inf)[0] > _MATCH_REACH_M
        )
        evidence[run] *= np.exp(-max(metres[pairs[unseen, 0]].sum() - _UNSEEN_FORGIVEN_M, 0))
        pairs = pairs[np.isfinite(vertical[pairs]).all(axis=1)]
        if metres[pairs[:, 0]].sum() > _SHORTEST_FIELD_M and np.diff(vertical[pairs]).std() > limit:
            evidence[run] = 0
    return replace(matches, evidence=evidence)


def _together(nodes: Nodes, middles: Ints, ends: Floats) -> tuple[Ints, Floats]:
    """The pairs of nodes that a match would put in one place, and the turn between each."""
    reach = min(_AROUND_M, np.ptp(nodes.arc_length[middles]) / 2)
    these, those = (
        np.arange(*np.searchsorted(nodes.arc_length, [arc_length - reach, arc_length + reach]))
        for arc_length in nodes.arc_length[middles]
    )
    here, there = steps_between(ends[0], nodes.reckoned[these]), steps_between(ends[1], nodes.reckoned[those])
    distances, nearest = KDTree(there[:, :2]).query(here[:, :2])
    close = distances < _TOGETHER_M
    return np.column_stack([these, those[nearest]])[close], (here - there[nearest])[close, 2]
