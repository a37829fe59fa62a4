"""A simulated laser head, what it looks at, and the frames that it takes."""
