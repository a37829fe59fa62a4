"""The files of a folder, each checked against its checksum."""

import hashlib
from pathlib import Path

from roomfix.core.errors import SiteError


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def read_checked(path: Path, expected: str) -> bytes:
    if not path.is_file():
        raise SiteError(f"{path} is missing: copy the whole folder again")
    content = path.read_bytes()
    if checksum(content) != expected:
        raise SiteError(f"{path} is damaged (its checksum differs): copy the whole folder again")
    return content
