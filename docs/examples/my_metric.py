import numpy as np


def linearity(codes, factors):
    """The share of each factor's variance that a linear map of the codes explains, averaged."""
    factors = factors[:, factors.var(0) > 0]  # a sub-grid may hold a factor still
    codes, factors = codes - codes.mean(0), factors - factors.mean(0)
    residuals = factors - codes @ np.linalg.lstsq(codes, factors, rcond=None)[0]
    return np.mean(1 - residuals.var(0) / factors.var(0))
