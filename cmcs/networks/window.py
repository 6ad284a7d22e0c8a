"""Networks for one bright object on a dark ground, in which translation holds by construction.

The encoder reads a window round the object, and the decoder draws a window and puts it in place.
Two dimensions of the code say where. Neither network's layers ever see them.
"""

import math
from typing import Annotated, NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn

from cmcs.errors import CmcsError
from cmcs.networks import Architecture, linear
from cmcs.networks.layers import Stack

WindowShare = Annotated[float, Field(gt=0, le=1)]

WIDTH = 256
GROUND = -12.0  # the logit of every pixel outside the window
# Adam moves a weight by about its rate a step. Pixels, logits and the slope have further to go.
GAIN = 4.0


class Axis(NamedTuple):
    """A dimension of the code. It grows rightwards or downwards, unless its `sign` is −1."""

    dimension: int
    sign: int = 1


class Window(nn.Module):
    """A square of `share` of the image's side, placed by the code's two `axes`, x and y.

    A centre is (x, y) in pixels from the middle of the image. The code holds it times `slope`.
    """

    first_slope: Tensor

    def __init__(
        self, networks: Architecture, share: float, axes: list[Axis], code_size: int
    ) -> None:
        super().__init__()
        if code_size < 3:
            raise CmcsError(
                "the window networks need a dimension besides the two of position. "
                "Set the data's latent_dim to 3 or more, and for cmcs_plus set spare to free."
            )
        self.image_side, _, self.channels = networks.image_shape
        self.side = math.ceil(share * self.image_side)
        self.size = self.channels * self.side**2
        self.dimensions = [axis.dimension for axis in axes]
        self.bf16 = networks.bf16
        one_turn = torch.tensor([axis.sign * 2 * math.pi / self.image_side for axis in axes])
        self.register_buffer("first_slope", one_turn, persistent=False)
        self.stretch = nn.Parameter(torch.zeros(2))

    @property
    def slope(self) -> Tensor:
        return (1 + GAIN * self.stretch) * self.first_slope

    def centroids(self, images: Tensor) -> Tensor:
        """Images (B, C, H, W) → their centres of brightness (B, 2). A black one has the middle."""
        profiles = torch.stack([images.sum((1, 2)), images.sum((1, 3))], dim=1)
        moments = profiles @ _centred(self.image_side, images)
        return moments / profiles.sum(2).clamp(min=1e-6)

    def read(self, images: Tensor, centres: Tensor) -> Tensor:
        columns, rows = self._weights(centres)
        return (rows @ images @ columns.mT).flatten(1)

    def draw(self, logits: Tensor, centres: Tensor) -> Tensor:
        columns, rows = self._weights(centres)
        window = logits.unflatten(1, (self.channels, self.side, self.side))
        return rows.mT @ (window - GROUND) @ columns + GROUND

    def _weights(self, centres: Tensor) -> tuple[Tensor, ...]:
        """Linear interpolation along x and along y, each (B, 1, window side, image side)."""
        spacing = _centred(self.side, centres)[:, None] - _centred(self.image_side, centres)
        return (1 - (centres[:, :, None, None, None] + spacing).abs()).relu().unbind(1)


class WindowEncoder(nn.Module):
    """Images (B, C, H, W) → (B, outputs). A position is the centroid plus a learned correction."""

    def __init__(self, window: Window, outputs: int) -> None:
        super().__init__()
        self.window = window
        hidden = Stack(linear(window.size, WIDTH), nn.ReLU(), linear(WIDTH, WIDTH), nn.ReLU())
        hidden.bf16 = window.bf16
        self.layers = nn.Sequential(hidden, linear(WIDTH, outputs))

    def forward(self, images: Tensor) -> Tensor:
        window = self.window
        centroids = window.centroids(images)
        outputs = list(self.layers(window.read(images, centroids)).unbind(1))
        for axis, dimension in enumerate(window.dimensions):
            centre = centroids[:, axis] + GAIN * outputs[dimension]
            outputs[dimension] = centre * window.slope[axis]
        return torch.stack(outputs, dim=1)


class WindowDecoder(nn.Module):
    """Codes (B, n) → logits (B, C, H, W). `embedding` turns the other dimensions into `inputs`."""

    def __init__(self, window: Window, embedding: nn.Module, inputs: int) -> None:
        super().__init__()
        self.window = window
        hidden = Stack(linear(WIDTH, WIDTH), nn.ReLU(), linear(WIDTH, window.size))
        hidden.bf16 = window.bf16
        self.layers = nn.Sequential(embedding, linear(inputs, WIDTH), nn.ReLU(), hidden)

    def forward(self, codes: Tensor) -> Tensor:
        window, columns = self.window, codes.unbind(1)
        position = torch.stack([columns[dimension] for dimension in window.dimensions], dim=1)
        others = [each for index, each in enumerate(columns) if index not in window.dimensions]
        logits = GAIN * self.layers(torch.stack(others, dim=1))
        return window.draw(logits, position / window.slope)


def _centred(count: int, like: Tensor) -> Tensor:
    """The coordinates of `count` pixels, from their middle."""
    return torch.arange(count, dtype=like.dtype, device=like.device) - (count - 1) / 2
