"""Frames that show nothing new skip the network."""

import numpy as np

from roomfix.io.photos import read_photo
from roomfix.vision.change import FeatureCache


def test_noise_is_not_encoded_again_but_a_slow_turn_is(albums):
    scene, encoded = read_photo(next((albums / "survey").glob("*/001.jpg")), 240).image, []
    cached = FeatureCache(lambda image: encoded.append(image) or bytes([len(encoded)]))
    random = np.random.default_rng(0)

    def seen(shift):
        image = scene[60:172, shift : shift + 192]
        return cached(np.clip(image + random.normal(0, 4, image.shape), 0, 255).astype(np.uint8))

    assert {seen(0) for _ in range(10)} == {b"\1"}
    for shift in range(100):
        seen(shift)
    assert 5 <= len(encoded) <= 50
    before = seen(99)
    cached.reset()
    assert seen(99) != before


def test_a_rejected_picture_does_not_stand_for_the_next():
    codes, picture = iter([b"", b"sharp"]), np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8)
    cache = FeatureCache(lambda _: next(codes))
    assert [cache(picture) for _ in range(3)] == [b"", b"sharp", b"sharp"]
