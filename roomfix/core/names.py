"""Rooms' names, which come from labels, tables and folders, and end up in topics, files and terminals."""

import re
import unicodedata
from collections.abc import Collection

from roomfix.core.errors import InputError

MOST_ROOMS = 500
LONGEST_NAME = 200

_COLOUR_CODE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
# Joiners are not among these: Persian and emoji need them.
_INVISIBLE = re.compile(r"[\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")


def room_name(text: str) -> str:
    """One spelling for what looks the same: single spaces, composed accents, and nothing invisible."""
    visible = _CONTROL.sub(" ", _INVISIBLE.sub("", _COLOUR_CODE.sub("", text)))
    return unicodedata.normalize("NFC", " ".join(visible.split()))


def check_rooms(names: Collection[str]) -> None:
    if len(names) > MOST_ROOMS:
        raise InputError(
            f"there are {len(names)} different names of rooms, and a site may have {MOST_ROOMS}: "
            "do the labels or folders name something else?"
        )
    if len(longest := max(names, key=len, default="")) > LONGEST_NAME:
        raise InputError(f"a room's name may have {LONGEST_NAME} characters, and {longest[:40]}... has more")
