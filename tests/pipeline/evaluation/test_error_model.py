"""The line from true values to the models' output, and its inversion for places."""

import numpy as np
import pytest
from scipy import stats

from pipeline.evaluation.error_model import LabeledTerms, fit_error_model
from pipeline.measures.intervals import estimate_ratio
from pipeline.measures.sample import Sample, SpatialUnits
from pipeline.measures.views import TALLY_COLUMNS

LIMITS = (1, 9)
UNIT_COUNT = 40
VIEWS_PER_UNIT = 40


def draw_study(seed, slope=0.5, local_deviation=0.0):
    """Return the units, their true means, and the views' true and predicted values."""
    rng = np.random.default_rng(seed)
    photos = np.arange(UNIT_COUNT * VIEWS_PER_UNIT)
    sample = Sample.from_tallies(photos, np.zeros((len(photos), len(TALLY_COLUMNS)), int))
    units = SpatialUnits(sample, photos % UNIT_COUNT, UNIT_COUNT)
    means = rng.uniform(4, 6, UNIT_COUNT)
    expected = rng.normal(means[units.view_units], 0.7)
    local_errors = rng.normal(0, local_deviation, UNIT_COUNT)[units.view_units]
    return units, means, expected, rng.normal(1.5 + slope * expected + local_errors, 0.4)


def fit_model(expected, predicted, rows, visits=None):
    ones = np.ones(len(rows))
    terms = LabeledTerms(
        predicted=np.column_stack([predicted[rows], ones]),
        expected=np.column_stack([expected[rows], ones]),
        weights=ones,
        photos=rows,
        visits=rows if visits is None else visits,
    )
    return fit_error_model(
        terms, np.array([predicted.sum(), len(predicted)]), len(predicted), LIMITS
    )


def test_the_slope_and_its_error_agree_with_scipy():
    _, _, expected, predicted = draw_study(0)
    rows = np.arange(200)
    model = fit_model(expected, predicted, rows)
    oracle = stats.linregress(expected[rows], predicted[rows])
    assert model.slope == pytest.approx(oracle.slope)
    assert model.slope_variance == pytest.approx(oracle.stderr**2, rel=0.25)


def test_labels_that_repeat_a_visit_add_no_precision():
    _, _, expected, predicted = draw_study(0)
    rows = np.arange(100)
    single = fit_model(expected, predicted, rows)
    repeated = fit_model(expected, predicted, np.repeat(rows, 4))
    assert np.diag(repeated.covariance) == pytest.approx(np.diag(single.covariance), rel=0.15)


def test_shrinking_for_a_ranking_does_not_narrow_the_intervals():
    units, _, expected, predicted = draw_study(0)
    raw = estimate_ratio(units, predicted, np.ones(len(predicted)), LIMITS)
    model = fit_model(expected, predicted, np.arange(200))
    plain = model.correct_estimate(raw, units)
    shrunk = model.correct_estimate(raw, units, shrink=True)
    assert np.ptp(shrunk.value) < np.ptp(plain.value)
    assert shrunk.high - shrunk.low == pytest.approx(plain.high - plain.low, rel=0.03)


def test_output_that_does_not_follow_the_truth_gives_no_model():
    _, _, expected, predicted = draw_study(0, slope=0)
    assert fit_model(expected, predicted, np.arange(200)) is None


@pytest.mark.parametrize(("local_deviation", "min_coverage"), [(0, 0.93), (0.2, 0.88)])
def test_corrected_intervals_cover_the_true_means(local_deviation, min_coverage):
    coverages = []
    for seed in range(25):
        units, means, expected, predicted = draw_study(seed, local_deviation=local_deviation)
        raw = estimate_ratio(units, predicted, np.ones(len(predicted)), LIMITS)
        corrected = fit_model(expected, predicted, np.arange(200)).correct_estimate(raw, units)
        coverages.append([np.mean((e.low <= means) & (means <= e.high)) for e in (raw, corrected)])
    raw_coverage, corrected_coverage = np.mean(coverages, axis=0)
    assert raw_coverage < 0.1
    assert min_coverage < corrected_coverage < 0.995
