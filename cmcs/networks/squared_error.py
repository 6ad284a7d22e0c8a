"""The squared error of a decoder's logits, in few passes over the pixels."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

PIXELS = (-3, -2, -1)


def squared_error(logits: Tensor, images: Tensor) -> Tensor:
    """Σ (sigmoid(logits) − images)² for each image: (B, C, H, W) → (B,)."""
    is_training = logits.requires_grad and not images.requires_grad
    if is_training and logits.device.type == "cpu" and logits.shape == images.shape:
        return _SquaredErrorOnCpu.apply(logits, images)
    return F.mse_loss(logits.sigmoid(), images, reduction="none").sum(PIXELS)


class _SquaredErrorOnCpu(torch.autograd.Function):
    """torch's own backward pass fills a new tensor, and in a layout that must then be undone."""

    @staticmethod
    def forward(context: Any, logits: Tensor, images: Tensor) -> Tensor:
        drawn = logits.sigmoid()
        difference = drawn - images
        errors = torch.linalg.vector_norm(difference, dim=PIXELS).square()
        half_slope = torch.ops.aten.sigmoid_backward(difference, drawn, grad_input=difference)
        context.save_for_backward(logits, images, half_slope)
        return errors

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        logits, images, half_slope = context.saved_tensors
        if torch.is_grad_enabled():  # a second derivative will be taken
            drawn = logits.sigmoid()
            half_slope = (drawn - images) * drawn * (1 - drawn)
        return half_slope * (2 * gradient)[..., None, None, None], None
