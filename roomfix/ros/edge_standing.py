"""When a robot gives its edge server up, and when it tries it again."""

import math
from collections import deque

_REMEMBERED, _MOST_MISSES = 10, 2
"""Of so many frames, so many may go unanswered: Wi-Fi loses a packet now and then."""
_SHORTEST_REST, _LONGEST_REST = 0.5, 8.0
"""Seconds. A server that greets but is too slow for frames is tried ever more seldom."""


class Standing:
    def __init__(self) -> None:
        self.asked = False
        """Frames go to the server."""
        self.trouble = ""
        """Why the server was given up. It holds until a frame is answered again."""
        self._answered: deque[bool] = deque(maxlen=_REMEMBERED)
        self._rest, self._rests_until = _SHORTEST_REST, -math.inf

    def greeted(self, now: float) -> None:
        self.asked |= now >= self._rests_until

    def answered(self) -> None:
        self.trouble = ""
        self._answered.append(True)
        if sum(self._answered) == _REMEMBERED:
            self._rest = _SHORTEST_REST

    def missed(self, why: str, now: float) -> None:
        self._answered.append(False)
        if self.trouble or self._answered.count(False) > _MOST_MISSES:
            self.give_up(why, now)

    def give_up(self, why: str, now: float) -> None:
        if self.asked:
            self._rests_until, self._rest = now + self._rest, min(2 * self._rest, _LONGEST_REST)
        self.asked, self.trouble = False, why
        self._answered.clear()
