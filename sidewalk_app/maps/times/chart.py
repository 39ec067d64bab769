"""The layout of the chart by hour, which maps/parts/hour_chart.html draws."""

from typing import Any

import numpy as np
import pandas as pd

from pipeline.measures.intervals import RANGES, SMALL_SAMPLE_VISITS

MAX_TICK_INTERVALS = 4
_TICK_STEPS = (1, 2, 2.5, 5, 10)
# The chart spans at least these hours, so that a few hours of photos do not look like a day.
_FIRST_HOUR = 6
_LAST_HOUR = 21


def build_hour_chart(hours: pd.DataFrame, measure: str) -> dict[str, Any] | None:
    """Lay out one measure of a result of `build_hour_table`. Return None if it has no value.

    Positions are percentages of the plot's height. The scale holds every value, and the interval
    of every hour that is no small sample.
    """
    known = hours[hours[measure].notna()]
    if known.empty:
        return None
    is_solid = known["visits"] >= SMALL_SAMPLE_VISITS
    largest = np.nanmax([*known[measure], *known[f"{measure}_high"][is_solid]])
    ticks = _compute_ticks(RANGES[measure][0], largest)

    def get_position(value: float) -> float:
        return round(float(np.interp(value, [ticks[0], ticks[-1]], [0, 100])), 1)

    photographed_hours = hours["hour"][hours["views"] > 0]
    first_hour = min(_FIRST_HOUR, photographed_hours.min())
    last_hour = max(_LAST_HOUR, photographed_hours.max())
    columns = []
    for row in hours.iloc[first_hour : last_hour + 1].to_dict("records"):
        low = row[f"{measure}_low"]
        high = row[f"{measure}_high"]
        columns.append(
            {
                "hour": row["hour"],
                "visits": row["visits"],
                "is_small_sample": row["visits"] < SMALL_SAMPLE_VISITS,
                "value": row[measure],
                "low": low,
                "high": high,
                "position": get_position(row[measure]),
                "low_position": get_position(low),
                "high_position": get_position(high),
                "is_clipped": high > ticks[-1],
                "visit_height": round(100 * row["visits"] / hours["visits"].max(), 1),
            }
        )
    return {
        "measure": measure,
        "columns": columns,
        "ticks": [(f"{tick:g}", get_position(tick)) for tick in ticks],
    }


def _compute_ticks(minimum: float, largest: float) -> np.ndarray:
    """Return round, evenly spaced values from `minimum` to at least `largest`."""
    span = largest - minimum if largest > minimum else 1
    magnitude = 10 ** np.floor(np.log10(span / MAX_TICK_INTERVALS))
    step = next(
        factor * magnitude
        for factor in _TICK_STEPS
        if factor * magnitude * MAX_TICK_INTERVALS >= span - 1e-9
    )
    return minimum + step * np.arange(np.ceil(span / step - 1e-9) + 1)
