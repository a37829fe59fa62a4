"""Changes part of a site and leaves the rest as it is."""
