"""The training loop and its examples, on problems whose answer is known."""

import numpy as np
import pytest
import torch
from torch import nn

from roomfix.core.errors import SettingsError
from roomfix.training.loop import Examples, Group, Trainer, seeded
from roomfix.training.pictures import Picture, Pictures
from roomfix.training.scene_cnn import SceneCnn
from roomfix.vision.encoder import InputTransform

POINTS = torch.randn(33, 4, 1, 1, generator=torch.Generator().manual_seed(0))
SIDES = (POINTS[:, 0, 0, 0] > 0).long()


def examples(rooms, points=POINTS):
    return Examples(len(rooms), lambda chosen: (points[chosen], rooms[chosen]))


def trained(held, epochs=30, seed=0, points=POINTS, **options):
    with seeded(seed):
        model = nn.Sequential(nn.Flatten(), nn.BatchNorm1d(4), nn.Linear(4, 2))
        groups = [Group(model[2].parameters(), 0.05)]
        return model, Trainer(epochs, **options).fit(model, groups, examples(SIDES, points), held, "Test")


def test_it_learns_with_the_weights_that_it_is_given_and_shows_progress():
    labels = []
    model, _ = trained(examples(SIDES), progress=lambda items, label: labels.append(label) or items)
    assert (model(POINTS).argmax(dim=1) == SIDES).float().mean() > 0.9
    assert torch.equal(model[1].weight, torch.ones(4))
    assert labels[0] == "Test, epoch 1 of 30" and labels[-1].endswith("% wrong so far)")


def test_it_stops_early_and_keeps_the_best_weights():
    """The held examples say the opposite, so learning only makes them worse."""
    stopped, result = trained(examples(1 - SIDES))
    finished, whole = trained(examples(SIDES[:0]))
    assert result.best <= 2 and result.epochs == result.best + 9
    assert whole == (30, 30)
    assert stopped[2].weight.norm() < 0.6 * finished[2].weight.norm()


def test_a_seed_repeats_and_leaves_the_callers_randomness_alone():
    state = torch.random.get_rng_state()
    first, again, other = (trained(examples(SIDES), 2, seed)[0][2].weight for seed in (1, 1, 2))
    assert torch.equal(first, again) and not torch.equal(first, other)
    assert torch.equal(state, torch.random.get_rng_state())


@pytest.mark.parametrize("held", [SIDES, SIDES[:0]])
def test_a_network_that_diverges_is_refused(held):
    with pytest.raises(SettingsError, match="diverged"):
        trained(examples(held), points=POINTS * torch.nan)


def test_mixed_pictures_share_their_rooms():
    dark_and_bright = [
        Picture(np.full((32, 32, 3), 40 + 170 * (at % 2), np.uint8), at % 2) for at in range(8)
    ]
    pictures = Pictures(
        dark_and_bright, dark_and_bright[:2], InputTransform(32, 32, 128, 64.0), lambda image, _: image
    )
    learned, held = pictures.examples(mixed=True)
    with seeded(0):
        targets = [learned.batch(list(range(8)))[1] for _ in range(12)]
    shares = torch.cat([target for target in targets if target.ndim == 2])
    assert torch.allclose(shares.sum(dim=1), torch.tensor(1.0))
    assert ((shares > 0.1) & (shares < 0.9)).any()
    inputs, rooms = held.batch([0, 1])
    assert rooms.tolist() == [0, 1] and inputs.unique().tolist() == [-88 / 64, 82 / 64]


def test_the_scene_cnn_has_the_papers_layers():
    kinds = [type(layer) for layer in SceneCnn(4 / 3, 208).modules()]
    assert (kinds.count(nn.Conv2d), kinds.count(nn.MaxPool2d)) == (8, 6)
