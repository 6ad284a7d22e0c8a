"""An encoder that also looks for patterns wherever they lie."""

import torch
from torch import Tensor, nn

from cmcs.networks.architecture import Architecture
from cmcs.networks.layers import Stack, activated, linear, xavier

PATTERNS = 64


class PooledEncoder(nn.Module):
    """The recipe's trunk, beside the strongest response to each of some learned patterns.

    The trunk alone must learn a fine outline anew at each place, which takes several times as long.
    """

    def __init__(self, networks: Architecture, outputs: int) -> None:
        super().__init__()
        self.trunk = networks.trunk()
        convolutions = (
            nn.Conv2d(networks.image_shape[2], 32, 8, stride=4, padding=2),
            nn.Conv2d(32, 32, 4, stride=2, padding=1),
            nn.Conv2d(32, PATTERNS, 3, padding=1),
        )
        self.patterns = Stack(*activated(*map(xavier, convolutions)), nn.AdaptiveMaxPool2d(1))
        self.patterns.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.patterns.bf16 = networks.bf16
        hidden = linear(networks.width + PATTERNS, networks.width)
        self.head = nn.Sequential(*activated(hidden), linear(networks.width, outputs))

    def forward(self, images: Tensor) -> Tensor:
        return self.head(torch.cat([self.trunk(images), self.patterns(images).flatten(1)], dim=1))
