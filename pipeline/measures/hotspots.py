"""Hot and cold spots: Getis-Ord Gi* on visits, with the false discovery rate controlled.

A cell is tested together with its six neighbors, against as many visits on as many days drawn
at random from the study. The usual test on cell means would report small samples as hot spots.
"""

import h3.api.basic_int as h3
import numpy as np
import pandas as pd
from scipy import sparse, special

from pipeline.measures.dependence import compute_visit_variances, fit_dependence
from pipeline.measures.intervals import MIN_DAY_DEGREES, SMALL_SAMPLE_VISITS
from pipeline.measures.sample import SpatialUnits

FALSE_DISCOVERY_RATE = 0.05


def build_neighbor_matrix(cells: np.ndarray) -> sparse.csr_array:
    """Return the N x N matrix that is 1 where two H3 `cells` are adjacent or the same."""
    pairs = [
        (index, neighbor)
        for index, cell in enumerate(cells.tolist())
        for neighbor in h3.grid_disk(cell, 1)
    ]
    rows, neighbor_cells = np.array(pairs, np.uint64).reshape(-1, 2).T
    columns = pd.Index(cells).get_indexer(pd.Index(neighbor_cells))
    is_present = columns >= 0
    coordinates = (rows[is_present].astype(int), columns[is_present])
    shape = (len(cells), len(cells))
    return sparse.csr_array((np.ones(is_present.sum()), coordinates), shape=shape)


def find_hot_spots(
    units: SpatialUnits, neighbors: sparse.csr_array, measure: str = "sdi"
) -> np.ndarray:
    """Return `hot`, `cold` or `neither` for each unit, or None if it has too few visits to test.

    `neighbors` is 1 where two units are adjacent or the same.
    """
    spots = np.full(units.unit_count, None, object)
    numerators, denominators = units.sample.get_ratio_terms(measure)
    # If no place differs from the rest, the whole study is one unit.
    study = fit_dependence(SpatialUnits(units.sample), numerators, denominators)
    if study.squares[0] < 1e-9:
        return spots
    dispersion = study.squares[0] / study.expected_squares[0]
    sizes = units.sum_by_visit(denominators)
    residuals = units.sum_by_visit(numerators) - study.values[0] * sizes
    visit_labels = pd.factorize(units.visit_ids)[0]
    day_labels = pd.factorize(units.visit_days)[0]

    def sum_locally(values: np.ndarray, labels: np.ndarray) -> sparse.csr_array:
        """Sum `values` into one row for each neighborhood and one column for each label."""
        shape = (units.unit_count, labels.max() + 1)
        return neighbors @ sparse.csr_array((values, (units.visit_units, labels)), shape=shape)

    # A visit that crosses a boundary within a neighborhood counts once. Complex numbers carry two
    # sums through one product, so that both have the same sparsity.
    local = sum_locally(sizes + 1j * units.sum_by_visit(denominators > 0), visit_labels)
    local.eliminate_zeros()
    local_visits = np.diff(local.indptr)
    is_tested = (
        (units.sum_visits(sizes) > 0)
        & (local_visits >= SMALL_SAMPLE_VISITS)
        & (study.visit_counts[0] - local_visits >= SMALL_SAMPLE_VISITS)
    )
    if not is_tested.any():
        return spots

    local_sizes = local.real.sum(axis=1)[is_tested]
    local.data = compute_visit_variances(local.data.real, local.data.imag, study.view_correlation)
    local_variance = local.sum(axis=1)[is_tested]
    excess = (neighbors @ units.sum_visits(residuals))[is_tested]
    # Where visits vary more than in the study, one outlier could account for the whole excess.
    local_squares = sum_locally(residuals, visit_labels).power(2).sum(axis=1)[is_tested]
    local_dispersion = (local_squares - excess**2 / local_visits[is_tested]) / local_variance

    # The excess is the neighborhood's sum less this fraction of the study's.
    fraction = local_sizes / study.totals[0]
    study_variance = study.typical_visit_variance * study.visit_counts[0]
    visit_variance = local_variance * (1 - 2 * fraction) + fraction**2 * study_variance
    day_sizes = np.bincount(day_labels, sizes)
    local_days = sum_locally(sizes, day_labels)[is_tested]
    day_exposure = local_days.power(2).sum(axis=1) - 2 * fraction * (local_days @ day_sizes)
    day_exposure += fraction**2 * np.sum(day_sizes**2)
    day_part = dispersion * study.day_variance * day_exposure
    variance = np.maximum(dispersion, local_dispersion) * visit_variance + day_part
    z = excess / np.sqrt(variance)

    degrees_of_freedom = np.minimum(
        study.visit_counts[0] - 1,
        max(study.day_degrees, MIN_DAY_DEGREES) / np.maximum(day_part / variance, 1e-6) ** 2,
    )
    visit_skewness = np.sum(residuals**3) / np.sum(residuals**2) ** 1.5
    skewness = visit_skewness * np.sqrt(np.count_nonzero(sizes) / local_visits[is_tested])
    is_significant = _control_false_discoveries(_compute_p_values(z, skewness, degrees_of_freedom))
    spots[is_tested] = np.where(is_significant, np.where(z > 0, "hot", "cold"), "neither")
    return spots


def _compute_p_values(
    z: np.ndarray, skewness: np.ndarray, degrees_of_freedom: np.ndarray
) -> np.ndarray:
    """Return two-sided p-values. The long tail of a sum of skewed values is modeled as a gamma."""
    shape = 4 / np.maximum(skewness**2, 1e-6)
    gamma_tail = special.gammaincc(shape, shape + np.abs(z) * np.sqrt(shape))
    t_tail = special.stdtr(degrees_of_freedom, -np.abs(z))
    return np.minimum(2 * np.maximum(t_tail, np.where(z * skewness > 0, gamma_tail, 0)), 1)


def _control_false_discoveries(p_values: np.ndarray) -> np.ndarray:
    """Return which p-values pass the Benjamini-Hochberg procedure.

    scipy.stats has it too, but importing that would double the time of a small export.
    """
    ascending = np.sort(p_values)
    thresholds = FALSE_DISCOVERY_RATE * np.arange(1, len(p_values) + 1) / len(p_values)
    return p_values <= ascending[ascending <= thresholds].max(initial=-1)
