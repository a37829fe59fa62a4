import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from roomfix.laser.association import pixels_of
from roomfix.laser.lbp import local_binary_patterns
from roomfix.laser.spots import find_spots
from roomfix.sim.laser.camera import beam_hits, render
from roomfix.sim.laser.head import SimulatedHead
from roomfix.sim.laser.scene import WALLS, Decoy, Panel, Scene


@pytest.mark.parametrize("colour", ["red", "green"])
@pytest.mark.parametrize("ambient", [0.0, 0.5])
def test_spots_are_found_to_a_fraction_of_a_pixel_among_stickers(colour, ambient):
    head, rng = SimulatedHead.random(3, colour), np.random.default_rng(0)
    stickers = Decoy(-400, 0, 9, shines=False), Decoy(0, 280, 20, shines=False)
    misses = []
    for distance, surface in zip((0.3, 0.6, 1.0, 1.6, 2.3, 3.0), WALLS.values(), strict=True):
        scene = Scene((Panel(distance, surface, 0.3),), ambient, stickers)
        found = pixels_of(find_spots(render(head, scene, rng), colour))
        assert len(found) == 4
        misses += [np.linalg.norm(found - hit.pixel, axis=1).min() for hit in beam_hits(head, scene)]
    assert np.mean(misses) < 0.15
    assert max(misses) < 0.5


def test_the_other_colour_is_no_spot():
    image = render(
        SimulatedHead.random(3, "green"), Scene((Panel(1.0, WALLS["plaster"]),)), np.random.default_rng(0)
    )
    assert find_spots(image, "red") == []


def picture(background, *shapes):
    image = np.full((120, 160, 3), background, np.uint8)
    for centre, axes, colour in shapes:
        cv2.ellipse(image, centre, axes, 0, 0, 360, colour, -1, cv2.LINE_AA)
    return cv2.GaussianBlur(image, (5, 5), 1.0)


@pytest.mark.parametrize(
    "image",
    [
        picture((116, 87, 66), ((80, 60), (8, 8), (200, 15, 32))),
        picture((20, 20, 20), ((80, 60), (8, 8), (200, 15, 32))),
        picture((20, 20, 20), ((80, 60), (4, 4), (255, 255, 255))),
        picture((20, 20, 20), ((80, 60), (200, 2), (250, 40, 60))),
        np.zeros((3, 3, 3), np.uint8),
    ],
    ids=["red disc on cardboard", "red disc on black", "white lamp", "red line", "tiny picture"],
)
def test_other_things_are_left_alone(image):
    assert find_spots(image, "red") == []


def test_a_streak_and_a_spot_cut_by_the_edge_are_found():
    streak, rim, core = (
        ((80, 50), (5, 16), (245, 5, 130)),
        ((30, 118), (9, 9), (255, 150, 190)),
        ((30, 118), (4, 4), (255,) * 3),
    )
    found = pixels_of(
        sorted(find_spots(picture((50, 42, 42), streak, rim, core), "red"), key=lambda spot: spot.y)
    )
    assert found == pytest.approx(np.array([(80, 50), (30, 117)]), abs=2.5)


@given(arrays(np.uint8, st.tuples(st.integers(1, 40), st.integers(1, 40), st.just(3))))
def test_any_picture_gives_only_spots_within_it(image):
    for spot in find_spots(image, "red"):
        assert 0 <= spot.x < image.shape[1]
        assert 0 <= spot.y < image.shape[0]


def test_a_pattern_has_a_bit_for_each_neighbour_clockwise_from_the_top_left():
    pictures = np.array([[[9, 1, 5], [7, 5, 1], [1, 1, 6]]], np.uint8)
    assert local_binary_patterns(pictures).tolist() == [[[0b10010101]]]
