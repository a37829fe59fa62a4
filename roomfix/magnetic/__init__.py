"""The magnetic field map, the matching of field sequences, and the magnetometer's calibration."""
