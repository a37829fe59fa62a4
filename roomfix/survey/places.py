"""Leave-one-out cross-validation of place recognition, which measures how far off a right match is."""

import numpy as np

from roomfix.core.geometry import Pose2D
from roomfix.core.readings import Camera
from roomfix.core.track import travelled
from roomfix.maps.maps import ViewModel
from roomfix.vision.places import SAME_PLACE_M, SAME_PLACE_TURN, PlaceIndex

_USUAL_SIGMAS = np.array([0.45, 0.35, 0.15])
_USUAL_WORTH = 30
"""The weight of the default errors. A survey that seldom passed a place twice stays near them."""
_MARGIN = 1.25
"""Another drive keeps to the survey's lanes less than the survey did itself."""
_OWN_STRETCH_M = 6.0
_TRIALS = 800
_CELL_M, _CELL_TURN = 1.0, 0.6


def fit_view_model(index: PlaceIndex) -> ViewModel:
    arc_length, errors = travelled(index.poses), []
    for view in np.random.default_rng(0).permutation(len(arc_length))[:_TRIALS].tolist():
        others = np.abs(arc_length - arc_length[view]) > _OWN_STRETCH_M
        place = index.places(np.where(others, index.descriptors @ index.descriptors[view], -1), Camera())[0]
        error = Pose2D(*index.poses[view]).step_to(place.pose)
        near = error.distance_to(Pose2D()) < SAME_PLACE_M and abs(error.yaw) < SAME_PLACE_TURN
        if near and place.chance > 0.5:
            errors.append(np.array(error) / place.spread)
    squares = np.square(errors).reshape(-1, 3).sum(axis=0) + _USUAL_WORTH * _USUAL_SIGMAS**2
    cells = np.column_stack([index.poses[:, :2] // _CELL_M, index.poses[:, 2] // _CELL_TURN, index.floors])
    volume = len(np.unique(cells, axis=0)) * _CELL_M**2 * _CELL_TURN
    return ViewModel(_MARGIN * np.sqrt(squares / (len(errors) + _USUAL_WORTH)), volume)
