"""A network for the CPU, which reads and draws patches of 4×4 pixels."""

from torch import nn

from cmcs.networks.layers import Doubling, FeatureMap, Pointwise, Unpatch, activated
from cmcs.networks.sprites import SpriteConv

# The first logit of a sprite's pixels. From 0, a short run is spent on learning the background.
DARK_START = -3.0


def width(image_shape: tuple[int, int, int]) -> int:
    return 256


def trunk(image_shape: tuple[int, int, int], features: int) -> list[nn.Module]:
    side, _, channels = image_shape
    reach = _reach(channels)
    return [
        *activated(
            SpriteConv(channels, 32, 4 + 8 * reach, stride=4, padding=4 * reach),
            nn.Conv2d(32, 32, 4, stride=2, padding=1),
            nn.Conv2d(32, 32, 4, stride=2, padding=1),
        ),
        nn.Flatten(),
        *activated(nn.Linear(32 * (side // 16) ** 2, 256), nn.Linear(256, 256)),
        nn.Linear(256, features),
    ]


def decoder(image_shape: tuple[int, int, int], features: int) -> list[nn.Module]:
    side, _, channels = image_shape
    if reach := _reach(channels):
        pixels = nn.Conv2d(32, 16 * channels, 1 + 2 * reach, padding=reach)
    else:
        pixels = Pointwise(32, 16 * channels)
    return [
        *activated(nn.Linear(features, 256), nn.Linear(256, 32 * (side // 16) ** 2)),
        FeatureMap(32, side // 16),
        *activated(Doubling(32, 32), Doubling(32, 32)),
        pixels,
        Unpatch(4),
    ]


def _reach(channels: int) -> int:
    """How many neighbours of a patch the outer layers see, on each side.

    Grey shapes are told apart by outlines that cross patches. In colour it would double a step.
    """
    return 1 if channels == 1 else 0
