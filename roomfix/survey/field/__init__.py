"""From field samples to a field map."""
