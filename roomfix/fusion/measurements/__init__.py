"""Measurement models: each updates the EKFs by one kind of reading, and says how well each predicted it."""
