"""Each measure's matched difference, with its interval, its verdict and its detectable change."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy

from pipeline.measures.contrasts.matching import Design
from pipeline.measures.contrasts.variance import GROUP_SIGNS, VarianceEstimator
from pipeline.measures.entropy import MAX_ENTROPY, compute_surprisal
from pipeline.measures.intervals import RANGES, SMALL_SAMPLE_VISITS, estimate_measure
from pipeline.measures.views import Floats, divide_or_nan

ENTROPY = "entropy_corrected"
HEADLINE_MEASURES = ("count", "sdi")
INDEX_MEASURES = (
    *HEADLINE_MEASURES,
    "sitting_count",
    "standing_count",
    "wgi",
    "wdi",
    "decoupling",
    ENTROPY,
)
# The prefixes of the columns of a comparison's groups, and of an impact's, in the groups' order.
COMPARISON_GROUPS = ("a", "b")
IMPACT_GROUPS = ("treated_before", "treated_after", "control_before", "control_after")
# The chance of any false verdict in one comparison is 5%. Each family of rows has a part of it,
# which its rows share equally (a weighted Bonferroni correction).
FAMILY_ERROR_RATES = {"headline": 0.03, "index": 0.01, "share": 0.005, "place": 0.005}
# A detectable change gets a verdict with this probability.
POWER = 0.8
# With fewer effective visits, the bias of entropy is too large for its correction.
MIN_ENTROPY_VISITS = 20
# The variance of one pseudo-observation, for a measure that is not a share.
PRIOR_VARIANCE = 0.25

HIGHER = "higher"
LOWER = "lower"
WITHIN_CHANCE = "within_chance"
TOO_FEW = "too_few"
NO_MATCH = "no_match"
# For a measure that the coder of a whole group cannot see.
NOT_MEASURED = "not_measured"
VERDICTS = (HIGHER, LOWER, WITHIN_CHANCE, TOO_FEW, NO_MATCH, NOT_MEASURED)


def estimate_differences(design: Design, measures: Sequence[str]) -> pd.DataFrame:
    """Return a row for each `unit` and `measure`, to be passed to `assign_verdicts`.

    `difference` is b - a, or with controls the treated places' change less that of the controls.
    People per view is compared with the controls' proportional change, since a trend adds more
    people to a busy street than to a quiet one. `low` and `high` are its 95% interval, which is
    null for a small sample. Each group has its value, its interval and its `_visits`.
    """
    estimator = VarianceEstimator(design)
    tables = [_estimate_measure(design, estimator, measure) for measure in measures]
    return pd.concat(tables).sort_values("unit", kind="stable", ignore_index=True)


def assign_verdicts(table: pd.DataFrame, *, by_place: bool = False) -> pd.DataFrame:
    """Add `alpha`, the row's significance level, its `verdict`, and its `detectable` change.

    `table` holds a comparison's rows for the whole study, or with `by_place` those for its places.
    """
    measures = table["measure"]
    families = pd.Series("place" if by_place else "share", table.index)
    if not by_place:
        families[measures.isin(INDEX_MEASURES)] = "index"
        families[measures.isin(HEADLINE_MEASURES)] = "headline"
    is_tested = table["low"].notna()
    test_counts = is_tested.groupby(families).transform("sum") + ~is_tested
    alpha = families.map(FAMILY_ERROR_RATES).astype(float) / test_counts
    critical_values = scipy.special.stdtrit(table["degrees"], 1 - alpha / 2)
    is_significant = table["difference"].abs() > critical_values * table["standard_error"]
    verdicts = np.select(
        [
            ~table["is_matched"],
            ~table["is_measured"],
            ~is_tested,
            ~is_significant,
            table["difference"] > 0,
        ],
        [NO_MATCH, NOT_MEASURED, TOO_FEW, WITHIN_CHANCE, HIGHER],
        LOWER,
    )
    detectable = compute_power_factor(alpha, table["degrees"]) * table["standard_error"]
    widths = measures.map(lambda measure: np.ptp(get_range(measure))).astype(float)
    return table.drop(columns=["is_matched", "is_measured"]).assign(
        alpha=alpha,
        verdict=pd.array(verdicts, "str"),
        detectable=detectable.where(detectable <= widths),
    )


def compute_unmatched_values(design: Design, measures: Sequence[str]) -> Floats:
    """Return the values that a map would show: a row for each measure, a column for each group."""
    units = design.group_units
    return np.array(
        [
            estimate_measure(units, name).value if name == ENTROPY else units.compute_mean(name)
            for name in measures
        ]
    )


def compute_power_factor(alpha: pd.Series | float, degrees: pd.Series | Floats) -> Floats:
    """Return how many standard errors a change must be, to be found with probability POWER."""
    return scipy.special.stdtrit(degrees, 1 - alpha / 2) + scipy.special.stdtrit(degrees, POWER)


def get_range(measure: str) -> tuple[float, float]:
    """Return the lowest and highest possible value of `measure`."""
    return (0, MAX_ENTROPY) if measure == ENTROPY else RANGES[measure]


def _estimate_measure(design: Design, estimator: VarianceEstimator, measure: str) -> pd.DataFrame:
    observations = design.observations
    weights = design.weights
    if measure == ENTROPY:
        numerators, denominators, bias = _get_entropy_terms(design)
    else:
        view_terms = design.group_units.get_ratio_terms(measure)
        numerators, denominators = map(observations.average_views, view_terms)
        bias = np.zeros(1)
    totals = design.sum_groups(weights * denominators)
    values = divide_or_nan(design.sum_groups(weights * numerators), totals)
    residuals = numerators - values.ravel()[design.groups] * denominators
    scores = np.nan_to_num(residuals / np.maximum(totals.ravel()[design.groups], 1e-12))
    minimum, maximum = get_range(measure)
    values = np.clip(values + bias, minimum, maximum)

    visit_counts = design.sum_groups((weights > 0) & (denominators > 0)).astype(int)
    is_tested = visit_counts.min(axis=1) >= SMALL_SAMPLE_VISITS
    if measure == ENTROPY:
        squared_shares = divide_or_nan(design.sum_groups((weights * denominators) ** 2), totals**2)
        is_tested &= squared_shares.max(axis=1) <= 1 / MIN_ENTROPY_VISITS
    prior_variance = np.full(observations.unit_count, PRIOR_VARIANCE)
    if (minimum, maximum) == (0, 1):
        prior_variance = np.nan_to_num(values.mean(axis=1) * (1 - values.mean(axis=1)))
    if minimum == 0:
        is_tested &= design.sum_groups(weights * numerators > 0).sum(axis=1) >= SMALL_SAMPLE_VISITS

    is_count = (minimum, maximum) == (0, np.inf)
    difference, slopes = _compute_difference(values, is_proportional=is_count)
    is_tested &= ~np.isnan(difference)
    variance = estimator.estimate_difference(scores * slopes.ravel()[design.groups], prior_variance)
    visit_variance = _compute_visit_variance(numerators, denominators)
    # A small sample's variance is unreliable, so the pooled variance of all visits is used.
    fallback_variance = visit_variance * estimator.independent_variance
    is_matched = design.sum_groups(weights).min(axis=1) > 0
    standard_error = np.sqrt(np.where(is_tested, variance.value, fallback_variance))
    measured_views = design.group_units.sum_views(observations.sample.is_measured(measure))
    is_measured = measured_views.reshape(values.shape).min(axis=1) > 0
    standard_error[~(is_matched & is_measured)] = np.nan
    margin = scipy.special.stdtrit(variance.degrees, 0.975) * standard_error
    margin[~is_tested] = np.nan

    group_variance = estimator.estimate_groups(scores)
    group_margins = scipy.special.stdtrit(group_variance.degrees, 0.975) * np.sqrt(
        group_variance.value
    )
    group_margins[~is_tested] = np.nan
    lows = np.clip(values - group_margins, minimum, maximum)
    highs = np.clip(values + group_margins, minimum, maximum)
    columns = {"unit": np.arange(observations.unit_count), "measure": measure}
    names = COMPARISON_GROUPS if observations.arm_count == 1 else IMPACT_GROUPS
    for index, name in enumerate(names):
        columns[name] = values[:, index]
        columns[f"{name}_low"] = lows[:, index]
        columns[f"{name}_high"] = highs[:, index]
        columns[f"{name}_visits"] = visit_counts[:, index]
    largest_fall = largest_rise = np.maximum(maximum - minimum, np.abs(difference))
    if is_count:
        # A count cannot fall below 0. A group with no people may have a small true count.
        ceilings = np.maximum(highs, values + 3 / np.maximum(visit_counts, 1)) * slopes
        largest_fall, largest_rise = ceilings.T[:2]
    columns |= {
        "difference": difference,
        "low": np.maximum(difference - margin, -largest_fall),
        "high": np.minimum(difference + margin, largest_rise),
        "standard_error": standard_error,
        "degrees": variance.degrees,
        "visit_variance": visit_variance,
        "assumes_day_variance": estimator.assumes_day_variance,
        "is_matched": is_matched,
        "is_measured": is_measured,
    }
    return pd.DataFrame(columns)


def _compute_difference(values: Floats, *, is_proportional: bool) -> tuple[Floats, Floats]:
    """Return each unit's difference, and the size of its derivative by each group's value."""
    group_count = values.shape[1]
    if group_count == 2 or not is_proportional:
        return values @ GROUP_SIGNS[:group_count], np.ones(values.shape)
    before, after, control_before, control_after = values.T
    growth = divide_or_nan(control_after, control_before)
    scale = divide_or_nan(before, control_before)
    slopes = np.column_stack([growth, np.ones(len(values)), scale * growth, scale])
    return after - before * growth, np.nan_to_num(slopes)


def _compute_visit_variance(numerators: Floats, denominators: Floats) -> float:
    """Return the variance of one visit's score among all observations, or NaN if they are few."""
    if np.count_nonzero(numerators) < SMALL_SAMPLE_VISITS:
        return np.nan
    residuals = numerators - numerators.sum() / denominators.sum() * denominators
    variance = float(np.var(residuals / denominators.mean(), ddof=1))
    return variance if variance > 1e-12 else np.nan


def _get_entropy_terms(design: Design) -> tuple[Floats, Floats, Floats]:
    """Return entropy as a ratio of sums over observations, and each group's second-order bias."""
    bins = np.array(
        [design.observations.average_views(row) for row in design.observations.sample.bins]
    )
    denominators = bins.sum(axis=0)
    totals = design.sum_groups(design.weights * denominators)
    numerators = np.zeros(len(denominators))
    bias = np.zeros(totals.shape)
    for counts in bins:
        shares = np.nan_to_num(divide_or_nan(design.sum_groups(design.weights * counts), totals))
        own_shares = shares.ravel()[design.groups]
        numerators += counts * compute_surprisal(own_shares)
        squares = design.sum_groups((design.weights * (counts - own_shares * denominators)) ** 2)
        bias += np.nan_to_num(divide_or_nan(squares, 2 * np.log(2) * shares * totals**2))
    return numerators, denominators, bias
