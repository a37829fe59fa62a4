"""Builds a site from recordings and photos. Start at `build.survey`."""
