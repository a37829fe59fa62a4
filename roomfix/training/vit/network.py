"""The two branches, and the network that they make."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from timm.models.crossvit import PatchEmbed
from timm.models.vision_transformer import Block, init_weights_vit_timm
from torch import Tensor, nn

from roomfix.training.stages import Stages, colour_correction, transform_for
from roomfix.training.vit.fusions import FUSIONS, Norm, Shape, Tokens, as_map

STAGES = 3
_SMALL_PATCH = 12
_LARGE_SCALE = 224 / 240
"""The large branch sees the picture this much smaller, as CrossViT's does."""
_LEVELS = {"mean": IMAGENET_DEFAULT_MEAN, "std": IMAGENET_DEFAULT_STD}


@dataclass(frozen=True)
class Size:
    """Of a branch. The small one is half as wide as the large, and has one block in each stage."""

    width: int
    heads: int
    depth: int
    patch: int = 16
    expansion: float = 3.0
    layer_scale: float | None = None


SIZES = {
    "1": Size(256, 4, 3),
    "2": Size(384, 6, 5),
    "3": Size(448, 7, 6),
    "dino": Size(384, 6, 4, patch=14, expansion=4.0, layer_scale=1e-5),
}


class Branch(nn.Module):
    def __init__(self, size: Size, grid: tuple[int, int], convolutions: bool) -> None:
        super().__init__()
        self.shape = Shape(size.width, size.heads, grid)
        self._pixels = (size.patch * grid[0], size.patch * grid[1])
        self.embed = PatchEmbed(self._pixels, size.patch, embed_dim=size.width, multi_conv=convolutions).proj
        self.token = nn.Parameter(0.02 * torch.randn(1, 1, size.width))
        self.positions = nn.Parameter(0.02 * torch.randn(1, 1 + grid[0] * grid[1], size.width))
        options = {"qkv_bias": True, "init_values": size.layer_scale, "norm_layer": Norm}
        self.stages = nn.ModuleList(
            nn.Sequential(
                *(Block(size.width, size.heads, size.expansion, **options) for _ in range(size.depth))
            )
            for _ in range(STAGES)
        )
        self.norm = Norm(size.width)

    def forward(self, image: Tensor) -> Tensor:
        """The tokens that enter the first stage."""
        if tuple(image.shape[2:]) != self._pixels:
            image = nn.functional.interpolate(image, self._pixels, mode="bicubic")
        patches = self.embed(image).flatten(2).transpose(1, 2)
        return torch.cat([self.token.expand(patches.shape[0], -1, -1), patches], dim=1) + self.positions


class DualVit(Stages):
    """Its stages are the large branch's patches after its second and third part, and both class tokens."""

    gains: Tensor
    offsets: Tensor

    def __init__(self, size: str, convolutions: bool, fusion: str, aspect: float, side: int) -> None:
        super().__init__()
        large = SIZES[size]
        self.transform = transform_for(aspect, side, _SMALL_PATCH, _LEVELS)
        for name, values in zip(
            ("gains", "offsets"), colour_correction(self.transform, _LEVELS), strict=True
        ):
            self.register_buffer(name, values[:, None, None])

        def grid(patch: float) -> tuple[int, int]:
            return round(self.transform.height / patch), round(self.transform.width / patch)

        self.small = Branch(
            Size(large.width // 2, large.heads, 1, _SMALL_PATCH), grid(_SMALL_PATCH), convolutions
        )
        # A pretrained ViT brings its own, linear embedding.
        self.large = Branch(large, grid(large.patch / _LARGE_SCALE), convolutions and size != "dino")
        self.fusions = nn.ModuleList(
            FUSIONS[fusion]([self.small.shape, self.large.shape]) for _ in range(STAGES)
        )
        self.apply(init_weights_vit_timm).eval()

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        image = image * self.gains + self.offsets
        branches = (self.small, self.large)
        tokens: Tokens = [branch(image) for branch in branches]
        maps = []
        for stage, fuse in enumerate(self.fusions):
            tokens = fuse([branch.stages[stage](own) for branch, own in zip(branches, tokens, strict=True)])
            maps.append(as_map(self.large.norm(tokens[1]), self.large.shape.grid))
        classes = [branch.norm(own[:, 0]) for branch, own in zip(branches, tokens, strict=True)]
        return maps[-2], maps[-1], torch.cat(classes, dim=1)[..., None, None]


class VitClassifier(nn.Module):
    """The mean of a linear head on each class token."""

    def __init__(self, network: DualVit, room_count: int, centred: bool = False) -> None:
        """New class tokens are nearly the same for every picture. Unless `centred`, they then stay so."""
        super().__init__()
        self.network = network
        self._widths = [network.small.shape.width, network.large.shape.width]
        self.centre = nn.BatchNorm1d(sum(self._widths), affine=False) if centred else nn.Identity()
        self.heads = nn.ModuleList(nn.Linear(width, room_count) for width in self._widths)
        # Heads of zeros send no random gradients into pretrained layers.
        for weight in self.heads.parameters():
            nn.init.zeros_(weight)

    def forward(self, image: Tensor) -> Tensor:
        classes = self.centre(self.network(image)[-1].flatten(1)).split(self._widths, dim=1)
        return torch.stack([head(own) for head, own in zip(self.heads, classes, strict=True)]).mean(dim=0)
