"""The variance of a matched difference, clustered by visit and by day.

What a stratum's visits have in common cancels in the difference. So each cluster's residual is
taken from the mean of the rest of its stratum, which keeps the whole of its own day's effect.
"""

from dataclasses import dataclass

import numpy as np

from pipeline.measures.contrasts.matching import Design
from pipeline.measures.intervals import MIN_DAY_DEGREES
from pipeline.measures.partition import Partition
from pipeline.measures.views import Floats, divide_or_nan

# A group with too few days cannot show how days differ. Their variance is then taken to be this
# share of a visit's, which for typical counts is a standard deviation of about 25%.
ASSUMED_DAY_VARIANCE = 0.1
# The sign of each group in the difference, in the order of `Design.sum_groups`.
GROUP_SIGNS = np.array([-1, 1, 1, -1])


@dataclass(frozen=True)
class Variance:
    """The variance of each unit's difference, and its degrees of freedom."""

    value: Floats
    degrees: Floats


class _Clusters:
    """The observations of one stratum that share a value of `column`, which is visit or day."""

    def __init__(self, design: Design, signs: np.ndarray, column: str) -> None:
        observations = design.observations
        weights = design.weights
        self._design = design
        self._signs = signs
        self._partition = Partition.from_keys(design.strata.labels, observations[column])
        first_rows = self._partition.first_rows
        self._strata = design.strata.labels[first_rows]
        self.units = observations["unit"][first_rows]
        self.signed_weights = self._partition.sum_rows(signs * weights)
        self.squared_weights = self._partition.sum_rows(weights**2)
        other_weights = self._sum_others(weights)
        # A cluster that is its whole stratum has a signed weight of 0, and needs no centering.
        self._leverages = np.where(
            other_weights > 1e-12, self.signed_weights / np.maximum(other_weights, 1e-12), 0
        )
        # The noise of the other visits' mean inflates a squared residual by this factor.
        added_variance = self._leverages**2 * np.maximum(self._sum_others(weights**2), 0)
        self.inflations = 1 + np.nan_to_num(divide_or_nan(added_variance, self.squared_weights))

        # The clusters that one value of `column` has in all strata of a unit.
        self.across_strata = Partition.from_keys(self.units, observations[column][first_rows])
        self.within_groups = observations.group_by("arm", "side", column)
        group_weights = self.within_groups.sum_rows(weights)
        concentrations = design.sum_groups(weights * group_weights[self.within_groups.labels])
        # The effective number of clusters in each group of each unit.
        self.counts = np.nan_to_num(divide_or_nan(np.ones(1), concentrations), nan=1)
        # A group's own mean absorbs one degree of freedom.
        self.corrections = self.counts / np.maximum(self.counts - 1, self.counts / 2)
        self._scales = np.sqrt(self.corrections).ravel()[design.groups[first_rows]]

    @property
    def degrees(self) -> Floats:
        """Welch and Satterthwaite's degrees of freedom, if the groups have equal variance."""
        squares = 1 / (self.counts**2 * np.maximum(self.counts - 1, 0.5))
        return np.sum(1 / self.counts, axis=1) ** 2 / squares.sum(axis=1)

    def compute_residuals(self, scores: Floats) -> Floats:
        """Return each cluster's contribution to the error of the difference."""
        weighted_scores = self._design.weights * scores
        sums = self._partition.sum_rows(self._signs * weighted_scores)
        return (sums - self._leverages * self._sum_others(weighted_scores)) * self._scales

    def sum_units(self, values: np.ndarray) -> Floats:
        """Sum one value for each cluster by unit."""
        return np.bincount(self.units, values, self._design.observations.unit_count).astype(float)

    def sum_squared_totals(self, values: Floats) -> Floats:
        """Sum `values` across strata, and sum the squares of those totals by unit."""
        totals = self.across_strata.sum_rows(values)
        return self.sum_units(values * totals[self.across_strata.labels])

    def _sum_others(self, values: Floats) -> Floats:
        """Sum one value for each observation over the rest of each cluster's stratum."""
        stratum_sums = self._design.strata.sum_rows(values)
        return stratum_sums[self._strata] - self._partition.sum_rows(values)


class VarianceEstimator:
    """Caches the terms that are the same for every measure of one `design`.

    A `score` is an observation's first-order effect on its group's value, per unit of weight.
    """

    def __init__(self, design: Design) -> None:
        self._design = design
        signs = GROUP_SIGNS[2 * design.observations["arm"] + design.observations["side"]]
        self._visits = _Clusters(design, signs, "visit")
        self._days = _Clusters(design, signs, "day")
        # The variance that days would add for each unit of their own. It is 0 if every day has
        # equal weight on both sides of the difference.
        day_exposure = self._days.sum_squared_totals(self._days.signed_weights)
        visit_exposure = self._visits.sum_units(self._visits.signed_weights**2)
        self._day_exposure = np.maximum(day_exposure - visit_exposure, 0)
        # The share of the days' variance that has to be assumed, from 0 to 1.
        fewest_days = self._days.counts.min(axis=1)
        self._assumed_share = np.clip(1 - (fewest_days - 1) / MIN_DAY_DEGREES, 0, 1)

    @property
    def assumes_day_variance(self) -> np.ndarray:
        """Which units have so few days that part of their variance is assumed."""
        return self._assumed_share * self._day_exposure > 1e-9

    @property
    def independent_variance(self) -> Floats:
        """Each unit's variance if its visits were independent, and each had a variance of 1."""
        return self._visits.sum_units(self._visits.squared_weights)

    def estimate_difference(self, scores: Floats, prior_variance: Floats) -> Variance:
        """Return the variance of each unit's difference.

        `prior_variance` is that of one pseudo-observation, so identical visits do not give 0.
        """
        visits = self._visits
        days = self._days
        squares = visits.compute_residuals(scores) ** 2 / visits.inflations
        # A small group can miss rare values altogether. The variance of all groups covers that.
        unit_squares = np.nan_to_num(divide_or_nan(squares, visits.squared_weights))
        visit_counts = visits.sum_units(visits.squared_weights > 0)
        visit_variance = (visits.sum_units(unit_squares) + prior_variance) / (visit_counts + 1)
        visit_part = np.maximum(
            visits.sum_units(squares), visit_variance * self.independent_variance
        )

        residuals = days.compute_residuals(scores)
        clustered = days.sum_squared_totals(residuals)
        clustered -= days.sum_units(residuals**2 * (1 - 1 / days.inflations))
        assumed_part = ASSUMED_DAY_VARIANCE * visit_variance * self._day_exposure
        day_part = np.maximum(clustered - visit_part, 0) + self._assumed_share * assumed_part
        total = visit_part + day_part

        # An estimate of 0 from few days is no proof that days are alike.
        uncertain_part = np.maximum(day_part, assumed_part)
        day_share = np.nan_to_num(divide_or_nan(uncertain_part, visit_part + uncertain_part))
        inverse_degrees = day_share**2 / np.maximum(days.degrees, MIN_DAY_DEGREES)
        inverse_degrees += (1 - day_share) ** 2 / visits.degrees
        return Variance(total, np.clip(1 / inverse_degrees, MIN_DAY_DEGREES, None))

    def estimate_groups(self, scores: Floats) -> Variance:
        """Return the variance of each group's own value, shaped as `Design.sum_groups` is."""
        influence = self._design.weights * scores
        variances = []
        for clusters in (self._visits, self._days):
            totals = clusters.within_groups.sum_rows(influence)[clusters.within_groups.labels]
            variances.append(self._design.sum_groups(influence * totals) * clusters.corrections)
        degrees = np.maximum(self._days.counts - 1, MIN_DAY_DEGREES)
        return Variance(np.max(variances, axis=0).clip(0), degrees)
