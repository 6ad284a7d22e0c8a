"""A network without convolutions. `image_shape` is (H, W, C)."""

import math

from torch import nn


def trunk(image_shape, features):
    """Images (B, C, H, W) → (B, features)."""
    pixels = math.prod(image_shape)
    return nn.Sequential(nn.Flatten(), nn.Linear(pixels, 256), nn.ReLU(), nn.Linear(256, features))


def decoder(image_shape, features):
    """(B, features) → logits (B, C, H, W)."""
    height, width, channels = image_shape
    return nn.Sequential(
        nn.Linear(features, channels * height * width), nn.Unflatten(1, (channels, height, width))
    )
