"""Keeps played bags away from real robots: this computer only, and a DDS domain that nobody else uses.

The launch file imports this outside any virtual environment, so it needs the standard library alone.
"""

import os
import socket
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager

from roomfix.core.errors import RoomfixError

# Their ports lie above Linux's ephemeral ones, and robots mostly use the domains up to 101.
_DOMAINS = range(215, 233)
_UNUSED_PORT, _FIRST_PARTICIPANT_PORT = 9, 10
_WAYS_TO_OTHER_HOSTS = (
    "CYCLONEDDS_URI",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "RMW_IMPLEMENTATION",  # The default one is known to obey the discovery range.
    "ROS_DISCOVERY_SERVER",
    "ROS_LOCALHOST_ONLY",
    "ROS_STATIC_PEERS",
    "ROS_SUPER_CLIENT",
)


def usual_domain() -> int:
    """The domain that this shell's ROS programs, and so probably its robot, are on."""
    return int(os.environ.get("ROS_DOMAIN_ID") or 0)


@contextmanager
def free_domain() -> Iterator[int]:
    """A domain with nobody on it. No other roomfix on this computer picks it while the block lasts."""
    for domain in _DOMAINS:
        with ExitStack() as claim:
            try:
                claim.enter_context(_bound(domain, _UNUSED_PORT))
                _bound(domain, _FIRST_PARTICIPANT_PORT).close()
            except OSError:
                continue
            if domain != usual_domain():
                yield domain
                return
    raise RoomfixError(f"the ROS domains {_DOMAINS[0]} to {_DOMAINS[-1]} are all in use on this computer")


def isolated(environment: Mapping[str, str], domain: int) -> dict[str, str]:
    """`environment`, changed so that a ROS process meets only this computer's on `domain`."""
    kept = {name: value for name, value in environment.items() if name not in _WAYS_TO_OTHER_HOSTS}
    if environment.get("ROS_DISTRO") == "humble":
        kept["ROS_LOCALHOST_ONLY"] = "1"
    return {**kept, "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_DOMAIN_ID": str(domain)}


def _bound(domain: int, offset: int) -> socket.socket:
    """A socket on one of the ports that the RTPS standard gives to `domain`."""
    claim = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    try:
        claim.bind(("127.0.0.1", 7400 + 250 * domain + offset))
    except OSError:
        claim.close()
        raise
    return claim
