"""Gaussian process SLAM, which also constrains passes that only cross."""
