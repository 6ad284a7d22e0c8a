"""The layers that the networks need beyond torch's own."""

from typing import Any, TypeVar, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cmcs.networks.sprites import SpriteConv, convolve_sprites

Layer = TypeVar("Layer", bound=nn.Module)

VECTOR_LANES = 8


def linear(inputs: int, outputs: int) -> nn.Linear:
    return xavier(nn.Linear(inputs, outputs))


def activated(*layers: nn.Module) -> list[nn.Module]:
    return [module for layer in layers for module in (layer, nn.ReLU(inplace=True))]


def xavier(layer: Layer) -> Layer:
    if isinstance(layer, nn.Linear | nn.Conv2d | nn.ConvTranspose2d) and layer.bias is not None:
        nn.init.xavier_uniform_(layer.weight)
        nn.init.zeros_(layer.bias)
    return layer


class Stack(nn.Sequential):
    """Layers that may train in bfloat16. They return float32 either way."""

    bf16 = False

    def forward(self, inputs: Tensor) -> Tensor:
        if self.training and self.bf16:
            # A CUDA graph cannot replay autocast's cache of weights.
            with torch.autocast(inputs.device.type, torch.bfloat16, cache_enabled=False):
                return super().forward(inputs).float()
        layers = list(self)
        if self.training and isinstance(layers[0], SpriteConv):
            features = convolve_sprites(inputs, layers[0], cast(nn.Conv2d, layers[2]))
            if features is not None:
                inputs, layers = features, layers[4:]
        for layer in layers:
            inputs = layer(inputs)
        return inputs


class Contiguous(nn.Module):
    """Images come channels-last, which is not the layout that most networks are written for."""

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs.clone(memory_format=torch.contiguous_format)


class Doubling(nn.ConvTranspose2d):
    """A 4×4, stride-2, padding-1 transposed convolution that avoids two slow CPU kernels."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 4, stride=2, padding=1)

    def forward(self, inputs: Tensor, output_size: list[int] | None = None) -> Tensor:
        if inputs.device.type != "cpu" or torch.is_autocast_enabled("cpu"):
            return super().forward(inputs)
        return _DoublingOnCpu.apply(inputs, self.weight, self.bias)


class _DoublingOnCpu(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        context.save_for_backward(inputs, weight)
        channels = len(bias)
        if channels >= VECTOR_LANES:
            return F.conv_transpose2d(inputs, weight, bias, stride=2, padding=1)
        # Few outputs leave most lanes empty, so a 2×2 convolution makes four pixels at once.
        # Tap 2t + p of the flipped kernel reads input offset t for the outputs of parity 1 − p.
        taps = weight.flip(2, 3).reshape(-1, channels, 2, 2, 2, 2).flip(3, 5)
        kernel = taps.permute(3, 5, 1, 0, 2, 4).reshape(4 * channels, -1, 2, 2)
        pixels = _unpatch(F.conv2d(inputs, kernel, bias.repeat(4), padding=1), 2)
        return pixels[:, :, 1:-1, 1:-1].clone(memory_format=torch.channels_last)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        inputs, weight = context.saved_tensors
        # The layer's transpose is a plain convolution, and torch's own sum for the bias is slow.
        geometry = ([2, 2], [1, 1], [1, 1], False, [0, 0], 1)  # stride, padding, and the defaults
        _, weight_gradient, _ = torch.ops.aten.convolution_backward(
            inputs, gradient, weight, None, *geometry, [False, True, False]
        )
        return (
            F.conv2d(gradient, weight, stride=2, padding=1),
            weight_gradient,
            gradient.sum((0, 2, 3)),
        )


class Pointwise(nn.Conv2d):
    """A 1×1 convolution, which is faster as a matrix product."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 1)

    def forward(self, inputs: Tensor) -> Tensor:
        return F.linear(inputs.movedim(-3, -1), self.weight.flatten(1), self.bias).movedim(-1, -3)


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


def _unpatch(blocks: Tensor, side: int) -> Tensor:
    """(B, side² C, H, W) → (B, C, side H, side W); a pixel shuffle that suits channels-last."""
    batch, _, height, width = blocks.shape
    runs = blocks.movedim(1, 3).reshape(batch * height, width, side, -1)
    swapped = _SwapOnCpu.apply(runs) if runs.device.type == "cpu" else runs.transpose(1, 2)
    return swapped.reshape(batch, height * side, width * side, -1).movedim(3, 1)


class _SwapOnCpu(torch.autograd.Function):
    """(N, A, B, run) → (N, B, A, run). A plain copy is slow when its runs are short."""

    @staticmethod
    def forward(context: Any, runs: Tensor) -> Tensor:
        _, rows, columns, _ = runs.shape
        order = torch.arange(rows * columns, device="cpu").view(rows, columns).T.flatten()
        return runs.flatten(1, 2).index_select(1, order).unflatten(1, (columns, rows)).detach()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return _SwapOnCpu.apply(gradient)
