"""95% intervals and shrunk estimates, with the visit as the sampling unit.

Each measure is a ratio of sums over visits. Its variance is a dispersion times a function of its
mean, as for counts and proportions, and the interval is the score (Wilson) interval under that
function. So intervals are skewed as the data are, and stay inside the measure's range. A spatial
unit's dispersion is pooled with that of all units, since a few visits can agree by chance.
Visits of one day count for less than visits of different days: see `dependence`.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipeline.measures.basic_counts import BASIC_MEASURES, OTHER_PARTS
from pipeline.measures.dependence import Dependence, fit_dependence
from pipeline.measures.entropy import (
    MAX_ENTROPY,
    compute_entropy,
    compute_surprisal,
    jackknife_entropy,
)
from pipeline.measures.sample import SHARE_MEASURES, SpatialUnits
from pipeline.measures.views import Floats, divide_or_nan

# An estimate from fewer visits than this is a small sample.
SMALL_SAMPLE_VISITS = 5
# Shrinkage takes a small sample to be at most this many standard deviations from the mean.
MAX_SMALL_SAMPLE_Z = 2
# The pooled dispersion has the weight of this many visits of a unit's own.
PRIOR_VISITS = 16
# With fewer degrees of freedom between days, Student's t would make intervals useless.
MIN_DAY_DEGREES = 4
RANGES: dict[str, tuple[float, float]] = {
    "count": (0, np.inf),
    "wgi": (1, 3),
    "wdi": (1, 3),
    "sdi": (1, 9),
    "decoupling": (-np.inf, np.inf),
    **dict.fromkeys((*SHARE_MEASURES, *OTHER_PARTS), (0, 1)),
    **{name: (0, 1 if measure.is_share else np.inf) for name, measure in BASIC_MEASURES.items()},
}


@dataclass(frozen=True)
class Estimate:
    """A measure in each spatial unit, with its 95% interval. Undefined values are NaN."""

    value: Floats
    low: Floats
    high: Floats
    # The number of visits that contribute to each value.
    visits: np.ndarray
    # Each value's variance if its true value were the study's. It determines the shrinkage.
    sampling_variance: Floats

    @property
    def is_small_sample(self) -> np.ndarray:
        """Which units have fewer than SMALL_SAMPLE_VISITS visits."""
        return self.visits < SMALL_SAMPLE_VISITS

    @cached_property
    def shrunk(self) -> Floats:
        """Each value shrunk toward the study's mean, the more so the larger its variance."""
        is_usable = ~np.isnan(self.value) & (self.sampling_variance > 0)
        if (is_usable & ~self.is_small_sample).sum() > 1:
            # Otherwise an outlier from a small sample would inflate the variance between units,
            # and so reduce its own shrinkage.
            is_usable &= ~self.is_small_sample
        if is_usable.sum() < 2:
            return self.value
        values = self.value[is_usable]
        weights = 1 / self.sampling_variance[is_usable]
        study_mean = np.average(values, weights=self.visits[is_usable])
        # DerSimonian and Laird's estimate of the true variance between units.
        cochran_q = np.sum(weights * (values - np.average(values, weights=weights)) ** 2)
        excess = max(cochran_q - len(values) + 1, 1.0)
        between_variance = excess / (weights.sum() - (weights**2).sum() / weights.sum())
        reliability = between_variance / (between_variance + self.sampling_variance)
        # The error of a small sample is far from normal: one seated group gives an SDI of 9.
        max_deviations = MAX_SMALL_SAMPLE_Z * np.sqrt(between_variance + self.sampling_variance)
        max_deviations[~self.is_small_sample] = np.inf
        deviations = np.clip(self.value - study_mean, -max_deviations, max_deviations)
        return study_mean + reliability * deviations


def estimate_measure(units: SpatialUnits, measure: str) -> Estimate:
    """Estimate a key of RANGES, or `entropy_corrected`, in each unit."""
    if measure == "entropy_corrected":
        return estimate_corrected_entropy(units, units.count_bins())
    return estimate_ratio(units, *units.get_ratio_terms(measure), RANGES[measure])


def estimate_ratio(
    units: SpatialUnits,
    numerators: np.ndarray,
    denominators: np.ndarray,
    value_range: tuple[float, float],
) -> Estimate:
    """Estimate the ratio of the sums of two arrays by view. One visit gives no interval."""
    fit = fit_dependence(units, numerators, denominators)
    values = fit.values
    minimum, maximum = value_range
    a, b, c = _get_variance_coefficients(minimum, maximum)

    def compute_base_variance(mean: Floats) -> Floats:
        return np.maximum((a * mean + b) * mean + c, 0)

    # The dispersion is the ratio of the observed to the expected sum of squares.
    expected_squares = np.nan_to_num(compute_base_variance(values) * fit.expected_squares)
    degrees_of_freedom = np.where(expected_squares > 1e-9, fit.visit_counts - 1, 0)
    study_value = divide_or_nan(
        np.asarray(np.nansum(values * fit.totals)), np.asarray(fit.totals.sum())
    )
    # One typical visit is added to both sums. With almost no data the dispersion then tends to 1,
    # the widest that the range allows.
    typical_square = float(
        np.nan_to_num(compute_base_variance(study_value) * fit.typical_visit_variance)
    )
    if typical_square == 0:
        typical_square = 1.0
    pooled_dispersion = float(
        (fit.squares.sum() + typical_square) / (expected_squares.sum() + typical_square)
    )
    if value_range == (0, 1):
        # A share varies at least as much as if people were independent.
        pooled_dispersion = max(pooled_dispersion, 1.0)
    own_dispersion = np.nan_to_num(divide_or_nan(fit.squares, expected_squares))
    study_degrees = max(fit.visit_counts.sum() - 1, 1)
    prior_degrees = min(PRIOR_VISITS, study_degrees)
    total_degrees = prior_degrees + degrees_of_freedom
    dispersion = (
        prior_degrees * pooled_dispersion + degrees_of_freedom * own_dispersion
    ) / total_degrees

    # The interval's ends are the roots m of (value - m)^2 = scale * (a*m*m + b*m + c).
    t = _compute_t_quantiles(fit, total_degrees)
    scale = np.where(fit.visit_counts > 1, t**2 * dispersion * fit.variance, np.nan)
    centers = (values + scale * b / 2) / (1 - scale * a)
    half_width = np.sqrt(np.maximum(centers**2 - (values**2 - scale * c) / (1 - scale * a), 0))
    low = np.clip(centers - half_width, minimum, values)
    high = np.clip(centers + half_width, values, maximum)

    # A variance that grew with the unit's own value would shrink the highest values too far.
    sampling_variance = pooled_dispersion * compute_base_variance(study_value) * fit.variance
    return Estimate(values, low, high, fit.visit_counts, sampling_variance)


def estimate_corrected_entropy(units: SpatialUnits, bins: np.ndarray) -> Estimate:
    """Estimate each unit's entropy in bits, corrected for sample size.

    `bins` is `units.count_bins()`. The interval always reaches down to the plug-in entropy.
    """
    visit_bins = np.array([units.sum_by_visit(row).astype(np.int32) for row in units.sample.bins])
    has_people = visit_bins.sum(axis=0) > 0
    visit_counts = units.sum_visits(has_people).astype(int)
    # The views of a visit show the same people, so each visit counts as one of its views.
    view_totals = units.sample.bins.sum(axis=0)
    mean_view_totals = bins.sum(axis=0) / np.maximum(units.sum_views(view_totals > 0), 1)
    values, variance = jackknife_entropy(
        bins,
        visit_bins[:, has_people],
        units.visit_units[has_people],
        effective_sizes=visit_counts * mean_view_totals,
    )
    degrees_of_freedom = np.maximum(visit_counts - 1, 0)
    total_degrees = PRIOR_VISITS + degrees_of_freedom
    own_dispersion = np.nan_to_num(variance) * visit_counts
    own_squares = own_dispersion * degrees_of_freedom
    pooled_dispersion = (own_squares.sum() + 1) / (degrees_of_freedom.sum() + 1)
    dispersion = (PRIOR_VISITS * pooled_dispersion + own_squares) / total_degrees

    # To first order, entropy is the mean surprisal of a person's bin, which is a ratio of sums.
    study_bins = bins.sum(axis=1)
    surprisal = compute_surprisal(study_bins / max(study_bins.sum(), 1))
    fit = fit_dependence(units, surprisal @ units.sample.bins, view_totals)
    sampling_variance = divide_or_nan(dispersion, visit_counts) * fit.day_inflation
    half_width = _compute_t_quantiles(fit, total_degrees) * np.sqrt(sampling_variance)
    low = np.clip(np.minimum(values - half_width, compute_entropy(bins)), 0, None)
    high = np.clip(values + half_width, None, MAX_ENTROPY)
    return Estimate(values, low, high, visit_counts, sampling_variance)


def estimate_difference(
    first: Estimate, second: Estimate, correlation: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return `second` - `first` and the low and high ends of its 95% interval.

    The interval is built from those of the two estimates (MOVER, by Zou and Donner).
    """

    def combine_margins(one: Floats, other: Floats) -> Floats:
        return np.sqrt(np.maximum(one**2 + other**2 - 2 * correlation * one * other, 0))

    difference = second.value - first.value
    lower_margin = combine_margins(second.value - second.low, first.high - first.value)
    upper_margin = combine_margins(second.high - second.value, first.value - first.low)
    return difference, difference - lower_margin, difference + upper_margin


def _get_variance_coefficients(minimum: float, maximum: float) -> tuple[float, float, float]:
    """Return a, b and c, such that the variance at mean m is the dispersion * (a*m*m + b*m + c)."""
    if np.isfinite(maximum):
        return -1.0, minimum + maximum, -minimum * maximum
    if np.isfinite(minimum):
        return 0.0, 1.0, -minimum
    return 0.0, 0.0, 1.0


def _compute_t_quantiles(fit: Dependence, degrees_of_freedom: np.ndarray) -> Floats:
    """Return the 97.5% quantile of Student's t, with no more degrees of freedom than `fit` has."""
    from scipy.special import stdtrit  # Deferred for start-up time.

    limit = max(fit.visit_counts.sum() - 1, 1)
    if fit.day_degrees > 0:
        limit = min(limit, max(fit.day_degrees, MIN_DAY_DEGREES))
    distinct, inverse = np.unique(np.minimum(degrees_of_freedom, limit), return_inverse=True)
    return stdtrit(distinct, 0.975)[inverse]
