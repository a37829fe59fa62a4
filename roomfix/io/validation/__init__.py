"""The input validation that every message passes, live or from a bag. It begins in `intake`."""
