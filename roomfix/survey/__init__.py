"""From recordings and photos to a site."""
