"""The paper's analysis, on any sample. `cells` is always a result of `build_unit_table`."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from pipeline.measures.correlations import (
    MIN_CLUSTERS,
    SEPARATE_DAYS,
    compute_pearson,
    correlate_separate_days,
    could_be_model_noise,
    judge_correlations,
)
from pipeline.measures.sample import Sample, SpatialUnits
from pipeline.measures.views import (
    LEVELS,
    PAPER_WEIGHTS,
    Floats,
    IndexWeights,
    compute_index_values,
)

CORRELATED_MEASURES = (("count", "sdi"), ("count", "wgi"), ("count", "wdi"), ("wgi", "wdi"))
ALTERNATIVE_WEIGHTS = (
    IndexWeights(grouping=(1, 1.5, 2)),
    IndexWeights(grouping=(1, 2, 4)),
    IndexWeights(dwelling=(1, 3, 5)),
)
# A view is a fair example only if its SDI rests on at least this share of its people.
MIN_WEIGHTED_SHARE = 0.75
# A corridor's SDI is under this fraction of the way from 1, the minimum, to the study's SDI.
MAX_CORRIDOR_FRACTION = 0.6
# The shrunk SDI that labels have corrected. A table that has this column is ranked by it.
RANKING_COLUMN = "sdi_corrected_shrunk"


def compute_correlations(
    sample: Sample, cells: pd.DataFrame, units: SpatialUnits | None = None
) -> pd.DataFrame:
    """Correlate the indices over views, and count with entropy over cells.

    With the `units` behind `cells`, a last row has the result of `correlate_separate_days`. Each
    row has a `verdict`, and has no `r` if that is unreliable.
    """
    rows = []
    for x, y in CORRELATED_MEASURES:
        correlation = compute_pearson(
            sample.get_values(x), sample.get_values(y), sample.visit, sample.day
        )
        rows.append({"x": x, "y": y, "over": "views"} | correlation)
    for y in ("entropy", "entropy_corrected"):
        correlation = compute_pearson(cells["count"].to_numpy(), cells[y].to_numpy())
        rows.append({"x": "count", "y": y, "over": "cells"} | correlation)
    if units is not None:
        rows.append(
            {"x": "count", "y": "sdi", "over": SEPARATE_DAYS} | correlate_separate_days(units)
        )
    return judge_correlations(pd.DataFrame(rows), is_noise=could_be_model_noise(sample))


def compute_sensitivity(sample: Sample, extra_weights: Iterable[IndexWeights] = ()) -> pd.DataFrame:
    """Return one row for each weighting, with two correlations of its SDI over views.

    `rho` is Spearman's with the paper's SDI, and `r` is Pearson's with the count. Both are NaN
    for a sample whose correlations are unreliable.
    """
    has_sdi = ~np.isnan(sample.get_values("sdi"))
    if len(pd.unique(sample.visit[has_sdi])) < MIN_CLUSTERS or could_be_model_noise(sample):
        has_sdi[:] = False
    tallies = sample.tallies[: 1 + len(LEVELS), has_sdi]
    baseline_ranks = _compute_ranks(compute_index_values(tallies)[-1])
    rows = []
    for weights in (PAPER_WEIGHTS, *ALTERNATIVE_WEIGHTS, *extra_weights):
        sdi = compute_index_values(tallies, weights)[-1]
        rho = compute_pearson(baseline_ranks, _compute_ranks(sdi))["r"]
        r = compute_pearson(tallies[0], sdi)["r"]
        rows.append(
            {"grouping": weights.grouping, "dwelling": weights.dwelling, "rho": rho, "r": r}
        )
    return pd.DataFrame(rows)


def find_contrasting_views(
    sample: Sample, is_flat: np.ndarray, limit: int = 3
) -> list[tuple[int, int]]:
    """Return pairs of rows of `sample` with an equal count and its lowest and highest SDI.

    It takes the `limit` counts with the widest range of SDI, favoring larger counts, and returns
    them in ascending order of count. A pair is never from one visit, where the models' noise could
    be the whole difference, and its views are equal in `is_flat`, since the counts of a flat photo
    and a sideview are not comparable.
    """
    if could_be_model_noise(sample):
        return []
    counts = sample.get_values("count")
    weighted_counts = sample.tallies[1 : 1 + len(LEVELS)].sum(axis=0)
    is_eligible = (counts >= 2) & (weighted_counts >= MIN_WEIGHTED_SHARE * counts)
    views = pd.DataFrame({"count": counts, "is_flat": is_flat, "sdi": sample.get_values("sdi")})
    sdi_by_count = views[is_eligible].groupby(["count", "is_flat"])["sdi"]
    pairs = pd.DataFrame({"low": sdi_by_count.idxmin(), "high": sdi_by_count.idxmax()})
    ranges = sdi_by_count.max() - sdi_by_count.min()
    pair_visits = sample.visit[pairs.to_numpy(int)]
    is_contrast = (ranges > 0) & (pair_visits[:, 0] != pair_visits[:, 1])
    priorities = ranges * np.sqrt(ranges.index.get_level_values("count").to_numpy(float))
    is_selected = pairs.index.isin(priorities[is_contrast].nlargest(limit).index)
    return [(int(low), int(high)) for low, high in pairs[is_selected].to_numpy()]


def rank_lingering_cells(cells: pd.DataFrame, limit: int = 10) -> pd.DataFrame:
    """Return cells above the study's SDI, by descending shrunk SDI. Small samples are left out."""
    is_social = cells["sdi"] > _compute_study_mean(cells, "sdi")
    return cells[~cells["thin"] & is_social].nlargest(
        limit, RANKING_COLUMN if RANKING_COLUMN in cells else "sdi_shrunk"
    )


def rank_corridor_cells(cells: pd.DataFrame, limit: int = 10) -> pd.DataFrame:
    """Return cells that are busier and far less social than the study, by shrunk decoupling.

    Small samples are left out.
    """
    study_sdi = _compute_study_mean(cells, "sdi")
    is_busy = cells["count"] > _compute_study_mean(cells, "count")
    is_unsocial = cells["sdi"] - 1 < MAX_CORRIDOR_FRACTION * (study_sdi - 1)
    is_corridor = ~cells["thin"] & is_busy & is_unsocial & (cells["decoupling"] < 0)
    return cells[is_corridor].nsmallest(limit, "decoupling_shrunk")


def _compute_study_mean(cells: pd.DataFrame, measure: str) -> float:
    known = cells[cells[measure].notna()]
    return float(np.average(known[measure], weights=known["views"])) if len(known) else np.nan


def _compute_ranks(values: Floats) -> Floats:
    """Return ranks from 1, averaged over ties. Rounding keeps equal fractions tied."""
    inverse, distinct = pd.factorize(values.round(9), sort=True)
    tie_counts = np.bincount(inverse, minlength=len(distinct))
    return (np.cumsum(tie_counts) - (tie_counts - 1) / 2)[inverse]
