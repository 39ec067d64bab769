"""The paper's measures for H3 cells or any other spatial units, with their intervals."""

from typing import Any

import numpy as np
import pandas as pd

from pipeline.measures import hexes
from pipeline.measures.basic_counts import MAIN_MEASURES, SEAT_MEASURES
from pipeline.measures.entropy import compute_entropy
from pipeline.measures.intervals import estimate_corrected_entropy, estimate_measure
from pipeline.measures.sample import MEAN_MEASURES, Sample, SpatialUnits
from pipeline.measures.views import TALLY_COLUMNS
from pipeline.measures.visits import assign_visits, parse_local_times
from pipeline.taxonomy import ENTROPY_BINS


def build_unit_table(units: SpatialUnits, *, intervals: bool = True) -> pd.DataFrame:
    """Return one row for each unit. A unit with no analyzed view has null counts, not zeros.

    Without `intervals`, the table has only the measures, and no entropy bins.
    """
    bins = units.count_bins()
    columns: dict[str, Any] = {"views": units.sum_views(), "people": units.count_people("count")}
    if not intervals:
        columns |= {name: units.compute_mean(name) for name in MEAN_MEASURES}
        columns["entropy"] = compute_entropy(bins)
        return pd.DataFrame(columns)

    estimates = {name: estimate_measure(units, name) for name in MEAN_MEASURES}
    columns |= {name: estimate.value for name, estimate in estimates.items()}
    columns["entropy"] = compute_entropy(bins)
    columns |= {name: units.count_people(name) for name in ENTROPY_BINS}
    columns["photos"] = units.count_photos()
    columns["visits"] = units.sum_visits()
    estimates["entropy_corrected"] = estimate_corrected_entropy(units, bins)
    columns["entropy_corrected"] = estimates["entropy_corrected"].value
    for name, estimate in estimates.items():
        columns[f"{name}_low"] = estimate.low
        columns[f"{name}_high"] = estimate.high
    for name in ("sdi", "decoupling"):
        columns[f"{name}_shrunk"] = estimates[name].shrunk
    columns["thin"] = estimates["sdi"].is_small_sample
    return pd.DataFrame(columns)


def build_basic_count_table(units: SpatialUnits) -> pd.DataFrame:
    """Return the basic counts of each unit, with intervals for all but those of seats."""
    estimates = {name: estimate_measure(units, name) for name in MAIN_MEASURES}
    columns: dict[str, Any] = {name: estimate.value for name, estimate in estimates.items()}
    columns |= {name: units.compute_mean(name) for name in SEAT_MEASURES}
    for name, estimate in estimates.items():
        columns[f"{name}_low"] = estimate.low
        columns[f"{name}_high"] = estimate.high
    columns["only_standing"] = units.count_people("only_standing")
    return pd.DataFrame(columns)


def cell_table(views: pd.DataFrame, resolution: int = hexes.DEFAULT_RESOLUTION) -> pd.DataFrame:
    """Return one row for each H3 cell that holds a view.

    `views` has `lat` and `lon` in degrees, the TALLY_COLUMNS, and `photo`, which is equal for the
    views of one photo. `captured_at`, as local ISO 8601 text, is optional: without it, nearby
    photos are one visit. A view without a position counts only in the z-scores.
    """
    views = views.sort_values("photo")
    photo = pd.factorize(views["photo"])[0]
    timestamps = views.get("captured_at", pd.Series("", views.index)).fillna("")
    day, second = parse_local_times(timestamps.tolist())
    visit = assign_visits(
        photo, views["lat"].to_numpy(float), views["lon"].to_numpy(float), day, second
    )
    sample = Sample.from_tallies(photo, views[list(TALLY_COLUMNS)], visit, day)
    view_cells = hexes.locate_cells(views["lat"], views["lon"], resolution)
    located_rows = np.flatnonzero(view_cells)
    cells, view_units = np.unique(view_cells[located_rows], return_inverse=True)
    units = SpatialUnits(sample.take(located_rows), view_units, len(cells))
    table = build_unit_table(units).join(build_basic_count_table(units))
    lat, lon = hexes.get_cell_centers(cells).T
    return pd.DataFrame({"hex_id": hexes.format_hex_ids(cells), "lat": lat, "lon": lon}).join(table)
