"""The network of the CMCS authors' other work, for 64×64 images."""

from torch import nn

from cmcs.errors import CmcsError
from cmcs.networks.layers import Doubling, FeatureMap, activated
from cmcs.networks.sprites import SpriteConv

DARK_START = None


def width(image_shape: tuple[int, int, int]) -> int:
    rows, columns, channels = image_shape
    if (rows, columns) != (64, 64):
        raise CmcsError(
            f"the paper's network takes 64×64 images, not {rows}×{columns}. "
            "Set the data's size to 64, or the recipe's network to small."
        )
    return 128 if channels == 1 else 256


def trunk(image_shape: tuple[int, int, int], features: int) -> list[nn.Module]:
    convolutions = [
        SpriteConv(image_shape[2], 32, 4, stride=2),
        nn.Conv2d(32, 32, 4, stride=2),
        nn.Conv2d(32, 64, 4, stride=2),
        nn.Conv2d(64, 64, 4, stride=2),
    ]
    return [*activated(*convolutions), nn.Flatten(), nn.Linear(256, features)]


def decoder(image_shape: tuple[int, int, int], features: int) -> list[nn.Module]:
    return [
        *activated(nn.Linear(features, 1024)),
        FeatureMap(64, 4),
        *activated(Doubling(64, 64), Doubling(64, 32), Doubling(32, 32)),
        Doubling(32, image_shape[2]),
    ]
