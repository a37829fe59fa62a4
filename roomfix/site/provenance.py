"""What a site was made from, and the names that its rooms have had."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar


@dataclass(frozen=True)
class Provenance:
    PART: ClassVar[str] = "provenance"

    names: tuple[str, ...] = ()
    """For each file that was surveyed, its bag's name, or the photo's folder and name."""
    checksums: tuple[str, ...] = ()
    """The SHA-256 of each. Empty for what a site held before it had this part."""
    labels: tuple[str, ...] = ()
    """Every name that a room has had. Recordings still use these after a room is renamed."""
    label_rooms: tuple[int, ...] = ()
    """For each label, an index into the site's rooms, or -1 if its room was removed."""
    rooms: tuple[str, ...] | None = None
    """As they were written into `site.yaml`, which shows what was changed there by hand."""
    relabelled_from: tuple[str, ...] = ()
    relabelled_to: tuple[str, ...] = ()
    """Pairs of labels: an edit gave part of the first room to the second, which recordings do not know."""

    def rooms_by_label(self, rooms: tuple[str, ...]) -> dict[str, str]:
        """The present name for each label, or "" for a removed room. A present name stands for itself."""
        pairs = zip(self.labels, self.label_rooms, strict=True)
        former = {label: (*rooms, "")[number] for label, number in pairs if number < len(rooms)}
        return former | {room: room for room in rooms}

    def relabelled(self, rooms: tuple[str, ...]) -> set[tuple[str, str]]:
        """The pairs whose rooms both still exist, by their present names."""
        present = self.rooms_by_label(rooms)
        pairs = zip(self.relabelled_from, self.relabelled_to, strict=True)
        return {(present[old], present[new]) for old, new in pairs if present.get(old) and present.get(new)}

    def with_rooms(self, rooms: Sequence[str], rooms_by_label: Mapping[str, str]) -> "Provenance":
        labels = {**rooms_by_label, **{room: room for room in rooms}}
        numbers = tuple(rooms.index(room) if room else -1 for room in labels.values())
        return replace(self, rooms=tuple(rooms), labels=tuple(labels), label_rooms=numbers)
