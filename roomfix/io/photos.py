"""Photos as people have them: any common format, turned by EXIF, among other files."""

from __future__ import annotations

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

log = logging.getLogger(__name__)
pillow_heif.register_heif_opener()

ENDINGS = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".heic", ".heif", ".avif", ".bmp", ".tif", ".tiff"}
)
MOST_PIXELS = 80_000_000
_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "BMP", "TIFF")
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN"})


def find_photos(path: Path) -> list[Path]:
    """`path` itself if it is a file, else the photos anywhere below it, in the order of their names."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    return sorted(_photos_below(path), key=_natural) if path.is_dir() else [path]


def photos_by_room(folder: Path) -> dict[str, list[Path]]:
    """Each subfolder is a room. Without subfolders of photos, `folder` is one room itself."""
    rooms: dict[str, list[Path]] = {}
    loose = []
    for photo in find_photos(folder):
        parts = photo.relative_to(folder).parts
        if len(parts) > 1:
            rooms.setdefault(_room_of(parts[0]), []).append(photo)
        else:
            loose.append(photo)
    if not rooms and not loose:
        raise InputError(f"{folder} holds no photos: it needs a subfolder of them for each room")
    if not rooms:
        return {_room_of(folder.resolve().name): loose}
    if loose:
        log.warning("%s: %d photos outside the rooms' folders are left out", folder, len(loose))
    for room, entry in room_folders(folder).items():
        if room not in rooms:
            log.warning("%s holds no photos, and is no room", entry)
    return rooms


def room_folders(folder: Path) -> dict[str, Path]:
    entries = sorted(folder.iterdir())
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


def _photos_below(folder: Path) -> Iterator[Path]:
    seen = set()
    for at, folders, files in os.walk(folder, followlinks=True):
        real = Path(at).resolve()
        folders[:] = [] if real in seen else sorted(filter(_visible, folders))
        if real not in seen:
            named = (Path(at, name) for name in files if _visible(name))
            yield from (path for path in named if path.suffix.lower() in ENDINGS)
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
