"""Measures how far place matches can be trusted."""

import numpy as np

from roomfix.fusion.view_update import ViewModel
from roomfix.vision.views import Views


def fit_view_model(views: Views) -> ViewModel:
    cells = np.column_stack([views.poses[:, :2] // 1.0, views.poses[:, 2] // 0.6, views.floors])
    return ViewModel(
        np.array([0.5, 0.35, 0.15]), np.full(3, 0.5), 2.0, 0.6 * len(np.unique(cells, axis=0)), 15.0, 0.45
    )
