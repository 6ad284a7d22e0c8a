"""A user's metric: a function from codes (N, D) and factors' ranks (N, K) to one number."""

import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from cmcs.errors import CmcsError, unknown
from cmcs.metrics.scores import UndefinedError
from cmcs.plugins import Source, explained, load


def own_metric(source: Source) -> Callable[[np.ndarray, np.ndarray], Any]:
    members = vars(load(source))
    if not callable(function := members.get(source.member)):
        functions = [name for name, value in members.items() if inspect.isfunction(value)]
        raise CmcsError(unknown("function", source.member, functions))
    try:
        inspect.signature(function).bind("codes", "factors")
    except TypeError:
        raise CmcsError(f"{source.member} must take two arguments, codes and factors.") from None
    return function


def measure_own(source: Source, codes: np.ndarray, factors: np.ndarray) -> float:
    function = own_metric(source)
    # As for our own metrics, the same codes give the same score on any number of cores.
    with explained(f"{source.member} fails"), threadpool_limits(1):
        returned = function(codes.astype(np.float64), factors.astype(np.int64))
    if np.ndim(returned) or not hasattr(returned, "__float__"):
        raise CmcsError(f"{source.member} must return one number, not {returned!r:.80}.")
    if not math.isfinite(value := float(returned)):
        raise UndefinedError(f"its function returned {value}")
    return value
