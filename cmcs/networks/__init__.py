"""The encoders and decoders that methods build on."""

from cmcs.networks.architecture import Architecture
from cmcs.networks.layers import linear

__all__ = ["Architecture", "linear"]
