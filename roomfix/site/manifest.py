"""`site.yaml`: what a site holds, how it was made, and a checksum for each file."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, StringConstraints

MANIFEST_FILE = "site.yaml"
FORMAT_VERSION = 1

# A bare name, so that no manifest can point outside its folder.
FileName = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")]


class Manifest(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    format: int = FORMAT_VERSION
    rooms: tuple[str, ...] = ()
    floors: tuple[float, ...] = ()
    """Heights in metres, lowest first. Everything else names a floor by its index here."""
    made: dict[str, Any] = {}
    files: dict[FileName, str] = {}
    """SHA-256 by file name."""
