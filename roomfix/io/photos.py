"""Photos as people have them: any common format, turned by EXIF, among videos and other files."""

from __future__ import annotations

import itertools
import logging
import math
import os
import re
import unicodedata
from collections.abc import Iterator
from numbers import Real
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import ExifTags, ImageOps, UnidentifiedImageError
from PIL import Image as Pillow

from roomfix.core.errors import InputError
from roomfix.core.geometry import wrap
from roomfix.core.names import room_name
from roomfix.core.readings import Frame
from roomfix.io.videos import is_video

log = logging.getLogger(__name__)
pillow_heif.register_heif_opener()

ENDINGS = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".heic", ".heif", ".avif", ".bmp", ".tif", ".tiff"}
)
MOST_PIXELS = 80_000_000
_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "BMP", "TIFF")
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN"})
_NAMED_BY_CAMERA = re.compile(
    r"(IMG|VID|VIDEO|MOV|MVI|PXL|DSC|DJI|GOPR|G[HX])[-_ ]?\d{3}|\d{8}", re.IGNORECASE
)
"""Such a name, like IMG_0042 or 20240131_120000, says nothing about the room."""


def find_pictures(path: Path) -> list[Path]:
    """`path` itself if it is a file, else the photos and videos below it, in the order of their names."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    return sorted(_pictures_below(path), key=_natural) if path.is_dir() else [path]


def find_photos(path: Path) -> list[Path]:
    return [file for file in find_pictures(path) if not is_video(file)]


def photos_by_room(folder: Path) -> dict[str, list[Path]]:
    """Each subfolder is a room. Without subfolders of pictures, `folder` is one room itself."""
    rooms = _rooms_of_pictures(folder)
    if not rooms:
        raise InputError(f"{folder} holds no photos or videos: it needs a subfolder of them for each room")
    if loose := [file for file in find_photos(folder) if file not in rooms]:
        log.warning("%s: %d photos outside the rooms' folders are left out", folder, len(loose))
    if any(file.parent != folder for file in rooms):
        for room, entry in room_folders(folder).items():
            if room not in rooms.values():
                log.warning("%s holds no photos or videos, and is no room", entry)
    photos: dict[str, list[Path]] = {}
    for file in itertools.filterfalse(is_video, rooms):
        photos.setdefault(rooms[file], []).append(file)
    return photos


def rooms_of_videos(path: Path) -> dict[Path, str]:
    """The room that each video shows, by its folder or its own name. It is empty where neither tells."""
    return {file: room for file, room in _rooms_of_pictures(path).items() if is_video(file)}


def _rooms_of_pictures(path: Path) -> dict[Path, str]:
    """Photos that lie beside the rooms' folders belong to no room, and are left out."""
    files = {file: file.relative_to(path).parts for file in find_pictures(path)}
    is_one_room = all(len(parts) == 1 for parts in files.values())
    rooms = {}
    for file, parts in files.items():
        if len(parts) > 1:
            rooms[file] = _room_of(parts[0])
        elif is_video(file) and not _NAMED_BY_CAMERA.match(file.stem):
            rooms[file] = _room_of(file.stem)
        elif is_one_room:
            rooms[file] = _room_of(path.resolve().name)
        elif is_video(file):
            rooms[file] = ""
    return rooms


def room_folders(folder: Path) -> dict[str, Path]:
    entries = sorted(folder.iterdir()) if folder.is_dir() else []
    return {_room_of(entry.name): entry for entry in entries if entry.is_dir() and _visible(entry.name)}


def read_photo(path: Path, short_side: int) -> Frame:
    """The upright picture and its compass tag. A large one is shrunk, but not below `short_side`."""
    try:
        with Pillow.open(path, formats=_FORMATS) as file:
            if file.width * file.height > MOST_PIXELS:
                raise InputError(f"{path} has more than {MOST_PIXELS // 10**6} megapixels")
            heading = _heading(file.getexif())
            file.draft("RGB", (short_side, short_side))
            ImageOps.exif_transpose(file, in_place=True)
            picture = _in_rgb(file)
            picture = picture.reduce(max(1, min(picture.size) // (2 * short_side)))
            return Frame(0.0, np.asarray(picture), heading=heading)
    except UnidentifiedImageError as error:
        raise InputError(f"{path} is no picture in a known format") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, Pillow.DecompressionBombError) as error:
        raise InputError(f"{path} cannot be read: {' '.join(str(error).split())}") from error


def _in_rgb(picture: Pillow.Image) -> Pillow.Image:
    if picture.mode.startswith("I"):
        # Pillow would clip 16-bit grey to white.
        picture = Pillow.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    return picture if picture.mode == "RGB" else picture.convert("RGB")


def _heading(exif: Pillow.Exif) -> float | None:
    """EXIF counts degrees clockwise from north."""
    degrees = exif.get_ifd(ExifTags.IFD.GPSInfo).get(ExifTags.GPS.GPSImgDirection)
    if not isinstance(degrees, Real) or not math.isfinite(degrees):
        return None
    return wrap(math.radians(90 - float(degrees)))


def _pictures_below(folder: Path) -> Iterator[Path]:
    seen = set()
    for at, folders, files in os.walk(folder, followlinks=True):
        real = Path(at).resolve()
        folders[:] = [] if real in seen else sorted(filter(_visible, folders))
        if real not in seen:
            named = [Path(at, name) for name in files if _visible(name)]
            photos = [path for path in named if path.suffix.lower() in ENDINGS]
            yield from photos
            # An iPhone's Live Photo comes with a clip of the same name, which shows nothing more.
            stems = {photo.stem for photo in photos}
            yield from (path for path in named if is_video(path) and path.stem not in stems)
        seen.add(real)


def _room_of(folder_name: str) -> str:
    return room_name(as_name(folder_name))


def _visible(name: str) -> bool:
    return not name.startswith(".") and name not in _SYSTEM_FOLDERS


def _natural(path: Path) -> list[str]:
    """Puts 2.jpg before 10.jpg: validation takes neighbours in this order for neighbours in the room."""
    return [re.sub(r"\d+", lambda number: number[0].zfill(20), part) for part in path.parts]


def as_name(path: str | Path) -> str:
    """Text that can be stored and compared: macOS spells é as two characters, and other systems as one."""
    return unicodedata.normalize("NFC", os.fsencode(path).decode(errors="replace")).strip()
