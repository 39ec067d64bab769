"""A selection's measures in each hour of the day, and in each period."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pipeline.measures.intervals import estimate_measure
from pipeline.measures.sample import SpatialUnits
from pipeline.measures.stances import STANCES
from sidewalk_app.analytics.selection import Selection

HOURS_PER_DAY = 24
TIME_MEASURES = ("count", "sdi", *(f"{name}_count" for name in (*STANCES, "in_group")))


def build_hour_table(
    selection: Selection,
    view_indices: np.ndarray | None = None,
    measures: Sequence[str] = TIME_MEASURES,
) -> pd.DataFrame:
    """Return a row for each local `hour`, over the selected views that have a trusted time.

    `view_indices` restricts them to those snapshot indices.
    """
    second = selection.snapshot.trusted_second[selection.indices]
    rows = np.flatnonzero(_is_in_scope(selection, view_indices) & ~np.isnan(second))
    hours = (second[rows] // 3600).astype(np.intp)
    table = _measure_units(
        SpatialUnits(selection.sample.take(rows), hours, HOURS_PER_DAY), measures
    )
    table.insert(0, "hour", range(HOURS_PER_DAY))
    return table


def build_period_table(
    selection: Selection,
    view_indices: np.ndarray | None = None,
    measures: Sequence[str] = TIME_MEASURES,
) -> pd.DataFrame:
    """Like `build_hour_table`, but by period. A view counts in every period that holds it."""
    choices = selection.filters.period_choices.values()
    is_in_scope = _is_in_scope(selection, view_indices)
    rows_by_period = [
        np.flatnonzero(
            is_in_scope & selection.snapshot.match_periods([choice.name])[selection.indices]
        )
        for choice in choices
    ]
    view_periods = np.repeat(np.arange(len(choices)), [len(rows) for rows in rows_by_period])
    sample = selection.sample.take(np.concatenate(rows_by_period))
    table = _measure_units(SpatialUnits(sample, view_periods, len(choices)), measures)
    return pd.DataFrame(list(choices)).join(table)


def _is_in_scope(selection: Selection, view_indices: np.ndarray | None) -> np.ndarray:
    if view_indices is None:
        return np.ones(len(selection.indices), bool)
    return np.isin(selection.indices, view_indices)


def _measure_units(units: SpatialUnits, measures: Sequence[str]) -> pd.DataFrame:
    columns = {"views": units.sum_views(), "visits": units.sum_visits()}
    for measure in measures:
        estimate = estimate_measure(units, measure)
        columns[measure] = estimate.value
        columns[f"{measure}_low"] = estimate.low
        columns[f"{measure}_high"] = estimate.high
    return pd.DataFrame(columns)
