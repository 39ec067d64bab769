"""Study-level estimates that are valid despite model error: prediction-powered inference.

The model's total over the whole study is corrected by its mean error on a random labeled sample
(Angelopoulos and others, 2023). Each measure is a ratio of two such totals.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

MIN_LABELED = 20


@dataclass(frozen=True)
class CorrectedRatio:
    """A corrected ratio, and each labeled item's first-order effect on it.

    `minimum_variance` is that of one unobserved error. It is added to the items' own, so that a
    sample without errors still has a nonzero interval.
    """

    value: float
    influence: np.ndarray
    minimum_variance: float


def estimate_corrected_ratio(
    totals: np.ndarray,
    population: int,
    predicted: np.ndarray,
    expected: np.ndarray,
    weights: np.ndarray,
    limits: tuple[float, float],
) -> tuple[float, float, float]:
    """Return the corrected ratio and the low and high ends of its 95% interval, within `limits`.

    `totals` is the model's numerator and denominator over all `population` items. `predicted` and
    `expected` (both N x 2) hold the same two terms for each labeled item, and `weights` its
    sampling weight. With fewer than MIN_LABELED items, all three results are NaN.
    """
    labeled_count = len(weights)
    fit = fit_corrected_ratio(totals, population, predicted, expected, weights)
    if fit is None:
        return np.nan, np.nan, np.nan
    variance = np.sum(fit.influence**2) * labeled_count / (labeled_count - 1) + fit.minimum_variance
    half_width = stdtrit(labeled_count - 1, 0.975) * np.sqrt(variance)
    low, value, high = np.clip(fit.value + half_width * np.array([-1, 0, 1]), *limits).tolist()
    return value, low, high


def fit_corrected_ratio(
    totals: np.ndarray,
    population: int,
    predicted: np.ndarray,
    expected: np.ndarray,
    weights: np.ndarray,
) -> CorrectedRatio | None:
    """Fit the arguments of `estimate_corrected_ratio`. Return None where it would give NaN."""
    if len(weights) < MIN_LABELED:
        return None
    # A benchmark that is labeled in part is a smaller sample with the same relative weights.
    weights = weights * population / weights.sum()
    errors = expected - predicted
    numerator, denominator = totals + weights @ errors
    if denominator <= 0:
        return None
    value = numerator / denominator
    residuals = errors @ [1, -value]
    influence = weights * (residuals - np.average(residuals, weights=weights)) / denominator
    minimum_variance = (np.average(weights, weights=weights) / denominator) ** 2
    return CorrectedRatio(value, influence, minimum_variance)
