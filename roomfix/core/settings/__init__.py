"""Every setting, declared once with its unit, range and description."""
