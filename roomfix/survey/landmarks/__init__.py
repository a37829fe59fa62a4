"""Structure from motion along a known path: the landmarks of a site, and those that close its loops."""
