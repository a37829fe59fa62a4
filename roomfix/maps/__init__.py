"""The maps that the filter queries: the survey trajectory, the error of place matching, and walls."""
