"""Code spaces and the group actions on them: the paper's circle, and the three it argues against.

A step is a (B, K) tensor of signed angles, one for each factor. Factor f owns dimension f.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

TURN = 2 * math.pi


def angle(z: Tensor) -> Tensor:
    """Equations 1 and 2 in closed form. Their arccos has an infinite slope at z = 0."""
    return 2 * torch.atan(z)


def wrap(theta: Tensor) -> Tensor:
    """The same angle in (−π, π]."""
    return math.pi - torch.remainder(math.pi - theta, TURN)


def sin_cos(theta: Tensor) -> Tensor:
    """Angles (..., n) → their points on the circle (..., 2n)."""
    return torch.cat([theta.sin(), theta.cos()], dim=-1)


def padded(steps: Tensor, dimensions: int) -> Tensor:
    """One entry a factor (..., K) → a whole code (..., n), with zero in the spare dimensions."""
    return F.pad(steps, (0, dimensions - steps.shape[-1]))


def once_round(theta: Tensor, frames: int) -> Tensor:
    """Equal steps round the circle from each angle: (n,) → (n, frames)."""
    return wrap(theta[:, None] + torch.arange(frames, device=theta.device) * (TURN / frames))


def nearest_on_grid(theta: Tensor, points: int) -> Tensor:
    """The nearest entry of equation 3's codebook, −π + 2πk/N for k = 1 … N. No gradient."""
    spacing = TURN / points
    return torch.round((theta.detach() + math.pi) / spacing).clamp(1, points) * spacing - math.pi


class SinCos(nn.Module):
    def forward(self, angles: Tensor) -> Tensor:
        return sin_cos(angles)


class Line(nn.Module):
    """Real vectors, moved by addition. The other spaces override what they do differently."""

    def __init__(self, dimensions: int, start: Tensor) -> None:
        """`start` (K,) is where the canonical point, the code of the all-zero label, begins."""
        super().__init__()
        self.dimensions = dimensions
        self.decoder_inputs = dimensions
        self.moved_dimensions = len(start)
        self.origin = nn.Parameter(padded(start, dimensions))

    def code(self, z: Tensor) -> Tensor:
        return z

    def lift(self, z: Tensor) -> Tensor:
        """The code before it is folded into the space, so that it has no jump."""
        return self.code(z)

    def shift(self, codes: Tensor, steps: Tensor) -> Tensor:
        """The action, before it is folded back into the space: what the losses compare with."""
        return codes + padded(steps, self.dimensions)

    def fold(self, codes: Tensor) -> Tensor:
        return codes

    def act(self, codes: Tensor, steps: Tensor) -> Tensor:
        return self.fold(self.shift(codes, steps))

    def quantise(self, codes: Tensor) -> Tensor:
        return codes

    def decoder_input(self, codes: Tensor) -> Tensor:
        return codes


class Circle(Line):
    """The paper's space: angles from the conformal map, rounded to a fixed grid."""

    def __init__(self, dimensions: int, start: Tensor, grid_points: int) -> None:
        super().__init__(dimensions, start)
        self.grid_points = grid_points

    def code(self, z: Tensor) -> Tensor:
        return angle(z)

    def fold(self, codes: Tensor) -> Tensor:
        return wrap(codes)

    def quantise(self, codes: Tensor) -> Tensor:
        """Round to the grid, with a straight-through gradient."""
        return nearest_on_grid(codes, self.grid_points) + (codes - codes.detach())


class WoundCircle(Circle):
    """The surjective map: the line wound round the circle, so z and z + period share a code."""

    def __init__(self, dimensions: int, start: Tensor, grid_points: int, period: float) -> None:
        super().__init__(dimensions, start, grid_points)
        self.period = period
        self.decoder_inputs = 2 * dimensions

    def code(self, z: Tensor) -> Tensor:
        return wrap(self.lift(z))

    def lift(self, z: Tensor) -> Tensor:
        return z * (TURN / self.period)

    def decoder_input(self, codes: Tensor) -> Tensor:
        return sin_cos(codes)


class GeneralLinear(Line):
    """Real vectors, moved by exp(Σ_f s_f A_f), with one learned generator A_f for each factor."""

    def __init__(self, dimensions: int, factors: int) -> None:
        # Every matrix fixes zero, so the canonical point starts elsewhere.
        super().__init__(dimensions, torch.randn(dimensions))
        self.generators = nn.Parameter(0.001 * torch.randn(factors, dimensions, dimensions))

    def shift(self, codes: Tensor, steps: Tensor) -> Tensor:
        matrices = torch.matrix_exp(torch.einsum("...f,fij->...ij", steps, self.generators))
        return (matrices @ codes.unsqueeze(-1)).squeeze(-1)
