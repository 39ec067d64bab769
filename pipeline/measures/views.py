"""Each view's tally of its people, and the indices that follow from it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pipeline.measures.stances import STANCE_TALLY_COLUMNS, compute_stance_masks
from pipeline.taxonomy import ACTIVITIES, FLAGS

Floats = NDArray[np.float64]

# Counts of people by grouping and dwelling level. The indices of any weighting follow from these.
LEVELS = tuple(f"g{grouping}d{dwelling}" for grouping in (1, 2, 3) for dwelling in (1, 2, 3))
TALLY_COLUMNS = ("count", *LEVELS, *ACTIVITIES, *FLAGS, *STANCE_TALLY_COLUMNS)
INDICES = ("wgi", "wdi", "sdi")


@dataclass(frozen=True)
class IndexWeights:
    """The weights of a person's three grouping levels and three dwelling levels.

    `grouping` is for alone, in a pair and in a larger group. `dwelling` is for moving, stationary
    and seated.
    """

    grouping: tuple[float, ...] = (1, 2, 3)
    dwelling: tuple[float, ...] = (1, 2, 3)


PAPER_WEIGHTS = IndexWeights()


def tally(people: pd.DataFrame, sideview_ids: Sequence[object] | pd.Series) -> pd.DataFrame:
    """Count people by view. Return the TALLY_COLUMNS, with a row for each of `sideview_ids`.

    `people` has the columns of the `persons` table, and all its views are in `sideview_ids`. A view
    without people gets zeros. A flag that is null, as it is not measured, counts nobody.
    """
    index = pd.Index(sideview_ids, name="sideview_id")
    view_indices = index.get_indexer(pd.Index(people["sideview_id"]))
    dwelling_weights = people["dwelling_weight"].to_numpy(float, na_value=np.nan)
    level_indices = (people["grouping_weight"].to_numpy(float) - 1) * 3 + dwelling_weights - 1
    activity_indices = pd.Index(ACTIVITIES).get_indexer(pd.Index(people["activity"]))
    masks = [
        np.ones(len(people), bool),
        *(level_indices == level for level in range(len(LEVELS))),
        *(activity_indices == activity for activity in range(len(ACTIVITIES))),
        *(people[flag].to_numpy(bool, na_value=False) for flag in FLAGS),
        *compute_stance_masks(people),
    ]
    counts = [np.bincount(view_indices[mask], minlength=len(index)) for mask in masks]
    return pd.DataFrame(dict(zip(TALLY_COLUMNS, counts, strict=True)), index)


def indices(tallies: pd.DataFrame, weights: IndexWeights = PAPER_WEIGHTS) -> pd.DataFrame:
    """Return each view's WGI, WDI and SDI, or NaN where nobody has a known dwelling weight."""
    values = compute_index_values(tallies[list(TALLY_COLUMNS)].to_numpy().T, weights)
    return pd.DataFrame(values.T, tallies.index, list(INDICES))


def compute_index_values(tallies: np.ndarray, weights: IndexWeights = PAPER_WEIGHTS) -> Floats:
    """Return a row for each of INDICES, from a row for each of TALLY_COLUMNS. Columns are views."""
    grouping = np.repeat(weights.grouping, 3)
    dwelling = np.tile(weights.dwelling, 3)
    coefficients = np.array([grouping, dwelling, grouping * dwelling, np.ones(9)], float)
    sums = coefficients @ tallies[1 : 1 + len(LEVELS)].astype(float)
    return divide_or_nan(sums[:3], sums[3])


def compute_decoupling(sdi: Floats, count: Floats) -> Floats:
    """Return zSDI - zcount, with z-scores over the views that have an SDI.

    It is NaN for the other views, and for all views if either measure has no variance.
    """
    is_known = ~np.isnan(sdi)
    decoupling = np.full(len(sdi), np.nan)
    known_sdi = sdi[is_known]
    known_count = count[is_known].astype(float)
    if is_known.any() and np.ptp(known_sdi) > 1e-12 and np.ptp(known_count) > 1e-12:
        decoupling[is_known] = _compute_z_scores(known_sdi) - _compute_z_scores(known_count)
    return decoupling


def divide_or_nan(numerator: np.ndarray, denominator: np.ndarray) -> Floats:
    """Divide element-wise, giving NaN where `denominator` is not positive."""
    return numerator / np.where(denominator > 0, denominator, np.nan)


def _compute_z_scores(values: Floats) -> Floats:
    return (values - values.mean()) / values.std()
