"""The roomfix command."""
