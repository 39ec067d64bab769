"""A ranking of places by unmet demand for seats, and the sampling uncertainty of each rank."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pipeline.measures.intervals import Estimate, estimate_ratio
from pipeline.measures.sample import SpatialUnits
from pipeline.measures.views import Floats, divide_or_nan

DEFAULT_WEIGHTS = {"standing": 30.0, "footfall": 15.0, "older": 5.0, "distance": 50.0}
# Sitting on these is perching.
PERCH_COLUMNS = ("sitting_steps", "sitting_ledge", "sitting_wall", "sitting_ground")
SEAT_COLUMNS = ("sitting_bench", "sitting_chair")
# A seat at this distance or more scores the same as no seat.
MAX_SEAT_METERS = 200
DRAW_COUNT = 400
_COUNT_RANGE = (0, np.inf)


@dataclass(frozen=True)
class Demand:
    """The `estimates` of people per view in each unit, by those keys of the weights that are known.

    `posteriors` has the mean and the standard deviation of each unit's true value, and
    `correlation` is that of the estimates' errors, in the same order.
    """

    estimates: dict[str, Estimate]
    posteriors: dict[str, tuple[Floats, Floats]]
    correlation: Floats
    includes_perching: bool


def estimate_demand(units: SpatialUnits) -> Demand:
    """Estimate `standing` (with perching, where seats are measured), `footfall` and `older`."""
    sample = units.sample
    standing, is_stance_known = units.get_ratio_terms("standing_count")
    includes_perching = all(sample.is_measured(column).all() for column in PERCH_COLUMNS)
    if includes_perching:
        standing = standing + sum(sample.get_values(name).astype(int) for name in PERCH_COLUMNS)
    terms = {
        "standing": (standing, is_stance_known),
        "footfall": units.get_ratio_terms("walking_count"),
        "older": (sample.get_values("older_adult"), sample.is_measured("older_adult")),
    }
    estimates = {}
    posteriors = {}
    residuals = []
    for name, (numerators, is_known) in terms.items():
        counts = numerators * is_known
        if counts.any():
            estimates[name] = estimate_ratio(units, counts, is_known, _COUNT_RANGE)
            posteriors[name] = _shrink_counts(estimates[name], counts.sum() / is_known.sum())
            expected = np.nan_to_num(estimates[name].value)[units.view_units] * is_known
            residuals.append(units.sum_by_visit(counts - expected))
    covariance = np.inner(residuals, residuals) if residuals else np.empty((0, 0))
    deviations = np.sqrt(np.diag(covariance))
    correlation = np.nan_to_num(divide_or_nan(covariance, np.outer(deviations, deviations)))
    np.fill_diagonal(correlation, 1)
    return Demand(estimates, posteriors, correlation, includes_perching)


def rank_by_demand(
    demand: Demand,
    candidates: np.ndarray,
    seat_meters: Floats | None,
    weights: Mapping[str, float],
    limit: int,
) -> pd.DataFrame:
    """Return the `limit` best of the units at the indices `candidates`, indexed by unit.

    `seat_meters` is each candidate's distance to a seat, or None if unknown. `weights` sum to 1
    over the known parts. Each count is shrunk, and scaled so that the highest is 1. Distance
    earns its points in proportion to the counts', because an empty street needs no seat.

    The columns are `rank`, `score` (0 to 100), each part's `<name>_points`, and from DRAW_COUNT
    draws of the true counts: `rank_low` and `rank_high`, which hold 90% of a unit's ranks, and
    `listed_share`, the share of draws in which it is among the first `limit`.
    """
    points = {}
    point_errors = np.zeros((len(demand.estimates), len(candidates)))
    for row, (name, (means, deviations)) in enumerate(demand.posteriors.items()):
        values = means[candidates]
        is_known = ~np.isnan(values)
        if not is_known.any() or not values[is_known].max():
            continue
        scale = 100 * weights[name] / values[is_known].max()
        # A unit that lacks the measure is taken as typical, with the error that this implies.
        points[name] = scale * np.where(is_known, values, values[is_known].mean())
        point_errors[row] = scale * np.where(
            is_known, deviations[candidates], values[is_known].std()
        )
    scores = sum(points.values(), np.zeros(len(candidates)))
    variances = np.einsum("iu,ij,ju->u", point_errors, demand.correlation, point_errors)
    errors = np.sqrt(np.maximum(variances, 0))
    if seat_meters is not None:
        distance_shares = weights["distance"] * np.fmin(seat_meters / MAX_SEAT_METERS, 1)
        count_weight = sum(weights[name] for name in demand.estimates)
        if count_weight:
            points["distance"] = scores * distance_shares / count_weight
            errors *= 1 + distance_shares / count_weight
        else:
            points["distance"] = 100 * distance_shares
        scores += points["distance"]

    top = np.argsort(-scores, kind="stable")[:limit]
    ranks = _draw_ranks(scores, errors, top)
    positions = np.arange(1, len(top) + 1)
    low, high = np.quantile(ranks, [0.05, 0.95], axis=0, method="nearest")
    columns = {
        "rank": positions,
        "score": scores[top],
        **{f"{name}_points": values[top] for name, values in points.items()},
        "rank_low": np.minimum(low, positions),
        "rank_high": np.maximum(high, positions),
        "listed_share": (ranks <= limit).mean(axis=0),
    }
    return pd.DataFrame(columns, candidates[top])


def _shrink_counts(estimate: Estimate, study_mean: float) -> tuple[Floats, Floats]:
    """Return each unit's posterior mean and standard deviation, under a gamma-Poisson model."""
    values = estimate.value
    exposures = divide_or_nan(np.full(len(values), study_mean), estimate.sampling_variance)
    is_usable = exposures > 0
    weights = exposures[is_usable]
    if len(weights) < 2:
        return values, np.sqrt(estimate.sampling_variance)
    excess = np.sum(weights * (values[is_usable] - study_mean) ** 2) / study_mean - len(weights) + 1
    # The variance between units has a floor, since sampling error can conceal a small one.
    excess = max(excess, np.sqrt(2 * (len(weights) - 1)))
    prior_exposure = (weights.sum() - np.sum(weights**2) / weights.sum()) / excess
    means = (prior_exposure * study_mean + exposures * values) / (prior_exposure + exposures)
    return means, np.sqrt(means / (prior_exposure + exposures))


def _draw_ranks(scores: Floats, errors: Floats, top: np.ndarray) -> np.ndarray:
    """Return the rank of each unit at the indices `top`, with one row for each draw."""
    random = np.random.default_rng(0)
    ranks = np.empty((DRAW_COUNT, len(top)), int)
    for draw in range(DRAW_COUNT):
        # The smallest error breaks ties at random.
        drawn = scores + np.maximum(errors, 1e-9) * random.standard_normal(len(scores))
        ranks[draw] = 1 + (drawn > drawn[top, None]).sum(axis=1)
    return ranks
