"""What a method is given to build its encoder and decoder from."""

from dataclasses import dataclass

import torch
from torch import nn

from cmcs.networks import paper, small
from cmcs.networks.layers import Stack, activated, linear, xavier

# Each module has `width`, `trunk` and `decoder`. A recipe's `network` names one.
NETWORKS = {"paper": paper, "small": small}


@dataclass(frozen=True)
class Architecture:
    """Builds the networks of one run.

    Only the layer next to the code stays float32 under `bf16`: eight bits cannot tell the grid's
    thousand angles apart.
    """

    name: str
    image_shape: tuple[int, int, int]
    sparse_images: bool = False
    bf16: bool = False

    def __post_init__(self) -> None:
        NETWORKS[self.name].width(self.image_shape)  # refuses a shape that it cannot take

    @property
    def width(self) -> int:
        """The number of features that the trunk returns."""
        return NETWORKS[self.name].width(self.image_shape)

    def trunk(self, width: int | None = None) -> Stack:
        """Images (B, C, H, W) → features (B, width), with no activation at the end."""
        return self._stack(NETWORKS[self.name].trunk(self.image_shape, width or self.width))

    def encoder(self, outputs: int) -> nn.Module:
        """Images (B, C, H, W) → (B, outputs)."""
        return nn.Sequential(self.trunk(), linear(self.width, outputs))

    def decoder(self, inputs: int, width: int | None = None) -> nn.Module:
        """Codes (B, inputs) → logits (B, C, H, W)."""
        width, network = width or self.width, NETWORKS[self.name]
        layers = self._stack(network.decoder(self.image_shape, width))
        if self.sparse_images and network.DARK_START:
            *_, pixels = (layer for layer in layers if hasattr(layer, "bias"))
            nn.init.constant_(pixels.get_parameter("bias"), network.DARK_START)
        return nn.Sequential(*activated(linear(inputs, width)), layers)

    def _stack(self, layers: list[nn.Module]) -> Stack:
        stack = Stack(*map(xavier, layers))
        stack.bf16 = self.bf16
        return stack.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
