"""Gates that learn to be fully open or shut: hard-concrete, after Louizos et al. (2018)."""

import math

import torch
from torch import Tensor, nn

TEMPERATURE = 0.5
OVERHANG = 0.1  # a sample is stretched this far beyond 0 and 1, and then cut
# A gate may shut before its factor has been of any use. From here it can open again.
LOWEST_LOGIT = -1.5


class Gates(nn.Module):
    def __init__(self, logits: Tensor) -> None:
        super().__init__()
        self.logits = nn.Parameter(logits)

    def sample(self, count: int) -> Tensor:
        """Values in [0, 1] for `count` examples: (count, ...)."""
        with torch.no_grad():
            self.logits.clamp_(min=LOWEST_LOGIT)
        noise = torch.rand_like(self.logits.expand(count, *self.logits.shape)).logit(1e-6)
        soft = ((self.logits + noise) / TEMPERATURE).sigmoid()
        return ((1 + 2 * OVERHANG) * soft - OVERHANG).clamp(0, 1)

    def chance_open(self) -> Tensor:
        """The probability that a sample is above 0."""
        return (self.logits + TEMPERATURE * math.log((1 + OVERHANG) / OVERHANG)).sigmoid()

    def decided(self) -> Tensor:
        return (self.logits > 0).to(self.logits.dtype)
