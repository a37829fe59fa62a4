"""Rooms' names, which come from labels, tables and folders, and end up in topics, files and terminals."""

import difflib
import re
import unicodedata
from collections.abc import Collection

from roomfix.core.errors import InputError

MOST_ROOMS = 500
LONGEST_NAME = 200
_MOST_SUGGESTED = 12

_COLOUR_CODE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_UNDECODED = re.compile(r"[\ud800-\udfff]")
"""What Python makes of bytes in an argument or a file name that are not UTF-8."""
# Joiners are not among these: Persian and emoji need them.
_INVISIBLE = re.compile(r"[\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")


def room_name(text: str) -> str:
    """One spelling for what looks the same: single spaces, composed accents, and nothing invisible."""
    visible = _CONTROL.sub(" ", _INVISIBLE.sub("", _COLOUR_CODE.sub("", text)))
    return unicodedata.normalize("NFC", " ".join(visible.split()))


def name_key(text: str) -> str:
    """The same for names that differ only in case, spacing or underscores."""
    return room_name(text.replace("_", " ")).casefold()


def room_meant(text: str, rooms: Collection[str]) -> str | None:
    """Case and underscores count only between rooms that differ by them."""
    if (name := room_name(text)) in rooms:
        return name
    key = name_key(name)
    alike = [room for room in rooms if name_key(room) == key]
    return alike[0] if len(alike) == 1 else None


def find_room(text: str, rooms: Collection[str], site: object) -> str:
    """The same, or an InputError that names the site and suggests its rooms."""
    if room := room_meant(text, rooms):
        return room
    near = difflib.get_close_matches(text, rooms, _MOST_SUGGESTED, cutoff=0)
    known = f"the nearest names are {', '.join(near)}" if near else "it has none yet"
    raise InputError(f"{site} has no room {text!r}: {known}")


def check_rooms(names: Collection[str]) -> None:
    if len(names) > MOST_ROOMS:
        raise InputError(
            f"there are {len(names)} different names of rooms, and a site may have {MOST_ROOMS}: "
            "do the labels or folders name something else?"
        )
    if len(longest := max(names, key=len, default="")) > LONGEST_NAME:
        raise InputError(f"a room's name may have {LONGEST_NAME} characters, and {longest[:40]}... has more")
    if undecoded := next(filter(_UNDECODED.search, names), None):
        raise InputError(f"the name {undecoded!r} is not UTF-8 text")
