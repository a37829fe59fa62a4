"""What a site stores, and the filter asks: the surveyed path, the error of place matching, and walls."""
