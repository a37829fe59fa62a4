"""A site's format on disk."""
