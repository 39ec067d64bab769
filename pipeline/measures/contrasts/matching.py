"""Weights under which the groups of a comparison were photographed in the same conditions.

The weights depend on where and when the photos were taken, and never on what they show.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipeline.measures.contrasts.observations import CONTROL, TREATED, UNKNOWN, Observations
from pipeline.measures.partition import Partition
from pipeline.measures.sample import SpatialUnits
from pipeline.measures.views import Floats, divide_or_nan

RAKING_ITERATIONS = 60
RAKING_TOLERANCE = 0.001
# Two groups are balanced if at most this share of the weight would have to move.
MAX_IMBALANCE = 0.03
# A condition that is not essential is balanced if each group keeps this share of its effective
# visits, or else this many.
MIN_RETAINED_SHARE = 0.5
ENOUGH_VISITS = 20
# Time slots are matched within each place if that keeps this share of the effective visits that
# matching them over all places together would.
MIN_EXACT_SHARE = 0.7
# The columns on which controls can match the treated places' dates, from finest to coarsest.
DATE_COLUMNS = ("day", "month", "quarter")


@dataclass(frozen=True)
class Design:
    """Observations with weights that sum to 1 in each group of each unit, or to 0 if none match.

    The two sides have the same distribution of each of the columns `matched`, and equal weight in
    each of the `strata`. `balanced` names, for each unit, the further column whose distribution
    was equalized, or is "".
    """

    observations: Observations
    matched: tuple[str, ...]
    strata: Partition
    weights: Floats
    balanced: np.ndarray

    @cached_property
    def groups(self) -> np.ndarray:
        """Each observation's index into the flattened result of `sum_groups`."""
        return _get_groups(self.observations)

    @cached_property
    def group_units(self) -> SpatialUnits:
        """The views, with each group of each unit as a unit."""
        observations = self.observations
        group_count = 2 * observations.arm_count * observations.unit_count
        return SpatialUnits(
            observations.sample, self.groups[observations.partition.labels], group_count
        )

    def sum_groups(self, values: np.ndarray) -> Floats:
        """Sum one value for each observation, into a row for each unit and a column by group."""
        return _sum_groups(self.observations, self.groups, values)


def match_sides(
    observations: Observations, matched: Sequence[str], optional: Sequence[str] = ("season",)
) -> Design:
    """Match a with b on `matched`, and on the first column of `optional` with enough visits."""
    strata, margins, base_weights = _match_required(observations, matched)
    weights = base_weights
    balanced = np.full(observations.unit_count, "", object)
    for column in optional:
        all_margins = [observations.group_by(column), *margins]
        raked, is_accepted = _try_raking(observations, base_weights, strata, all_margins)
        is_accepted &= balanced == ""
        balanced[is_accepted] = column
        weights = np.where(is_accepted[observations["unit"]], raked, weights)
    return Design(observations, tuple(matched), strata, _normalize(observations, weights), balanced)


def match_controls(observations: Observations, matched: Sequence[str]) -> Design:
    """Match before with after in each arm, and weight the controls to resemble the treated places.

    The controls get the treated places' time slots and kinds of photo, and their dates as exactly
    as enough visits allow. A trend of the whole city then moves both arms equally. `observations`
    must have one unit. Before and after are also matched on season, where there are enough visits.
    """
    strata, margins, initial_weights = _match_required(observations, matched)
    contexts = observations.group_by("side", "time_slot", "kind")
    weights, is_balanced = _rake_controls(
        observations, initial_weights, strata, margins, [contexts]
    )
    if not is_balanced:
        strata = observations.group_by("arm", *matched)
        initial_weights = _compute_stratum_weights(observations, strata, matched)
        weights, _ = _rake_controls(observations, initial_weights, strata, margins, [contexts])

    # Treated and control places may respond to the seasons differently.
    seasonal_margins = [observations.group_by("arm", "season"), *margins]
    raked, (has_enough,) = _try_raking(observations, weights, strata, seasonal_margins)
    raked, is_balanced = _rake_controls(observations, raked, strata, seasonal_margins, [contexts])
    if has_enough and is_balanced:
        weights = raked
        margins = seasonal_margins
        matched = (*matched, "season")

    base_visits = _count_effective_visits(observations, weights).reshape(2, 2).min(axis=1)
    balanced = ""
    for column in DATE_COLUMNS:
        dates = observations.group_by("side", column)
        raked, is_balanced = _rake_controls(
            observations, weights, strata, margins, [dates, contexts]
        )
        visits = _count_effective_visits(observations, raked).reshape(2, 2).min(axis=1)
        if (
            is_balanced
            and visits[TREATED] >= MIN_RETAINED_SHARE * base_visits[TREATED]
            and visits[CONTROL] >= MIN_RETAINED_SHARE * base_visits.min()
        ):
            weights = raked
            balanced = column
            break
    weights = _normalize(observations, weights)
    return Design(observations, tuple(matched), strata, weights, np.array([balanced], object))


def count_stratum_visits(observations: Observations, strata: Partition) -> Floats:
    """Return the visits of a and of b, as two rows with a column for each stratum."""
    return np.array([strata.sum_rows(observations["side"] == side) for side in (0, 1)])


def compute_information(a_counts: Floats, b_counts: Floats) -> Floats:
    """Return the inverse variance of a difference of two means, given their visit counts."""
    return a_counts * b_counts / np.maximum(a_counts + b_counts, 1)


def _match_required(
    observations: Observations, matched: Sequence[str]
) -> tuple[Partition, list[Partition], Floats]:
    """Return the strata, the margins that must stay balanced beside them, and the weights.

    Few places are seen in the same time slot on both sides. Where requiring that would discard
    many visits, each place is still compared with itself, and the slots are balanced over all.
    """
    strata = observations.group_by("arm", *matched)
    weights = _compute_stratum_weights(observations, strata, matched)
    if not {"place", "time_slot"} <= set(matched):
        return strata, [], weights
    other_columns = [name for name in matched if name != "time_slot"]
    wide_strata = observations.group_by("arm", *other_columns)
    margins = [observations.group_by("arm", "time_slot")]
    wide_weights = _compute_stratum_weights(observations, wide_strata, matched)
    wide_weights, is_balanced = _rake_sides(observations, wide_weights, wide_strata, margins)
    visits = _count_effective_visits(observations, weights).min(axis=1)
    wide_visits = _count_effective_visits(observations, wide_weights).min(axis=1)
    is_wide = (is_balanced & (visits < MIN_EXACT_SHARE * wide_visits))[observations["unit"]]
    strata = Partition.from_keys(
        wide_strata.labels, np.where(is_wide, 0, observations["time_slot"])
    )
    return strata, margins, np.where(is_wide, wide_weights, weights)


def _compute_stratum_weights(
    observations: Observations, strata: Partition, matched: Sequence[str]
) -> Floats:
    """Weight each stratum by its information, and the visits of one of its sides equally."""
    counts = count_stratum_visits(observations, strata)
    weights = compute_information(*counts)[strata.labels]
    weights /= counts[observations["side"], strata.labels]
    if "place" in matched:
        weights[observations["place"] == UNKNOWN] = 0
    return weights


def _equalize_totals(weights: Floats, levels: Partition, sides: np.ndarray) -> Floats:
    """Scale both sides of each level to the geometric mean of their totals, which may be 0."""
    totals = np.bincount(2 * levels.labels + sides, weights, 2 * len(levels)).reshape(-1, 2)
    factors = np.sqrt(np.nan_to_num(divide_or_nan(totals[:, ::-1], totals)))
    return weights * factors[levels.labels, sides]


def _try_raking(
    observations: Observations, weights: Floats, strata: Partition, margins: Sequence[Partition]
) -> tuple[Floats, np.ndarray]:
    """Rake the sides, and also return in which units that succeeded and left enough visits."""
    raked, is_balanced = _rake_sides(observations, weights, strata, margins)
    base_visits = _count_effective_visits(observations, weights).min(axis=1)
    visits = _count_effective_visits(observations, raked).min(axis=1)
    return raked, is_balanced & (
        visits >= np.minimum(MIN_RETAINED_SHARE * base_visits, ENOUGH_VISITS)
    )


def _rake_sides(
    observations: Observations, weights: Floats, strata: Partition, margins: Sequence[Partition]
) -> tuple[Floats, np.ndarray]:
    """Equalize the sides in `strata` and `margins`. Also return in which units that succeeded."""
    sides = observations["side"]
    for _ in range(RAKING_ITERATIONS):
        for levels in (*margins, strata):
            weights = _equalize_totals(weights, levels, sides)
        imbalance = _measure_imbalance(observations, weights, margins, sides)
        if not (imbalance > RAKING_TOLERANCE).any():
            break
    return weights, imbalance <= MAX_IMBALANCE


def _rake_controls(
    observations: Observations,
    weights: Floats,
    strata: Partition,
    side_margins: Sequence[Partition],
    arm_margins: Sequence[Partition],
) -> tuple[Floats, bool]:
    """Scale the controls to the treated totals of `arm_margins`, and drop what has no control.

    The sides stay equal in `strata` and `side_margins`. Also returns whether that succeeded.
    """
    arms = observations["arm"]
    sides = observations["side"]
    for _ in range(RAKING_ITERATIONS):
        for levels in arm_margins:
            totals = np.bincount(2 * levels.labels + arms, weights, 2 * len(levels))
            treated, control = totals.reshape(-1, 2).T
            factors = np.array([control > 0, np.nan_to_num(divide_or_nan(treated, control))])
            weights = weights * factors[arms, levels.labels]
        for levels in (*side_margins, strata):
            weights = _equalize_totals(weights, levels, sides)
        (imbalance,) = np.maximum(
            _measure_imbalance(observations, weights, arm_margins, arms),
            _measure_imbalance(observations, weights, side_margins, sides),
        )
        if not imbalance > RAKING_TOLERANCE:
            break
    return weights, bool(imbalance <= MAX_IMBALANCE)


def _measure_imbalance(
    observations: Observations, weights: Floats, margins: Sequence[Partition], sides: np.ndarray
) -> Floats:
    """Return each unit's largest total variation distance between the `sides`, over `margins`.

    It is NaN for a unit with no weight.
    """
    units = observations["unit"]
    largest_gaps = np.zeros(observations.unit_count)
    for levels in margins:
        gaps = np.abs(levels.sum_rows(weights * (2 * sides - 1)))
        unit_gaps = np.bincount(units[levels.first_rows], gaps, observations.unit_count)
        largest_gaps = np.maximum(largest_gaps, unit_gaps)
    return divide_or_nan(largest_gaps, np.bincount(units, weights, observations.unit_count))


def _count_effective_visits(observations: Observations, weights: Floats) -> Floats:
    """Return Kish's effective sample size of each group of each unit."""
    groups = _get_groups(observations)
    totals = _sum_groups(observations, groups, weights)
    return np.nan_to_num(divide_or_nan(totals**2, _sum_groups(observations, groups, weights**2)))


def _normalize(observations: Observations, weights: Floats) -> Floats:
    groups = _get_groups(observations)
    totals = _sum_groups(observations, groups, weights).ravel()
    return np.nan_to_num(divide_or_nan(weights, totals[groups]))


def _get_groups(observations: Observations) -> np.ndarray:
    arms = observations["unit"] * observations.arm_count + observations["arm"]
    return 2 * arms + observations["side"]


def _sum_groups(observations: Observations, groups: np.ndarray, values: np.ndarray) -> Floats:
    group_count = 2 * observations.arm_count
    sums = np.bincount(groups, values, observations.unit_count * group_count)
    return sums.reshape(-1, group_count).astype(float)
