"""Whether one model explains the same samples decisively better than another."""

import math

from roomfix.core.arrays import Floats

_LOG_RATIO = 10.0


def is_decisive(better: Floats, worse: Floats, sigmas: float = 3.0) -> bool:
    """Given each sample's log likelihood under both.

    Neither model is exact, so a high likelihood ratio is not enough. The samples must also agree on it, which
    is Vuong's test, by so many `sigmas`.
    """
    gains = better - worse
    return len(gains) > 1 and bool(
        gains.sum() > max(_LOG_RATIO, sigmas * gains.std() * math.sqrt(len(gains)))
    )
