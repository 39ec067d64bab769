"""Estimates for places and differences that allow for the models' error, given labeled items.

A place has too few labels to be corrected by its own. The labels of the whole study give a line:
the value that the models report, on average, for each true value. It passes through the study's
prediction-powered estimate, and is inverted for each place, as Rogan and Gladen (1978) do for a
diagnostic test. The models may also have a further error in one place or one group of views. That
local error is a random effect, which the labels inside the place update.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import softmax, stdtrit

from pipeline.evaluation.prediction_powered import MIN_LABELED, fit_corrected_ratio
from pipeline.measures.intervals import Estimate
from pipeline.measures.sample import SpatialUnits
from pipeline.measures.views import Floats, divide_or_nan

# The slope needs this many visits whose true value is not the most common one.
MIN_CONTRASTING_VISITS = 8
# The slope must be this many standard errors above zero, or dividing by it is unstable.
MIN_SLOPE_Z = 3
# If every group of a comparison has this many labeled visits, they alone give its local error.
MIN_GROUP_VISITS = 10
# The standard deviation of local errors, as a share of that of one item's error, has a half-Cauchy
# prior of this scale. The posterior is computed on _LOCAL_ERROR_GRID.
LOCAL_ERROR_SCALE = 0.12
_LOCAL_ERROR_GRID = np.linspace(0.0125, 0.7875, 32)


@dataclass(frozen=True)
class LabeledTerms:
    """A measure's numerator and denominator (0 or 1) for each labeled item, as N x 2 arrays.

    `weights` are the items' sampling weights. `photos` and `visits` are as in Sample.
    """

    predicted: np.ndarray
    expected: np.ndarray
    weights: np.ndarray
    photos: np.ndarray
    visits: np.ndarray


@dataclass(frozen=True)
class _UnitLabels:
    """The labeled items in each unit. `inverse_counts` is 1 over their effective number of visits.

    The first two arrays are NaN for a unit without labels.
    """

    mean_residuals: Floats
    inverse_counts: Floats
    weight_shares: Floats


@dataclass(frozen=True)
class ErrorModel:
    """The line through `true_mean` and `raw_mean` with `slope`, for one measure.

    `covariance` is that of `true_mean` and `slope`. `residuals` has the `photo`, `visit`, `weight`
    and scaled `residual` of each item, and `residual_variance` is their variance.
    """

    raw_mean: float
    true_mean: float
    slope: float
    covariance: np.ndarray
    limits: tuple[float, float]
    residuals: pd.DataFrame
    residual_variance: float
    degrees: int

    @property
    def slope_variance(self) -> float:
        """The sampling variance of `slope`."""
        return float(self.covariance[1, 1])

    def correct_estimate(
        self, estimate: Estimate, units: SpatialUnits, *, shrink: bool = False
    ) -> Estimate:
        """Correct the raw `estimate` of `units`. Its intervals widen by the correction's error.

        `shrink` first draws each value toward the mean. A ranking needs that: its top values are
        partly noise, which the correction would magnify. The intervals keep their width, since
        the few places that really stand out are shrunk too much.
        """
        labels = self._summarize_labels(units.sample.photo, units.view_units, units.unit_count)
        local_errors, local_variance = self._estimate_local_errors(labels)
        scale = self.get_error_scale(estimate.value)
        # The study's mean already holds the local error of a unit that is most of the study.
        local_variance *= (1 - labels.weight_shares) * scale**2
        adjusted = replace(
            estimate,
            value=estimate.value - scale * local_errors,
            sampling_variance=estimate.sampling_variance + local_variance,
        )
        center = self._invert(adjusted.shrunk if shrink else adjusted.value)
        value = np.clip(center, *self.limits)

        (mean_variance, covariance), (_, slope_variance) = self.covariance
        gradient = (self.true_mean - value) / self.slope
        variance = mean_variance + gradient * (2 * covariance + gradient * slope_variance)
        variance += local_variance / self.slope**2
        margin = stdtrit(self.degrees, 0.975) * np.sqrt(variance)
        low = center - np.hypot((estimate.value - estimate.low) / self.slope, margin)
        high = center + np.hypot((estimate.high - estimate.value) / self.slope, margin)
        # An interval around a center outside the limits keeps the correction's own margin.
        return Estimate(
            value=value,
            low=np.clip(np.minimum(low, value - margin), *self.limits),
            high=np.clip(np.maximum(high, value + margin), *self.limits),
            visits=estimate.visits,
            sampling_variance=adjusted.sampling_variance / self.slope**2,
        )

    def estimate_group_errors(
        self, photos: np.ndarray, photo_groups: np.ndarray, shape: tuple[int, int]
    ) -> tuple[Floats, Floats]:
        """Return the local error of groups of `photos` and its variance, before `get_error_scale`.

        Each row of `shape` holds groups that are compared with each other. `photo_groups` holds
        flat indices into it.
        """
        labels = self._summarize_labels(photos, photo_groups, shape[0] * shape[1])
        errors, variance = self._estimate_local_errors(labels)
        inverse_counts = labels.inverse_counts.reshape(shape)
        # Enough labels in each group measure its error with no assumption about its size.
        is_measured = (inverse_counts <= 1 / MIN_GROUP_VISITS).all(axis=1, keepdims=True)
        return (
            np.where(is_measured, labels.mean_residuals.reshape(shape), errors.reshape(shape)),
            np.where(is_measured, self.residual_variance * inverse_counts, variance.reshape(shape)),
        )

    def get_error_scale(self, raw_values: Floats) -> Floats:
        """Return the relative size of local errors where the models report `raw_values`."""
        return _compute_error_scale(np.clip(self._invert(raw_values), *self.limits), self.limits)

    def _invert(self, raw_values: Floats) -> Floats:
        return self.true_mean + (raw_values - self.raw_mean) / self.slope

    def _summarize_labels(
        self, photos: np.ndarray, photo_units: np.ndarray, unit_count: int
    ) -> _UnitLabels:
        is_labeled = np.isin(photos, self.residuals["photo"])
        members = pd.DataFrame({"photo": photos[is_labeled], "unit": photo_units[is_labeled]})
        items = members.drop_duplicates().merge(self.residuals)
        weights = np.bincount(items["unit"], items["weight"], unit_count)
        sums = np.bincount(items["unit"], items["weight"] * items["residual"], unit_count)
        # The items of one visit may show one scene, so they count as one.
        visits = items.groupby(["unit", "visit"], as_index=False)["weight"].sum()
        weight_squares = np.bincount(visits["unit"], visits["weight"] ** 2, unit_count)
        return _UnitLabels(
            mean_residuals=divide_or_nan(sums, weights),
            inverse_counts=divide_or_nan(weight_squares, weights**2),
            weight_shares=np.minimum(weights / self.residuals["weight"].sum(), 1),
        )

    def _estimate_local_errors(self, labels: _UnitLabels) -> tuple[Floats, Floats]:
        """Return the posterior mean and variance of each unit's local error."""
        is_labeled = labels.weight_shares > 0
        # Rows are labeled units, and columns are points of the grid.
        means = labels.mean_residuals[is_labeled, None]
        between = self.residual_variance * _LOCAL_ERROR_GRID**2
        total = (
            between + (self.residual_variance - between) * labels.inverse_counts[is_labeled, None]
        )
        log_likelihood = -0.5 * np.sum(np.log(total) + means**2 / total, axis=0)
        posterior = softmax(log_likelihood - np.log1p((_LOCAL_ERROR_GRID / LOCAL_ERROR_SCALE) ** 2))
        shrunk_means = means * between / total
        second_moments = shrunk_means**2 + between * (1 - between / total)

        local_errors = np.zeros(len(is_labeled))
        local_errors[is_labeled] = shrunk_means @ posterior
        variance = np.full(len(is_labeled), between @ posterior)
        variance[is_labeled] = second_moments @ posterior - local_errors[is_labeled] ** 2
        return local_errors, variance


def fit_error_model(
    terms: LabeledTerms, totals: np.ndarray, population: int, limits: tuple[float, float]
) -> ErrorModel | None:
    """Fit the model, or return None if the labels do not show that the output follows the truth.

    `totals` is the models' numerator and denominator over all `population` items, from which the
    labeled ones were drawn. `limits` is the measure's range.
    """
    anchor = fit_corrected_ratio(totals, population, terms.predicted, terms.expected, terms.weights)
    is_paired = (terms.predicted[:, 1] > 0) & (terms.expected[:, 1] > 0)
    predicted = terms.predicted[is_paired, 0]
    expected = terms.expected[is_paired, 0]
    visits = terms.visits[is_paired]
    visit_count = len(np.unique(visits))
    if anchor is None or visit_count < MIN_LABELED:
        return None
    is_contrasting = expected != pd.Series(expected).mode()[0]
    if len(np.unique(visits[is_contrasting])) < MIN_CONTRASTING_VISITS:
        return None

    scale = _compute_error_scale(expected, limits)
    weights = terms.weights[is_paired]
    regression_weights = weights / scale**2
    x = expected - np.average(expected, weights=regression_weights)
    y = predicted - np.average(predicted, weights=regression_weights)
    x_squares = regression_weights @ x**2
    slope = regression_weights @ (x * y) / x_squares
    residuals = y - slope * x
    # Dividing by 1 - leverage keeps a few extreme items from understating the slope's error (HC3).
    leverage = regression_weights * (x**2 / x_squares + 1 / regression_weights.sum())
    slope_influence = np.zeros(len(is_paired))
    slope_influence[is_paired] = regression_weights * x * residuals / (x_squares * (1 - leverage))
    influence = pd.DataFrame({"mean": anchor.influence, "slope": slope_influence})
    visit_influence = influence.groupby(terms.visits).sum().to_numpy()
    covariance = visit_influence.T @ visit_influence * visit_count / (visit_count - 1)
    covariance[0, 0] += anchor.minimum_variance
    if slope <= MIN_SLOPE_Z * np.sqrt(covariance[1, 1]):
        return None

    scaled_residuals = residuals / scale
    scaled_residuals -= np.average(scaled_residuals, weights=weights)
    # As for the mean, one unobserved error is added.
    residual_variance = np.average(scaled_residuals**2, weights=weights) + 1 / len(weights)
    items = {"photo": terms.photos[is_paired], "visit": visits, "weight": weights}
    return ErrorModel(
        raw_mean=float(divide_or_nan(totals[0], totals[1])),
        true_mean=anchor.value,
        slope=float(slope),
        covariance=covariance,
        limits=limits,
        residuals=pd.DataFrame(items | {"residual": scaled_residuals}),
        residual_variance=float(residual_variance),
        degrees=visit_count - 2,
    )


def _compute_error_scale(true_values: Floats, limits: tuple[float, float]) -> Floats:
    """Return the relative size of errors at `true_values`. Those of a count grow with the count."""
    if np.isinf(limits[1]):
        return np.sqrt(true_values + 1)
    return np.ones(true_values.shape)
