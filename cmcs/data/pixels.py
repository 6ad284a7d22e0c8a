"""From pixels as users store them to the store's: uint8 from 0 to 255, square, channels last."""

import hashlib
from collections.abc import Iterable

import numpy as np

from cmcs.errors import CmcsError
from cmcs.settings import Settings

# Pixels that pass 1 but never this are standardised or on a scale of their own, not 0 to 255.
TOO_DARK = 16


class Survey(Settings):
    """What one pass over a user's images found."""

    sha256: str
    channels: int
    white: int  # the value that becomes 255
    binary: bool
    sizes: list[tuple[int, int]]

    def summary(self, side: int) -> str:
        scale = "0 to 1, multiplied by 255" if self.white == 1 else "0 to 255"
        if self.sizes == [(side, side)]:
            return f"pixels: {scale}"
        height, width = self.sizes[0]
        origin = f"{height}×{width}" if len(self.sizes) == 1 else f"{len(self.sizes)} sizes"
        verb = "resized" if all(h == w for h, w in self.sizes) else "stretched"
        return f"pixels: {scale}; {verb} from {origin}"


def channels_last(block: np.ndarray) -> np.ndarray:
    """Any usual layout of a batch of images as (n, height, width, 1 or 3)."""
    if block.ndim == 3:
        return block[..., None]
    first, last = (block.shape[1], block.shape[3]) if block.ndim == 4 else (0, 0)
    if (first in (1, 3, 4)) == (last in (1, 3, 4)):
        raise CmcsError(
            f"each image has shape {block.shape[1:]}, so it is not clear which axis is colour. "
            "Save (height, width), (height, width, 3) or (3, height, width)."
        )
    block = block if last in (1, 3, 4) else np.moveaxis(block, 1, 3)
    if block.shape[3] == 4:
        alpha = block[..., 3]
        if not (np.all(alpha == 255) or np.all(alpha == 1)):
            raise CmcsError("the images have transparent parts. Put them on a background first.")
    return block[..., :3]


def survey(blocks: Iterable[np.ndarray]) -> Survey:
    """Hash channels-last `blocks`, and decide their scale from all of them."""
    content, sizes, channels = hashlib.sha256(), set(), 1
    brightest, binary = 0.0, True
    for block in blocks:
        if block.dtype.kind not in "buif":
            raise CmcsError(f"the pixels must be numbers, not {block.dtype}.")
        low, high = float(block.min()), float(block.max())
        if not 0 <= low <= high <= 255:
            found = "NaN" if np.isnan(low) else f"values from {low:g} to {high:g}"
            raise CmcsError(f"the images hold {found}. Rescale them to 0 to 1, or 0 to 255.")
        brightest = max(brightest, high)
        binary = binary and high in (0, 1, 255) and bool(np.all((block == 0) | (block == high)))
        channels = max(channels, block.shape[3])
        sizes.add((block.shape[1], block.shape[2]))
        content.update(np.ascontiguousarray(block).data)
    if 1 < brightest <= TOO_DARK:
        raise CmcsError(
            f"the brightest pixel is {brightest:.9g}, so their scale is not clear. "
            "Clip or rescale them to 0 to 1, or 0 to 255."
        )
    return Survey(
        sha256=content.hexdigest(),
        channels=channels,
        white=1 if brightest <= 1 else 255,
        binary=binary,
        sizes=sorted(sizes),
    )


def to_bytes(block: np.ndarray, found: Survey) -> np.ndarray:
    """Scale a channels-last block to 0-255, with as many channels as the whole set has."""
    if block.dtype.kind == "f":
        block = np.rint(block.astype(np.float32) * (255 // found.white)).astype(np.uint8)
    else:
        block = block.astype(np.uint8) * np.uint8(255 // found.white)
    return np.broadcast_to(block, (*block.shape[:3], found.channels))


def resize(block: np.ndarray, side: int) -> np.ndarray:
    """Shrink by averaging over each new pixel's area, or enlarge bilinearly."""
    count, height, width, channels = block.shape
    if (height, width) == (side, side):
        return block
    from PIL import Image

    method = Image.Resampling.BOX if min(height, width) >= side else Image.Resampling.BILINEAR
    resized = np.empty((count, side, side, channels), np.uint8)
    for row, pixels in enumerate(block):
        image = Image.fromarray(pixels[..., 0] if channels == 1 else pixels)
        resized[row] = np.asarray(image.resize((side, side), method)).reshape(side, side, channels)
    return resized
