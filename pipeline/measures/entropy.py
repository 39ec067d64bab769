"""Activity entropy in bits. `bins` holds counts: a row for each bin, a column for each unit."""

import numpy as np
import scipy

from pipeline.measures.views import Floats, divide_or_nan
from pipeline.taxonomy import ENTROPY_BINS

MAX_ENTROPY = float(np.log2(len(ENTROPY_BINS)))


def compute_entropy(bins: np.ndarray) -> Floats:
    """Return the paper's plug-in Shannon entropy of each unit, or NaN if its bins are empty."""
    shares = divide_or_nan(bins, bins.sum(axis=0))
    return (shares * compute_surprisal(shares)).sum(axis=0)


def compute_surprisal(shares: Floats) -> Floats:
    """Return -log2 of each share, and 0 for a share of 0."""
    return np.log2(1 / np.where(shares > 0, shares, 1))


def jackknife_entropy(
    bins: np.ndarray, visit_bins: np.ndarray, visit_units: np.ndarray, effective_sizes: Floats
) -> tuple[Floats, Floats]:
    """Return entropy corrected for sample size, and its variance, by leaving out each visit.

    `visit_bins` has a column for each visit with people, and `visit_units` gives its unit. People
    in one visit behave alike, so corrections that treat them as independent are too small.
    `effective_sizes` is each unit's number of independent draws.
    """
    unit_count = bins.shape[1]
    totals = bins.sum(axis=0)
    possible_counts = np.arange(totals.max(initial=0) + 1)
    n_log_n = possible_counts * np.log2(np.maximum(possible_counts, 1))
    remaining_totals = totals[visit_units] - visit_bins.sum(axis=0)
    # Only the bins that a visit contributes to change when it is left out.
    sums = n_log_n[bins].sum(axis=0)[visit_units]
    for unit_counts, visit_counts in zip(bins, visit_bins, strict=True):
        visits = np.flatnonzero(visit_counts)
        full_counts = unit_counts[visit_units[visits]]
        sums[visits] += n_log_n[full_counts - visit_counts[visits]] - n_log_n[full_counts]
    leave_one_out = divide_or_nan(n_log_n[remaining_totals] - sums, remaining_totals)

    # A visit with more people moves the estimate more, so weight it (Busing and others, 1999).
    plug_in = compute_entropy(bins)
    factors = _compute_jackknife_factors(bins.sum(axis=1), effective_sizes)
    changes = remaining_totals / totals[visit_units] * (plug_in[visit_units] - leave_one_out)
    corrected = plug_in + factors * np.bincount(visit_units, changes, unit_count)

    visits_per_unit = np.bincount(visit_units, minlength=unit_count)
    means = divide_or_nan(np.bincount(visit_units, leave_one_out, unit_count), visits_per_unit)
    squares = np.bincount(visit_units, (leave_one_out - means[visit_units]) ** 2, unit_count)
    variance = squares * divide_or_nan(visits_per_unit - 1, visits_per_unit)
    return corrected.clip(0, MAX_ENTROPY), variance * factors


def _compute_jackknife_factors(study_bins: np.ndarray, effective_sizes: Floats) -> Floats:
    """Return each unit's factor on the correction (Gray and Schucany's generalized jackknife).

    The plain jackknife assumes that the bias falls as 1/n. While bins are still unobserved it
    falls more slowly, at a rate that follows from the whole study's distribution.
    """
    shares = study_bins[study_bins > 0] / max(study_bins.sum(), 1)
    if len(shares) < 2:
        return np.ones(len(effective_sizes))

    def compute_bias(n: int) -> float:
        """Return the true entropy minus the expected plug-in entropy of `n` draws."""
        k = np.arange(n + 1)[:, None]
        probabilities = scipy.special.binom(n, k) * shares**k * (1 - shares) ** (n - k)
        expected_plug_in = np.sum(probabilities * k / n * compute_surprisal(k / n))
        return float(np.sum(shares * compute_surprisal(shares)) - expected_plug_in)

    sizes = [2, 3, 5, 8, 13, 21, 40, 80, 160, 320]
    factors = [compute_bias(n) / (compute_bias(n - 1) - compute_bias(n)) / (n - 1) for n in sizes]
    log_sizes = np.log(np.maximum(effective_sizes, 1))
    return np.interp(log_sizes, np.log(sizes), np.clip(factors, 1, 3))
