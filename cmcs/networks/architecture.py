"""What a method is given to build its encoder and decoder from."""

from dataclasses import dataclass
from types import ModuleType

import torch
from torch import nn

from cmcs.errors import CmcsError
from cmcs.networks import paper, small
from cmcs.networks.layers import Contiguous, Stack, activated, linear, xavier
from cmcs.plugins import Source, load

# Each module has `width`, `trunk` and `decoder`. A recipe's `network` names one.
NETWORKS = {"paper": paper, "small": small}
USUAL_WIDTH = 256


def own_network(source: Source) -> ModuleType:
    """A user's file is a module like ours, of which only `trunk` is required."""
    module = load(source)
    if not callable(getattr(module, "trunk", None)):
        raise CmcsError("its file must define trunk(image_shape, features).")
    vars(module).setdefault("width", lambda image_shape: USUAL_WIDTH)
    vars(module).setdefault("DARK_START", None)
    if not callable(module.width):
        raise CmcsError("`width` must be a function of image_shape. Give a constant another name.")
    return module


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
    source: Source | None = None  # of a user's network

    def __post_init__(self) -> None:
        self._network.width(self.image_shape)  # refuses a shape that it cannot take

    @property
    def _network(self) -> ModuleType:
        return own_network(self.source) if self.source else NETWORKS[self.name]

    @property
    def static(self) -> bool:
        """Whether a CUDA graph may replay it. Only its author knows that of a user's network."""
        return self.source is None or getattr(self._network, "STATIC", False)

    @property
    def width(self) -> int:
        """The number of features that the trunk returns."""
        return self._network.width(self.image_shape)

    def trunk(self, width: int | None = None) -> Stack:
        """Images (B, C, H, W) → features (B, width), with no activation at the end."""
        return self._stack(self._network.trunk(self.image_shape, width or self.width))

    def encoder(self, outputs: int) -> nn.Module:
        """Images (B, C, H, W) → (B, outputs)."""
        return nn.Sequential(self.trunk(), linear(self.width, outputs))

    def decoder(self, inputs: int, width: int | None = None) -> nn.Module:
        """Codes (B, inputs) → logits (B, C, H, W)."""
        width, network = width or self.width, self._network
        if not hasattr(network, "decoder"):
            raise CmcsError(f"it needs a decoder, and the network '{self.name}' defines none.")
        layers = self._stack(network.decoder(self.image_shape, width))
        if self.sparse_images and network.DARK_START:
            *_, pixels = (layer for layer in layers if hasattr(layer, "bias"))
            nn.init.constant_(pixels.get_parameter("bias"), network.DARK_START)
        return nn.Sequential(*activated(linear(inputs, width)), layers)

    def _stack(self, layers: list[nn.Module] | nn.Module) -> Stack:
        """A whole module keeps its initial weights, and the memory layout that `view` needs."""
        if isinstance(layers, nn.Module):
            stack = Stack(Contiguous(), layers)
            stack.bf16 = self.bf16
            return stack
        stack = Stack(*map(xavier, layers))
        stack.bf16 = self.bf16
        return stack.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
