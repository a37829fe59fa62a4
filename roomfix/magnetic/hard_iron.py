"""A Kalman filter for the magnetometer's hard iron, which needs no map.

In a turn the building's field stays, and the robot's own turns with it.
"""

import cmath

_SIGMA = 5.0  # µT
_LEAST_TURN = 0.05
NOISE, NOISE_IN_A_TURN = 1.0, 3.0  # µT, the second for each radian


class HardIron:
    """Estimates the horizontal hard iron, which is all that turns show. Vectors are complex, x + iy."""

    def __init__(self, change: float) -> None:
        """`change` is the variance by which the field changes in a metre."""
        self.offset = 0j
        self._change, self._variance = change, _SIGMA**2
        self._before: tuple[complex, complex] | None = None

    def feed(self, horizontal: complex, yaw: float, distance: float) -> None:
        facing = cmath.exp(1j * yaw)
        before, self._before = self._before, (facing, horizontal * facing)
        if not before or abs(swing := facing - before[0]) < _LEAST_TURN:
            return
        residual = horizontal * facing - before[1] - swing * self.offset
        spread = self._change * distance + NOISE**2 + abs(swing) ** 2 * (NOISE_IN_A_TURN**2 + self._variance)
        # Phones' compasses glitch in turns.
        gain = self._variance / spread * min(6 / (4 + abs(residual) ** 2 / spread), 1)
        self.offset += gain * swing.conjugate() * residual
        self._variance *= 1 - gain * abs(swing) ** 2
