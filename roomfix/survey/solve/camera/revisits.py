"""Finds places that the camera saw twice: frames that look alike, and whose landmarks then agree."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.cluster.vq import kmeans2

from roomfix.core.arrays import Floats, Ints
from roomfix.core.progress import Progress
from roomfix.survey.solve.camera.landmarks import FEWEST_AGREEING, Landmarks
from roomfix.survey.solve.camera.optics import Optics
from roomfix.survey.solve.camera.sketches import Sketch
from roomfix.survey.solve.matches import Matches
from roomfix.survey.solve.nodes import Nodes, composed, steps_between
from roomfix.vision.features import unit

_WORDS, _WORD_SIZE, _TRAINING_FRAMES = 48, 32, 100
_OWN_STRETCH_M = 6.0
_SAME_PLACE_M = 1.0
_CANDIDATES = 5
_BLOCK = 512
_FARTHEST_M = 4.0


def view_matches(
    sketches: Sequence[Sketch], optics: Sequence[Optics], nodes: Nodes, progress: Progress
) -> Matches:
    if sum(len(sketch.looks) for sketch in sketches) < 20 * _WORDS:
        return Matches.joined([])
    at = np.array([nodes.locate(sketch.drive, np.array(sketch.stamp))[0] for sketch in sketches])
    cameras = steps_between(nodes.reckoned[at], np.array([sketch.pose for sketch in sketches]))
    landmarks, found = Landmarks(sketches, optics), []
    for pair in progress(_lookalikes(_summaries(sketches), nodes.way[at]).tolist(), "Matching places"):
        there, back = landmarks.resect(*pair), None
        if there and np.hypot(*there.pose[:2]) < _FARTHEST_M:
            back = landmarks.resect(*pair[::-1])
        if there and back:
            # Each frame's landmarks place the other. How far the two answers differ is their error.
            disagreement = composed(there.pose, back.pose)
            reach, distance = np.hypot(*there.pose[:2]), max(there.distance, back.distance)
            sigmas = np.array([0.06 + 0.06 * reach + 0.02 * distance, 0.02])
            misses = np.abs([np.hypot(*disagreement[:2]), disagreement[2]])
            if (misses < 3 * sigmas).all():
                middle = there.pose - disagreement / 2
                offsets = np.array([composed(cameras[pair[0]], middle), cameras[pair[1]]])
                evidence = 2 * np.log((there.agreeing + back.agreeing) / (1.5 * FEWEST_AGREEING))
                row = at[pair], offsets, np.hypot(sigmas, misses / 2), evidence, False
                found.append(Matches(*(np.array([value]) for value in row)))
    return Matches.joined(found)


def _summaries(sketches: Sequence[Sketch]) -> Floats:
    """VLAD: how each frame's corners differ from the usual corners of this building."""
    telling = [sketch for sketch in sketches if len(sketch.looks)]
    sample = np.concatenate(
        [sketch.descriptors for sketch in telling[:: len(telling) // _TRAINING_FRAMES + 1]]
    )
    axes = np.linalg.eigh(np.cov(sample.T))[1][:, -_WORD_SIZE:].astype(np.float32)
    words = kmeans2(sample @ axes, _WORDS, minit="++", seed=0)[0]
    summaries = np.zeros((len(sketches), _WORDS, _WORD_SIZE), np.float32)
    for summary, sketch in zip(summaries, sketches, strict=True):
        short = sketch.descriptors @ axes
        nearest = (short @ words.T - np.square(words).sum(axis=1) / 2).argmax(axis=1)
        np.add.at(summary, nearest, unit(short - words[nearest]))
    rooted = unit((np.sign(summaries) * np.sqrt(np.abs(summaries))).reshape(len(sketches), -1))
    return unit(rooted - rooted.mean(axis=0))


def _lookalikes(summaries: Floats, way: Floats) -> Ints:
    """Pairs of an earlier and a later frame: for each frame, the best of a few other places."""
    pairs = []
    for block in np.array_split(np.arange(len(way)), len(way) // _BLOCK + 1):
        similarities = summaries[block] @ summaries.T
        similarities[np.abs(way[block, None] - way) < _OWN_STRETCH_M] = -1
        for _ in range(_CANDIDATES):
            best = similarities.argmax(axis=1)
            pairs.append(np.column_stack([block, best])[similarities.max(axis=1) > 0])
            similarities[np.abs(way[best, None] - way) < _SAME_PLACE_M] = -1
    return np.unique(np.sort(np.concatenate(pairs), axis=1), axis=0)
