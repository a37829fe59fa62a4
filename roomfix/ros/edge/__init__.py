"""The edge server, which recognizes the frames of many robots, and its client."""
