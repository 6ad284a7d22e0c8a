"""CMCS-SP: a classifier, the symmetry extractor, supplies the labels that give the steps."""

from dataclasses import replace
from typing import Any, ClassVar

import torch
from pydantic import NonNegativeFloat
from torch import Tensor
from torch.nn import functional as F

from cmcs.data.samplers import HIDDEN
from cmcs.methods.base import Batch, Task
from cmcs.methods.cmcs_gt import CmcsGT


class CmcsSP(CmcsGT):
    class Settings(CmcsGT.Settings):
        beta: NonNegativeFloat = 1

    title = "CMCS-SP"
    labels_seen = "all, through a classifier"
    headline: ClassVar[tuple[str, ...]] = ("alpha", "beta")

    def __init__(self, settings: Any, task: Task) -> None:
        super().__init__(settings, task)
        self.extractor = task.networks.encoder(sum(task.factor_sizes))

    def classify(self, images: Tensor) -> tuple[Tensor, ...]:
        """One (B, F_f) tensor of logits for each factor."""
        return self.extractor(images).split(self.task.factor_sizes, dim=1)

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        """CMCS-GT's loss on the predicted labels, plus the extractor's own terms."""
        logits = self.classify(batch.images)
        terms = super().loss(replace(batch, labels=_most_likely(logits)))
        return terms | self.extractor_loss(logits, batch.labels)

    def extractor_loss(self, logits: tuple[Tensor, ...], labels: Tensor) -> dict[str, Tensor]:
        """β · cross-entropy, summed over factors and averaged over the rows that have labels."""
        total = torch.stack(
            [
                F.cross_entropy(head, ranks, ignore_index=HIDDEN, reduction="sum")
                for head, ranks in zip(logits, labels.T, strict=True)
            ]
        ).sum()
        labelled = (labels[:, 0] != HIDDEN).sum().clamp(min=1)
        return {"prediction": self.settings.beta * total / labelled}

    def readouts(self, images: Tensor) -> dict[str, Tensor]:
        predicted = _most_likely(self.classify(images))
        return super().readouts(images) | {"predicted_labels": predicted}


def _most_likely(logits: tuple[Tensor, ...]) -> Tensor:
    return torch.stack([head.argmax(1) for head in logits], dim=1)
