"""Export, int8 and fine-tuning, on a real ResNet-18."""

import numpy as np
import onnx
import pytest
import timm
import torch

from roomfix.core.errors import SettingsError
from roomfix.io.photos import photos_by_room, read_photo
from roomfix.training.backbone import Backbone
from roomfix.training.equalization import equalize
from roomfix.training.finetune import fine_tune
from roomfix.training.loop import Trainer, seeded
from roomfix.training.pictures import Picture, Pictures
from roomfix.training.quantize import quantized
from roomfix.vision.encoder import Encoder, Network
from roomfix.vision.features import unit


@pytest.fixture
def backbone():
    return Backbone("resnet18", None, 4 / 3, 64)


@pytest.fixture
def examples(albums, backbone):
    rooms = enumerate(photos_by_room(albums / "survey").values())
    return [
        (backbone.transform.fit(read_photo(path, 64).image), room) for room, paths in rooms for path in paths
    ]


def summaries(model, transform, examples):
    encoder = Encoder(Network(model, transform, "", False))
    return np.array([encoder(image).summary for image, _ in examples])


def test_the_export_computes_what_timm_does(backbone, examples):
    image = examples[0][0]
    original = timm.create_model("resnet18", pretrained=True, num_classes=0).eval()
    scaled = (image / 255 - original.pretrained_cfg["mean"]) / original.pretrained_cfg["std"]
    wanted = original(torch.tensor(scaled).permute(2, 0, 1)[None].float())[0].detach().numpy()
    assert unit(summaries(backbone.to_onnx(), backbone.transform, examples[:1])[0]) @ unit(wanted) > 0.99


def test_equalizing_changes_nothing_and_int8_little(backbone, examples):
    transform, model, pictures = backbone.transform, backbone.to_onnx(), [image for image, _ in examples[::4]]
    exact, evened = summaries(model, transform, examples), onnx.load_from_string(model)
    equalize(evened, list(map(transform.as_input, pictures)))
    assert evened.SerializeToString() != model
    assert np.allclose(summaries(evened.SerializeToString(), transform, examples), exact, atol=1e-3)
    small = quantized(model, transform, pictures)
    assert len(small) < 0.3 * len(model)
    assert (unit(summaries(small, transform, examples)) * unit(exact)).sum(axis=1).mean() > 0.97


def test_weights_come_from_a_file(tmp_path):
    own = timm.create_model("resnet18").state_dict()
    torch.save(own, tmp_path / "own.pth")
    loaded = Backbone("resnet18", tmp_path / "own.pth", 1.0, 64).body.state_dict()
    assert torch.equal(loaded["layer3.0.conv1.weight"], own["layer3.0.conv1.weight"])
    torch.save({key: own[key] for key in own if not key.startswith("layer4")}, tmp_path / "own.pth")
    with pytest.raises(SettingsError, match=r"has no layer4\.0\.conv1"):
        Backbone("resnet18", tmp_path / "own.pth", 1.0, 64)
    (tmp_path / "own.pth").write_text("no weights")
    with pytest.raises(SettingsError, match=r"own\.pth"):
        Backbone("resnet18", tmp_path / "own.pth", 1.0, 64)


@pytest.mark.parametrize("whole", [False, True])
def test_fine_tuning_draws_each_room_together(backbone, examples, whole):
    inputs = torch.from_numpy(np.concatenate([backbone.transform.as_input(image) for image, _ in examples]))
    rooms = np.array([room for _, room in examples])

    def contrast():
        vectors = unit(backbone(inputs)[-1].mean(dim=(2, 3)).detach().numpy())
        vectors = unit(vectors - vectors.mean(axis=0))
        similarities, same = vectors @ vectors.T, rooms[:, None] == rooms
        return similarities[same].mean() - similarities[~same].mean()

    before, trunk = contrast(), backbone.body.layer3[0].conv1.weight.clone()
    with seeded(0):
        pictures = Pictures(
            [Picture(*one) for one in examples], [], backbone.transform, lambda image, _: image
        )
        fine_tune(backbone, pictures, whole, Trainer(12))
    assert contrast() > before + 0.02
    assert torch.equal(trunk, backbone.body.layer3[0].conv1.weight) != whole
