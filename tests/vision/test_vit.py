"""The dual multiscale ViT, against timm's CrossViT and DINOv2."""

import numpy as np
import pytest
import timm
import torch

from roomfix.core.inference import open_model
from roomfix.core.settings.survey import SurveySettings
from roomfix.io.parameters import load_parameters
from roomfix.training.loop import seeded
from roomfix.training.vit.fusions import FUSIONS
from roomfix.training.vit.network import DualVit, VitClassifier
from roomfix.training.vit.recipe import source_name, start_from
from roomfix.training.weights import pretrained


@pytest.fixture(autouse=True)
def repeatable():
    with seeded(0), torch.no_grad():
        yield


def as_timm_wants(network, image):
    return image * network.gains + network.offsets


@pytest.mark.parametrize(("size", "millions"), [("1", 8.8), ("2", 28.2), ("3", 44.3)])
def test_the_starred_sizes_have_the_papers_weights(size, millions):
    network = DualVit(size, True, "cross-attention", 1.0, 240)
    assert round(sum(map(torch.numel, VitClassifier(network, 1000).parameters())) / 1e6, 1) == millions


@pytest.mark.parametrize("convolutions", [True, False])
def test_crossvit_weights_from_a_file_give_crossvits_outputs(tmp_path, convolutions):
    name = source_name("1", convolutions)
    original = timm.create_model(name).eval()
    # New norms and biases are all alike, which would hide a mix-up among them.
    for weight in original.parameters():
        weight += 0.02 * torch.randn_like(weight)
    torch.save(original.state_dict(), tmp_path / "crossvit.pth")
    network = DualVit("1", convolutions, "cross-attention", 1.0, 240)
    start_from(network, pretrained(name, tmp_path / "crossvit.pth"))
    ours, image = VitClassifier(network, 1000), torch.randn(2, 3, 240, 240)
    ours.heads.load_state_dict(original.head.state_dict())
    assert torch.allclose(ours(image), original(as_timm_wants(network, image)), atol=1e-5)


def test_a_parameter_file_may_give_the_size_as_a_number(tmp_path):
    (tmp_path / "robot.yaml").write_text("vit_size: 2")
    assert load_parameters(tmp_path / "robot.yaml").settings(SurveySettings, {"model": "vit"}).vit_size == "2"


def test_the_fourth_size_starts_as_the_pretrained_vit():
    network, image = DualVit("dino", True, "token-pairs", 1.0, 120), torch.randn(1, 3, 120, 120)
    original = pretrained(source_name("dino", True), None).eval()
    start_from(network, original)
    original.set_input_size(img_size=112)
    seen = torch.nn.functional.interpolate(as_timm_wants(network, image), 112, mode="bicubic")
    assert torch.allclose(network(image)[-1].flatten(1)[:, -384:], original(seen), atol=1e-3)


@pytest.mark.parametrize("fusion", FUSIONS)
def test_each_fusion_lets_each_branch_hear_the_other_and_exports(fusion):
    network = DualVit("1", True, fusion, 4 / 3, 64)
    shapes = network.small.shape, network.large.shape
    tokens = [torch.randn(1, 1 + shape.grid[0] * shape.grid[1], shape.width) for shape in shapes]
    before = network.fusions[0](tokens)
    for own in (0, 1):
        changed = [one if at == own else torch.randn_like(one) for at, one in enumerate(tokens)]
        after = network.fusions[0](changed)[own]
        assert after.shape == tokens[own].shape
        assert not torch.allclose(after[:, 0], before[own][:, 0], atol=1e-4)
        assert torch.equal(after[:, 1:], tokens[own][:, 1:]) == (fusion in ("cross-attention", "class-sum"))
    image = torch.randn_like(network.blank())
    exported = open_model(network.to_onnx()).run(None, {"image": image.numpy()})
    assert all(np.allclose(*pair, atol=1e-3) for pair in zip(exported, network(image), strict=True))
