"""How alike the views of one visit, and the visits of one day, are.

A view's error is the sum of its own noise, a term that its visit shares and a term that its day
shares, such as the weather's. The shared terms are estimated by moments, pooled over all units.
Variances here are multiples of one view's variance per unit of denominator.
"""

from dataclasses import dataclass

import numpy as np

from pipeline.measures.sample import SpatialUnits
from pipeline.measures.views import Floats, divide_or_nan

# The day's variance is at most this multiple of a visit's. It bounds an estimate from few days.
MAX_DAY_VARIANCE_RATIO = 4


@dataclass(frozen=True)
class Dependence:
    """The fit to one ratio of sums. The arrays have one element for each unit."""

    values: Floats
    # The sum of the denominators, and the number of visits in which it is positive.
    totals: Floats
    visit_counts: np.ndarray
    # The sum of the visits' squared residuals, and its expectation.
    squares: Floats
    expected_squares: Floats
    # The variance of `values`, and its ratio to what it would be without the days' term.
    variance: Floats
    day_inflation: Floats
    # The correlation between two views of one visit.
    view_correlation: float
    day_variance: float
    day_degrees: int
    # The mean variance of one visit's numerator.
    typical_visit_variance: float


def fit_dependence(
    units: SpatialUnits, numerators: np.ndarray, denominators: np.ndarray
) -> Dependence:
    """Fit the ratio of the sums of `numerators` and `denominators`, which are given by view."""
    visit_numerators = units.sum_by_visit(numerators)
    sizes = units.sum_by_visit(denominators)
    view_counts = sizes if denominators.dtype == bool else units.sum_by_visit(denominators > 0)
    totals = units.sum_visits(sizes)
    values = divide_or_nan(units.sum_visits(visit_numerators), totals)
    residuals = visit_numerators - np.nan_to_num(values)[units.visit_units] * sizes
    visit_counts = units.sum_visits(sizes > 0).astype(int)

    view_squares = _sum_scaled_squares(numerators, denominators)
    within_squares = view_squares - _sum_scaled_squares(visit_numerators, sizes)
    between_squares = _sum_scaled_squares(residuals, sizes)
    view_correlation = _estimate_correlation(units, view_counts, within_squares, between_squares)
    visit_variances = compute_visit_variances(sizes, view_counts, view_correlation)

    # The expected sums of squares about the unit's own mean, by visit and by day. Each has one
    # term for the visits' variance and one for each unit of day variance.
    inverse_totals = np.nan_to_num(divide_or_nan(np.ones(len(totals)), totals))
    day_sizes = units.sum_visits_by_day(sizes)
    day_variances = units.sum_visits_by_day(visit_variances)
    mean_variance = units.sum_visits(visit_variances) * inverse_totals**2
    day_concentration = units.sum_days(day_sizes**2) * inverse_totals**2
    size_squares = units.sum_visits(sizes**2)
    total_variance = mean_variance * totals**2
    visit_term = total_variance + mean_variance * size_squares
    visit_term -= 2 * inverse_totals * units.sum_visits(visit_variances * sizes)
    visit_day_term = size_squares * (1 + day_concentration)
    visit_day_term -= (
        2 * inverse_totals * units.sum_days(units.sum_visits_by_day(sizes**2) * day_sizes)
    )
    day_visit_term = total_variance * (1 + day_concentration)
    day_visit_term -= 2 * inverse_totals * units.sum_days(day_variances * day_sizes)
    day_term = day_concentration * totals**2 * (1 + day_concentration)
    day_term -= 2 * inverse_totals * units.sum_days(day_sizes**3)

    squares = units.sum_visits(residuals**2)
    day_degrees = int(np.count_nonzero(day_sizes) - np.count_nonzero(totals))
    has_shared_days = np.count_nonzero(day_sizes) < visit_counts.sum()
    day_variance = 0.0
    if day_degrees > 0 and has_shared_days and squares.sum() > 1e-12:
        ratio = np.sum(units.sum_visits_by_day(residuals) ** 2) / squares.sum()
        excess = ratio * visit_term.sum() - day_visit_term.sum()
        slope = day_term.sum() - ratio * visit_day_term.sum()
        limit = MAX_DAY_VARIANCE_RATIO * visit_variances.sum() / size_squares.sum()
        if excess > 1e-9:
            day_variance = float(min(excess / max(slope, 1e-12), limit))
    return Dependence(
        values=values,
        totals=totals,
        visit_counts=visit_counts,
        squares=squares,
        expected_squares=np.where(visit_counts > 1, visit_term + day_variance * visit_day_term, 0),
        variance=np.where(totals > 0, mean_variance + day_variance * day_concentration, np.nan),
        day_inflation=1 + day_variance * divide_or_nan(day_concentration, mean_variance),
        view_correlation=view_correlation,
        day_variance=day_variance,
        day_degrees=day_degrees,
        typical_visit_variance=float(visit_variances.sum() / max(visit_counts.sum(), 1)),
    )


def compute_visit_variances(sizes: Floats, view_counts: Floats, view_correlation: float) -> Floats:
    """Return the variance of each visit's numerator, given the sums of its denominators."""
    return sizes * (1 + view_correlation * (view_counts - 1))


def _sum_scaled_squares(values: np.ndarray, sizes: np.ndarray) -> float:
    """Return the sum of `values` squared over `sizes`. A value is 0 wherever its size is."""
    values = values.astype(float, copy=False)
    if sizes.dtype == bool:
        return float(np.square(values).sum())
    return float(np.sum(values**2 / np.maximum(sizes, 1e-12)))


def _estimate_correlation(
    units: SpatialUnits, view_counts: Floats, within_squares: float, between_squares: float
) -> float:
    """Return the intraclass correlation of an analysis of variance, or 1 if there is none."""
    unit_view_counts = units.sum_visits(view_counts)
    within_degrees = view_counts.sum() - np.count_nonzero(view_counts)
    between_degrees = np.count_nonzero(view_counts) - np.count_nonzero(unit_view_counts)
    if within_degrees < 1 or between_degrees < 1 or within_squares + between_squares < 1e-9:
        return 1.0
    weighted_counts = divide_or_nan(units.sum_visits(view_counts**2), unit_view_counts)
    typical_count = (view_counts.sum() - np.nansum(weighted_counts)) / between_degrees
    within_variance = max(within_squares, 0) / within_degrees
    shared_variance = max(between_squares / between_degrees - within_variance, 0) / typical_count
    return float(shared_variance / (shared_variance + within_variance))
