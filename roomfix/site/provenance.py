"""What a site was made from, so that a later survey can tell what it would lose."""

from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class Provenance:
    PART: ClassVar[str] = "provenance"

    names: tuple[str, ...] = ()
    """For each file that was surveyed, its bag's name, or the photo's folder and name."""
    checksums: tuple[str, ...] = ()
    """The SHA-256 of each. Empty for what a site held before it had this part."""
    labels: tuple[str, ...] = ()
    """Every name that a room has had. Recordings still use these after a room is renamed in `site.yaml`."""
    label_rooms: tuple[int, ...] = ()
    """For each label, an index into the site's rooms."""

    def rooms_by_label(self, rooms: tuple[str, ...]) -> dict[str, str]:
        """The present name for each label, given the site's rooms. A present name stands for itself."""
        pairs = zip(self.labels, self.label_rooms, strict=True)
        former = {label: rooms[number] for label, number in pairs if number < len(rooms)}
        return former | {room: room for room in rooms}
