"""The encoder and decoder that every method shares, in the paper's size and a small one."""

from dataclasses import dataclass
from typing import Literal, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cmcs.errors import CmcsError

Layer = TypeVar("Layer", bound=nn.Module)


def linear(inputs: int, outputs: int) -> nn.Linear:
    return _xavier(nn.Linear(inputs, outputs))


class Stack(nn.Sequential):
    """Layers that may train in bfloat16. They return float32 either way."""

    bf16 = False

    def forward(self, inputs: Tensor) -> Tensor:
        if not (self.bf16 and self.training):
            return super().forward(inputs)
        # A CUDA graph cannot replay autocast's cache of weights.
        with torch.autocast(inputs.device.type, torch.bfloat16, cache_enabled=False):
            return super().forward(inputs).float()


class SubpixelConvTranspose(nn.ConvTranspose2d):
    """A 4×4, stride-2, padding-1 transposed convolution, computed as a 2×2 convolution.

    The weights and the result are the plain layer's. With one or three output channels the plain
    kernel leaves most of a CPU's vector lanes empty.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 4, stride=2, padding=1)

    def forward(self, inputs: Tensor, output_size: list[int] | None = None) -> Tensor:
        if inputs.device.type != "cpu":
            return super().forward(inputs)
        assert self.bias is not None
        channels = self.out_channels
        # Tap 2t + p of the flipped kernel reads input offset t for the outputs of parity 1 − p.
        taps = self.weight.flip(2, 3).reshape(-1, channels, 2, 2, 2, 2).flip(3, 5)
        kernel = taps.permute(3, 5, 1, 0, 2, 4).reshape(4 * channels, -1, 2, 2)
        blocks = F.conv2d(inputs, kernel, self.bias.repeat(4), padding=1)
        return _unpatch(blocks, 2)[:, :, 1:-1, 1:-1]


class Unpatch(nn.Module):
    """Lay each position's channels out as a square patch of pixels."""

    def __init__(self, side: int) -> None:
        super().__init__()
        self.side = side

    def forward(self, blocks: Tensor) -> Tensor:
        return _unpatch(blocks, self.side)


class FeatureMap(nn.Module):
    """Reshape vectors to feature maps, channels-last, as convolutions run fastest that way."""

    def __init__(self, channels: int, side: int) -> None:
        super().__init__()
        self.shape = (channels, side, side)

    def forward(self, vectors: Tensor) -> Tensor:
        return vectors.unflatten(1, self.shape).contiguous(memory_format=torch.channels_last)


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
            *_activated(_doubling(64, 64), _doubling(64, 32), _doubling(32, 32)),
            SubpixelConvTranspose(32, self.image_shape[2]),
        )

    def _small_decoder(self, width: int) -> Stack:
        side, _, channels = self.image_shape
        pixels = nn.Conv2d(32, 16 * channels, 1 + 2 * self._reach, padding=self._reach)
        layers = self._stack(
            *_activated(nn.Linear(width, 256), nn.Linear(256, 32 * (side // 16) ** 2)),
            FeatureMap(32, side // 16),
            *_activated(_doubling(32, 32), _doubling(32, 32)),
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


def _doubling(inputs: int, outputs: int) -> nn.Module:
    return nn.ConvTranspose2d(inputs, outputs, 4, stride=2, padding=1)


def _activated(*layers: nn.Module) -> list[nn.Module]:
    return [module for layer in layers for module in (layer, nn.ReLU(inplace=True))]


def _xavier(layer: Layer) -> Layer:
    if isinstance(layer, nn.Linear | nn.Conv2d | nn.ConvTranspose2d) and layer.bias is not None:
        nn.init.xavier_uniform_(layer.weight)
        nn.init.zeros_(layer.bias)
    return layer


def _unpatch(blocks: Tensor, side: int) -> Tensor:
    """(B, side² C, H, W) → (B, C, side H, side W); a pixel shuffle that suits channels-last."""
    batch, _, height, width = blocks.shape
    patches = blocks.permute(0, 2, 3, 1).unflatten(3, (side, -1)).transpose(2, 3)
    return patches.reshape(batch, height * side, width * side, -1).permute(0, 3, 1, 2)
