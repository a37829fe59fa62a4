"""`site.yaml`: what a site holds, how it was made, and a checksum for each file."""

from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints, ValidationError

from roomfix.core.errors import SiteError
from roomfix.core.names import room_name

MANIFEST_FILE = "site.yaml"
FORMAT_VERSION = 2

# A bare name, so that no manifest can point outside its folder.
FileName = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")]


class Manifest(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    format: int = FORMAT_VERSION
    rooms: tuple[Annotated[str, AfterValidator(room_name)], ...]
    floors: tuple[float, ...]
    """Heights in metres, lowest first. Everything else names a floor by its index here."""
    made: dict[str, Any]
    files: dict[FileName, str]
    """SHA-256 by file name."""


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST_FILE
    if not folder.exists():
        raise SiteError(f"{folder} does not exist: make a site with `roomfix survey`")
    if not path.is_file():
        raise SiteError(f"{folder} is no site: it has no {MANIFEST_FILE}")
    try:
        content = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise SiteError(f"{path} is damaged: {' '.join(str(error).split())}") from error
    version = content.get("format") if isinstance(content, dict) else None
    if not isinstance(version, int):
        raise SiteError(f"{path} is damaged: it names no format version")
    if version > FORMAT_VERSION:
        raise SiteError(
            f"{folder} has site format {version}, and this roomfix reads up to {FORMAT_VERSION}: "
            "upgrade roomfix"
        )
    try:
        return Manifest.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        raise SiteError(f"{path} is damaged: {'.'.join(map(str, first['loc']))}: {first['msg']}") from error
