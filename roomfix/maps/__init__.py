"""What a site stores and the filter asks: the survey trajectory, the error of place matching, and walls."""
