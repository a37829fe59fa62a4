"""A small site of three simulated rooms, surveyed from photos with a quick network."""

import pytest

from roomfix.cli.main import main
from roomfix.sim import layouts
from roomfix.sim.photos import write_photos

QUICK = ["--backbone", "resnet18", "--copies", "4", "--image-side", "128"]


@pytest.fixture(scope="session")
def flat():
    return layouts.flat(4, seed=2)


@pytest.fixture(scope="session")
def albums(flat, tmp_path_factory):
    """survey/ has three of the rooms, extra/ the fourth, and later/ other photos of all four."""
    folder = tmp_path_factory.mktemp("albums")
    write_photos(folder / "survey", flat, 14)
    write_photos(folder / "later", flat, 8, seed=1)
    (folder / "extra").mkdir()
    (folder / "survey" / flat.rooms[0].name).rename(folder / "extra" / flat.rooms[0].name)
    return folder


@pytest.fixture(scope="session")
def photo_site(albums):
    assert main(["survey", str(albums / "survey"), "--out", str(albums / "site"), *QUICK]) == 0
    return albums / "site"
