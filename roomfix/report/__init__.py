"""Errors against a reference, and self-contained HTML reports."""
