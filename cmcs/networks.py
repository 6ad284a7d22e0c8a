"""The encoder and decoder that every method shares, in the paper's size and a small one."""

from dataclasses import dataclass
from typing import Literal, TypeVar

import torch
from torch import nn

from cmcs.errors import CmcsError
from cmcs.layers import Doubling, FeatureMap, Stack, Unpatch

Layer = TypeVar("Layer", bound=nn.Module)


def linear(inputs: int, outputs: int) -> nn.Linear:
    return _xavier(nn.Linear(inputs, outputs))


@dataclass(frozen=True)
class Architecture:
    """Builds the networks of one run.

    Only the layer next to the code stays float32 under `bf16`: eight bits cannot tell the grid's
    thousand angles apart.
    """

    name: Literal["paper", "small"]
    image_shape: tuple[int, int, int]
    sparse_images: bool = False
    bf16: bool = False

    def __post_init__(self) -> None:
        height, width, _ = self.image_shape
        if self.name == "paper" and (height, width) != (64, 64):
            raise CmcsError(
                f"the paper's network takes 64×64 images, not {height}×{width}. "
                "Set the data's size to 64, or the recipe's network to small."
            )

    @property
    def width(self) -> int:
        """The number of features that the trunk returns."""
        return 128 if self.name == "paper" and self.image_shape[2] == 1 else 256

    @property
    def _reach(self) -> int:
        """How many neighbours of a 4×4 patch the small network's outer layers see, on each side.

        Grey shapes are told apart by outlines that cross patches. In colour it would double a step.
        """
        return int(self.image_shape[2] == 1)

    def trunk(self, width: int | None = None) -> Stack:
        """Images (B, C, H, W) → features (B, width), with no activation at the end."""
        side, _, channels = self.image_shape
        if self.name == "paper":
            sizes = [(channels, 32), (32, 32), (32, 64), (64, 64)]
            convolutions = [nn.Conv2d(inputs, outputs, 4, stride=2) for inputs, outputs in sizes]
            return self._stack(
                *_activated(*convolutions), nn.Flatten(), nn.Linear(256, width or self.width)
            )
        return self._stack(
            *_activated(
                nn.Conv2d(channels, 32, 4 + 8 * self._reach, stride=4, padding=4 * self._reach),
                nn.Conv2d(32, 32, 4, stride=2, padding=1),
                nn.Conv2d(32, 32, 4, stride=2, padding=1),
            ),
            nn.Flatten(),
            *_activated(nn.Linear(32 * (side // 16) ** 2, 256), nn.Linear(256, 256)),
            nn.Linear(256, width or self.width),
        )

    def encoder(self, outputs: int) -> nn.Module:
        """Images (B, C, H, W) → (B, outputs)."""
        return nn.Sequential(self.trunk(), linear(self.width, outputs))

    def decoder(self, inputs: int, width: int | None = None) -> nn.Module:
        """Codes (B, inputs) → logits (B, C, H, W)."""
        width = width or self.width
        layers = self._paper_decoder(width) if self.name == "paper" else self._small_decoder(width)
        return nn.Sequential(*_activated(linear(inputs, width)), layers)

    def _paper_decoder(self, width: int) -> Stack:
        return self._stack(
            *_activated(nn.Linear(width, 1024)),
            FeatureMap(64, 4),
            *_activated(Doubling(64, 64), Doubling(64, 32), Doubling(32, 32)),
            Doubling(32, self.image_shape[2]),
        )

    def _small_decoder(self, width: int) -> Stack:
        side, _, channels = self.image_shape
        pixels = nn.Conv2d(32, 16 * channels, 1 + 2 * self._reach, padding=self._reach)
        layers = self._stack(
            *_activated(nn.Linear(width, 256), nn.Linear(256, 32 * (side // 16) ** 2)),
            FeatureMap(32, side // 16),
            *_activated(Doubling(32, 32), Doubling(32, 32)),
            pixels,
            Unpatch(4),
        )
        if self.sparse_images and pixels.bias is not None:
            # Start from a dark canvas, or a short run is spent on learning the background.
            nn.init.constant_(pixels.bias, -3.0)
        return layers

    def _stack(self, *layers: nn.Module) -> Stack:
        stack = Stack(*map(_xavier, layers))
        stack.bf16 = self.bf16
        return stack.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def _activated(*layers: nn.Module) -> list[nn.Module]:
    return [module for layer in layers for module in (layer, nn.ReLU(inplace=True))]


def _xavier(layer: Layer) -> Layer:
    if isinstance(layer, nn.Linear | nn.Conv2d | nn.ConvTranspose2d) and layer.bias is not None:
        nn.init.xavier_uniform_(layer.weight)
        nn.init.zeros_(layer.bias)
    return layer
