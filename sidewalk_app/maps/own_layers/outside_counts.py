"""A layer's own pedestrian counts against the people per view at the same sites."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pipeline.measures.findings import compute_pearson
from pipeline.measures.intervals import estimate_measure
from pipeline.tables.feature_columns import parse_number_column
from sidewalk_app.analytics.filters import ParameterError
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.analytics.tables import convert_to_records
from sidewalk_app.maps.places.features import get_feature_places
from sidewalk_app.maps.places.storage import StoredLayer

COUNT_MEASURES = ("count", "walking_count", "cycling_count")
RADII_METERS = (50, 100, 200)
# The lower end of the interval of a rank correlation that is called strong.
STRONG_CORRELATION = 0.5
MAX_PLOTTED_SITES = 1000


@dataclass(frozen=True)
class CountCheck:
    """The `sites` that have both counts, and Spearman's `correlation` as `n`, `r`, `low`, `high`.

    `left_out` counts the other sites, by the reason: `no_count`, `zero` or `no_views`.
    """

    sites: pd.DataFrame
    correlation: dict[str, float]
    left_out: dict[str, int]

    @property
    def verdict(self) -> str:
        """One sentence on whether the two counts order the sites alike."""
        low = self.correlation["low"]
        if np.isnan(low) and len(self.sites) >= 5 and self.correlation["r"] > 0:
            return "The two counts put these sites in the same order."
        if np.isnan(low):
            return "Too few sites have different counts from both sources to tell."
        if low >= STRONG_CORRELATION:
            return "The two counts agree well on which sites are busier."
        if low > 0:
            return "Sites that are busier by your count tend to be busier in the photos."
        if self.correlation["high"] < 0:
            return "The two counts disagree: your busier sites are quieter in the photos."
        return "These sites do not show that the two counts agree."


def list_count_columns(layer: StoredLayer) -> list[str]:
    """Return the headers of the layer's columns of numbers."""
    columns = layer.own_columns.items()
    return [str(header) for header, values in columns if parse_number_column(values) is not None]


def check_counts(
    selection: Selection,
    layer: StoredLayer,
    header: str,
    *,
    measure: str,
    radius_meters: float,
    keep_zeros: bool,
) -> CountCheck:
    """Compare the column `header` with `measure`. Cities often write 0 for a site not counted."""
    outside_counts = None
    if header in layer.own_columns:
        outside_counts = parse_number_column(layer.own_columns[header])
    if outside_counts is None:
        raise ParameterError("column", f"{layer.name} has no column of numbers named {header!r}.")
    places = get_feature_places(selection, layer, radius_meters)
    estimate = estimate_measure(places.group_views(selection), measure)
    sites = places.table.assign(
        outside_count=outside_counts,
        value=estimate.value,
        low=estimate.low,
        high=estimate.high,
        visits=estimate.visits,
        thin=estimate.is_small_sample,
    )
    reasons = {
        "no_count": ~(outside_counts >= 0),
        "zero": (outside_counts == 0) & (not keep_zeros),
        "no_views": sites["value"].isna(),
    }
    left_out = {}
    for reason, is_left_out in reasons.items():
        left_out[reason] = int(is_left_out[sites.index].sum())
        sites = sites[~is_left_out[sites.index]]
    ranks = sites[["outside_count", "value"]].rank().to_numpy().T
    sites = sites.sort_values("outside_count", ascending=False)
    return CountCheck(sites, compute_pearson(ranks[0], ranks[1]), left_out)


def build_scatter_plot(sites: pd.DataFrame) -> dict[str, Any]:
    """Lay out `sites` and the axes' ticks, in percent of the plot from its lower left corner."""
    # Deferred because Matplotlib is slow to import.
    from matplotlib.ticker import MaxNLocator

    step = -(-len(sites) // MAX_PLOTTED_SITES)
    sites = sites.iloc[::step]
    locator = MaxNLocator(5, steps=[1, 2, 5])
    highest_value = max(sites["value"].max(), sites["high"][~sites["thin"]].max(), 0.1)
    x_ticks = locator.tick_values(0, max(sites["outside_count"].max(), 1))
    y_ticks = locator.tick_values(0, highest_value)
    points = sites.assign(
        x=100 * sites["outside_count"] / x_ticks[-1],
        y=100 * sites["value"] / y_ticks[-1],
        bottom=100 * sites["low"] / y_ticks[-1],
        height=100 * (sites["high"].clip(upper=y_ticks[-1]) - sites["low"]) / y_ticks[-1],
    )
    return {
        "points": convert_to_records(points),
        "x_ticks": [(f"{tick:,.10g}", 100 * tick / x_ticks[-1]) for tick in x_ticks],
        "y_ticks": [(f"{tick:,.10g}", 100 * tick / y_ticks[-1]) for tick in y_ticks],
    }
