"""Submaps: compact sets of field samples whose positions relative to each other are well known."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from roomfix.core.arrays import Floats, Ints
from roomfix.core.track import as_complex
from roomfix.magnetic.samples import FieldSamples
from roomfix.survey.drive import FLOOR_SPACING_M
from roomfix.survey.field.learn import patches
from roomfix.survey.solve.graph import PoseGraph


@dataclass(frozen=True)
class PlacedSamples:
    """The field samples where the pose graph puts them now, with the uncertainty of that."""

    samples: FieldSamples
    """Their `floors` number the frames: there is one for each floor of each group of drives."""
    anchors: Ints
    """The node that each sample moves with."""
    poses: Floats
    errors: Floats
    """The graph's poses, and draws of their errors."""
    correlation_length: float
    """The field's correlation length, in metres."""

    @classmethod
    def of(
        cls, samples: FieldSamples, anchors: Ints, graph: PoseGraph, correlation_length: float
    ) -> PlacedSamples:
        levels = np.rint(np.nan_to_num(graph.heights[anchors]) / FLOOR_SPACING_M)
        _, frames = np.unique(
            np.column_stack([graph.groups_of(anchors), levels]), axis=0, return_inverse=True
        )
        return cls(
            replace(samples, floors=frames.ravel()),
            anchors,
            graph.poses,
            graph.sample_errors(),
            correlation_length,
        )

    def submaps(self, most: int) -> list[Ints]:
        """Sets of at most `most` samples, each known relative to the others within a correlation length.

        The likelihood of two passes has one peak of about that width.
        """
        found = []
        for members in map(np.sort, patches(self.samples, most)):
            _, firsts, anchor = np.unique(self.anchors[members], return_index=True, return_inverse=True)
            if len(firsts) > 1:
                errors = self.relative_errors(members[firsts, None], members[firsts])
                tree = linkage(squareform(np.minimum(errors, errors.T), checks=False), "complete")
                labels = fcluster(tree, self.correlation_length, "distance")[anchor]
                found += [members[labels == label] for label in np.unique(labels)]
        return found

    def relative_errors(self, these: Ints, those: Ints) -> Floats:
        """Metres by which each of those samples may be off, as seen from each of these."""
        here, there = self.anchors[these], self.anchors[those]
        arms = as_complex(self.poses[there]) - as_complex(self.poses[here])
        draws = as_complex(self.errors[there]) - as_complex(self.errors[here])
        draws -= 1j * arms[..., None] * self.errors[here][..., 2]
        metres: Floats = np.sqrt(np.square(np.abs(draws)).mean(axis=-1))
        return metres
