"""An encoder's first two convolutions on the CPU, for grey images that are mostly black.

Where a window sees only black, its output is that of an image that is black all over. So one such
image joins the batch, and the others are computed only near their sprites. Features are kept as
rows (N, C), with an index (B, H, W) that names each position's row.
"""

from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional as F

# With a larger share of the second layer's windows to compute, the dense kernels are faster.
LARGEST_SHARE = 0.5


class SpriteConv(nn.Conv2d):
    """Marks a `Stack` that opens with convolution, ReLU, convolution, ReLU.

    Kernels are square, and the first one's size and padding are multiples of its stride.
    """


def convolve_sprites(images: Tensor, first: nn.Conv2d, second: nn.Conv2d) -> Tensor | None:
    """relu(second(relu(first(images)))), or None where the plain layers should run."""
    run = first.stride[0]
    is_grey = images.ndim == 4 and images.shape[1] == 1 and images.shape[3] % run == 0
    if images.device.type != "cpu" or images.requires_grad or not is_grey:
        return None
    lit_first = _reached(images[:, 0].abs(), first)
    lit_second = _reached(lit_first, second)
    if lit_second.mean() > LARGEST_SHARE:
        return None

    # The black image comes first. Pixels are fetched in runs, which is faster than one by one.
    margin = [int(first.padding[0])] * 4
    runs = F.pad(images[:, 0], [*margin, 1, 0]).unflatten(2, (-1, run))
    positions, index = _to_compute(lit_first)
    size = first.kernel_size[0]
    windows = _windows(positions, runs.shape[1:3], (size, size // run), (run, 1))
    rows = _convolve(runs.flatten(0, 2), windows, first)

    # A row of zeros comes first, for the padding to name.
    rows, padded = F.pad(rows, [0, 0, 1, 0]), F.pad(index + 1, [int(second.padding[0])] * 4)
    positions, index = _to_compute(lit_second)
    windows = _windows(positions, padded.shape[1:], second.kernel_size, second.stride)
    rows = _convolve(rows, padded.take(windows), second)
    return rows.index_select(0, index[1:].flatten()).unflatten(0, index[1:].shape).movedim(3, 1)


def _reached(lit: Tensor, layer: nn.Conv2d) -> Tensor:
    """Maps (B, H, W) that are 0 where black → 1 for each window that sees light, else 0."""
    geometry = (layer.kernel_size[0], layer.stride[0], layer.padding[0], lit.dtype)
    down, across = (_bands(side, *geometry) for side in lit.shape[1:])
    return (down.T @ (lit @ across)).ne_(0)


@cache
def _bands(side: int, size: int, stride: int, padding: int, dtype: torch.dtype) -> Tensor:
    """(pixels, windows) along one axis: 1 where the window holds the pixel."""
    pixels = F.pad(torch.eye(side, dtype=dtype, device="cpu"), [padding, padding])
    return pixels.unfold(1, size, stride).sum(2)


def _to_compute(lit: Tensor) -> tuple[Tensor, Tensor]:
    """The positions (N, 3) of the black image and the lit windows, and the index into them."""
    wanted = F.pad(lit.bool(), [0, 0, 0, 0, 1, 0], value=True)
    numbers = wanted.flatten().cumsum(0).view_as(wanted) - 1
    return wanted.nonzero(), torch.where(wanted, numbers, numbers[0])


def _windows(
    positions: Tensor, grid: tuple[int, ...], size: tuple[int, ...], stride: tuple[int, ...]
) -> Tensor:
    """The cells of the window at each position (N, 3), numbered through all grids: (N, cells)."""
    height, width = grid
    image, row, column = positions.unbind(1)
    corners = (image * height + row * stride[0]) * width + column * stride[1]
    cells = torch.arange(size[0] * width, device="cpu").view(-1, width)[:, : size[1]]
    return corners[:, None] + cells.flatten()


def _convolve(rows: Tensor, windows: Tensor, layer: nn.Conv2d) -> Tensor:
    inputs = rows.index_select(0, windows.flatten()).view(len(windows), -1)
    return F.linear(inputs, layer.weight.movedim(1, 3).flatten(1), layer.bias).relu_()
