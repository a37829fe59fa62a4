"""A circuit breaker with exponential backoff: when a robot gives its edge server up, and tries again."""

import math
from collections import deque

_WINDOW, _MOST_FAILURES = 10, 2
"""Of so many frames, so many may go unanswered: Wi-Fi loses a packet now and then."""
_SHORTEST_BACKOFF, _LONGEST_BACKOFF = 0.5, 8.0
"""Seconds. A server that answers pings but is too slow for frames is tried ever more seldom."""


class CircuitBreaker:
    def __init__(self) -> None:
        self.closed = False
        """If so, frames go to the server. With a `fault`, it is half-open: one failure trips it."""
        self.fault = ""
        """Why the server was given up. It holds until a frame is answered again."""
        self._answered: deque[bool] = deque(maxlen=_WINDOW)
        self._backoff, self._open_until = _SHORTEST_BACKOFF, -math.inf

    def record_ping(self, now: float) -> None:
        self.closed |= now >= self._open_until

    def record_success(self) -> None:
        self.fault = ""
        self._answered.append(True)
        if sum(self._answered) == _WINDOW:
            self._backoff = _SHORTEST_BACKOFF

    def record_failure(self, why: str, now: float) -> None:
        self._answered.append(False)
        if self.fault or self._answered.count(False) > _MOST_FAILURES:
            self.trip(why, now)

    def trip(self, why: str, now: float) -> None:
        if self.closed:
            self._open_until, self._backoff = now + self._backoff, min(2 * self._backoff, _LONGEST_BACKOFF)
        self.closed, self.fault = False, why
        self._answered.clear()
