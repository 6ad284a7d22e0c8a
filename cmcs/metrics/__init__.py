"""Disentanglement metrics: arrays of codes and factors in, numbers out. No torch."""

from cmcs.metrics.catalogue import METRICS, MetricInfo
from cmcs.metrics.scores import Scores
from cmcs.metrics.scoring import score
from cmcs.metrics.seeds import score_seeds
from cmcs.metrics.settings import REVISION, MetricSettings

__all__ = ["METRICS", "REVISION", "MetricInfo", "MetricSettings", "Scores", "score", "score_seeds"]
