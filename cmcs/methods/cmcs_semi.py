"""CMCS-semi: the symmetry extractor sees the labels of only a share of the training rows."""

import math
from typing import Annotated, Literal

import torch
from pydantic import Field, NonNegativeFloat
from torch import Tensor

from cmcs.data.samplers import HIDDEN, Sampler, Singles
from cmcs.methods.cmcs_sp import CmcsSP
from cmcs.methods.settings import Unstated


class CmcsSemi(CmcsSP):
    class Settings(CmcsSP.Settings):
        alpha: Annotated[NonNegativeFloat, Unstated(1000)] = 100
        label_ratio: Annotated[float, Field(gt=0, le=1)] = 0.5
        lambda_pl: NonNegativeFloat = 1
        pseudo_label: Literal["row", "batch"] = "row"

    title = "CMCS-semi"
    labels_seen = "a share of the rows"
    headline = ("label_ratio",)

    def sampler(self) -> Sampler:
        return Singles(labels=self.settings.label_ratio)

    def extractor_loss(self, logits: tuple[Tensor, ...], labels: Tensor) -> dict[str, Tensor]:
        """Adds λ Σ_f KL(p(l_f | x) ‖ uniform) on the rows whose labels are hidden.

        As printed (`row`), the term pushes each prediction towards ignorance. On the mean
        prediction (`batch`) it only asks that every level be used.
        """
        hidden = (labels[:, 0] == HIDDEN).to(logits[0].dtype)
        weights = hidden / hidden.sum().clamp(min=1)
        divergences = []
        for head in logits:
            probabilities = head.softmax(1)
            if self.settings.pseudo_label == "row":
                divergences.append(weights @ _from_uniform(probabilities))
            else:
                divergences.append(_from_uniform(weights @ probabilities))
        pseudo_label = self.settings.lambda_pl * torch.stack(divergences).sum()
        return super().extractor_loss(logits, labels) | {"pseudo_label": pseudo_label}


def _from_uniform(probabilities: Tensor) -> Tensor:
    """KL(p ‖ uniform) over the last axis."""
    log_ratio = probabilities.clamp(min=1e-12).log() + math.log(probabilities.shape[-1])
    return (probabilities * log_ratio).sum(-1)
