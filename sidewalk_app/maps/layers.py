"""A layer's values, color classes and legend, for places or single views."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pipeline.errors import SidewalkError
from pipeline.evaluation.error_model import ErrorModel
from pipeline.measures.basic_counts import SEAT_MEASURES
from pipeline.measures.entropy import compute_entropy
from pipeline.measures.intervals import SMALL_SAMPLE_VISITS, estimate_measure
from pipeline.measures.sample import SpatialUnits
from pipeline.tables.columns import CELL_MEASURES
from sidewalk_app.analytics.filters import Filters
from sidewalk_app.analytics.kinds import MAIN_KIND
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.annotation.error_models import has_benchmark_labels
from sidewalk_app.annotation.validation import describe_validation
from sidewalk_app.maps import legends
from sidewalk_app.maps.coder_limits import NOT_MEASURED, describe_measure_limits
from sidewalk_app.maps.corrected_estimates import find_correction
from sidewalk_app.maps.legends import LAYERS, NO_DATA, NO_VALUE
from sidewalk_app.maps.places.base import Places
from sidewalk_app.maps.places.segments import SEGMENTS
from sidewalk_app.maps.places.selectors import UnitType, get_places, get_segment_places
from sidewalk_app.maps.places.tables import build_place_table, find_listed_places, find_spots

MAX_POINTS = 20_000
# The unit type of a layer of single views, which are no places.
VIEWS = "views"
# West, south, east and north, in degrees.
type BoundingBox = tuple[float, ...]

_NO_VALUE_LABELS = {
    **dict.fromkeys(SEAT_MEASURES, "No seat could be told"),
    "spots": "Too few visits to test",
    "entropy_corrected": "People in fewer than two visits",
    "decoupling": "Nobody to measure, or no variation",
}


@dataclass(frozen=True)
class LayerData:
    """One row for each unit, and the legend.

    A row has the layer's `value`, its 95% interval from `low` to `high`, `basis` (the number of
    visits behind the value), `thin` (whether that is a small sample) and `shade` (an index into
    the legend's `classes`, or NO_VALUE or NO_DATA).
    """

    rows: pd.DataFrame
    legend: dict[str, Any]


def build_place_layer(
    selection: Selection, unit_type: UnitType, layer: str, *, compact: bool = False
) -> LayerData:
    """Return `layer`, a key of LAYERS, with the places' measures. The index is that of `Places`.

    If it is `compact`, the only measures are `views` and `people`.
    """
    places = get_places(selection, unit_type)
    units = places.group_views(selection)
    if compact:
        rows = _count_views_and_people(selection, places, units, places.table)
    else:
        table = build_place_table(selection, places, units, intervals=False)
        rows = table[[*places.table, *CELL_MEASURES]]
    return _build_layer(selection, unit_type, layer, units, rows)


def build_compact_segment_layer(selection: Selection, layer: str) -> LayerData:
    """Return `layer` for street sides, with only `views`, `people` and the side's `index`.

    `index` is as in `SegmentPlaces.sides`. The other measures would double the time for a city.
    """
    places = get_segment_places(selection)
    units = places.group_views(selection)
    rows = _count_views_and_people(selection, places, units, pd.DataFrame({"index": places.sides}))
    return _build_layer(selection, SEGMENTS, layer, units, rows)


def build_view_layer(selection: Selection, layer: str, bbox: BoundingBox | None) -> LayerData:
    """Return `layer` for the views in `bbox`, or for MAX_POINTS evenly spaced ones among them.

    `bbox` may cross the antimeridian. The legend's `in_view` counts all the views in it.
    """
    lat = selection.get_column("lat")
    lon = selection.get_column("lon")
    west, south, east, north = bbox or (-180, -90, 180, 90)
    lon_span = 360 if east - west >= 360 else (east - west) % 360
    in_bbox = np.flatnonzero(((lon - west) % 360 <= lon_span) & (lat >= south) & (lat <= north))
    point_count = min(len(in_bbox), MAX_POINTS)
    indices = in_bbox[np.linspace(0, len(in_bbox) - 1, point_count).astype(int)]

    units = SpatialUnits(selection.sample.take(indices), np.arange(point_count), point_count)
    names = ("pk", "lat", "lon", "heading", "side")
    points = pd.DataFrame({name: selection.get_column(name)[indices] for name in names})
    points = points.rename(columns={"pk": "view"})
    points = points.assign(views=1, people=units.sample.get_values("count"))
    data = _build_layer(selection, VIEWS, layer, units, points)
    return LayerData(data.rows.assign(thin=False), data.legend | {"in_view": len(in_bbox)})


def compute_class_breaks(selection: Selection, unit_type: UnitType, layer: str) -> list[float]:
    """Return the values between the color classes of `layer`. No filter changes them."""
    return legends.compute_breaks(layer, _get_reference_values(selection, unit_type, layer))


def _count_views_and_people(
    selection: Selection, places: Places, units: SpatialUnits, identifiers: pd.DataFrame
) -> pd.DataFrame:
    """Return the listed places' rows of `identifiers`, with `views` and `people`."""
    view_counts = units.sum_views()
    person_counts = units.sum_views(units.sample.get_values("count")).astype(np.int64)
    is_listed = find_listed_places(places, view_counts, places.count_views(selection.failed_mask))
    return identifiers.assign(views=view_counts, people=person_counts)[is_listed]


def _build_layer(
    selection: Selection, unit_type: UnitType, layer: str, units: SpatialUnits, rows: pd.DataFrame
) -> LayerData:
    """Add the layer's columns to `rows`, whose index holds indices into `units`."""
    legend = _describe_layer(selection, layer)
    model = None
    if selection.corrected:
        correction = find_correction(selection, layer, for_single_views=unit_type == VIEWS)
        model = correction.model
        legend["correction"] = {"applied": model is not None, "note": correction.note}
        if model:
            legend["title"] += ", corrected"
    elif has_benchmark_labels(selection.study):
        legend["correction"] = {"applied": False, "note": ""}
    columns = _compute_columns(units, layer, model)
    if layer == "spots":
        if unit_type == VIEWS:
            raise SidewalkError("Hot spots are found among cells, areas or streets, not views.")
        spots = find_spots(get_places(selection, unit_type), units)
        shades = pd.Index(list(legends.SPOT_CLASSES)).get_indexer(pd.Index(spots))
        legend["classes"] = legends.build_spot_classes()
    elif layer == "count_sdi":
        counts = _get_reference_values(selection, unit_type, "count")
        sdi_values = _get_reference_values(selection, unit_type, "sdi")
        count_breaks = legends.compute_terciles(counts, default=(2, 5))
        sdi_breaks = legends.compute_terciles(sdi_values, default=(1.5, 3))
        count_levels = np.digitize(units.compute_mean("count"), count_breaks)
        shades = 3 * np.digitize(columns["value"], sdi_breaks) + count_levels
        shades[np.isnan(columns["value"])] = NO_VALUE
        legend["axes"] = {"count": count_breaks, "sdi": sdi_breaks}
        legend["classes"] = legends.build_bivariate_classes()
    elif not legend["measured"]:
        shades = np.full(units.unit_count, NO_VALUE)
        legend |= {"breaks": [], "classes": [], "low": "", "high": "", "no_value": NOT_MEASURED}
    else:
        breaks = compute_class_breaks(selection, unit_type, layer)
        shades = legends.classify_values(layer, breaks, columns["value"])
        legend["breaks"] = breaks
        legend["classes"] = legends.build_classes(layer, breaks)
    columns["shade"] = np.where(units.sum_views() > 0, shades, NO_DATA)

    unit_indices = rows.index.to_numpy()
    layer_rows = pd.DataFrame(
        {name: column[unit_indices] for name, column in columns.items()}, index=rows.index
    )
    return LayerData(pd.concat([rows, layer_rows], axis=1), legend)


def _describe_layer(selection: Selection, layer: str) -> dict[str, Any]:
    """Return the part of the legend that does not depend on the color classes."""
    definition = LAYERS[layer]
    legend: dict[str, Any] = {
        "layer": layer,
        "title": definition.title,
        "meaning": definition.meaning,
        "low": definition.low_label,
        "high": definition.high_label,
        "percent": definition.is_share,
        "no_value": _NO_VALUE_LABELS.get(layer, "Nobody to measure"),
        "validation": describe_validation(selection.study, layer),
        "measured": layer not in selection.unmeasured,
    }
    if not all(coverage.measures(layer) for coverage in selection.coverages):
        legend["no_value"] += ", or not measured"
    if caution := describe_measure_limits(selection, layer):
        legend["caution"] = caution
    return legend


def _compute_columns(
    units: SpatialUnits, layer: str, model: ErrorModel | None = None
) -> dict[str, np.ndarray]:
    """Return the columns that LayerData describes, except `shade`, for every unit."""
    low = high = np.full(units.unit_count, np.nan)
    if layer == "coverage":
        value = units.sum_views().astype(float)
        visit_counts = units.sum_visits()
    elif layer == "entropy":
        value = compute_entropy(units.count_bins())
        visit_has_people = units.sum_by_visit(units.sample.bins.sum(axis=0)) > 0
        visit_counts = units.sum_visits(visit_has_people).astype(int)
    else:
        estimate = estimate_measure(units, "sdi" if layer in ("spots", "count_sdi") else layer)
        if model:
            estimate = model.correct_estimate(estimate, units)
        value = estimate.value
        low = estimate.low
        high = estimate.high
        visit_counts = estimate.visits
    # Coverage is an exact count, not an estimate from a sample.
    is_small_sample = (visit_counts < SMALL_SAMPLE_VISITS) & (layer != "coverage")
    return {
        "value": value,
        "low": low,
        "high": high,
        "basis": visit_counts,
        "thin": is_small_sample,
    }


def _get_reference_values(selection: Selection, unit_type: UnitType, layer: str) -> np.ndarray:
    """Return the values that class breaks are computed from: those of units with enough visits.

    They come from the study as pages first show it, so that a filter never changes what a color
    means.
    """

    if unit_type == VIEWS:
        return np.empty(0)
    places = get_places(selection, unit_type)

    def compute_values() -> np.ndarray:
        reference = Selection(selection.study, Filters(kind=MAIN_KIND))
        reference_units = get_places(reference, unit_type).group_views(reference)
        columns = _compute_columns(reference_units, layer)
        return columns["value"][~columns["thin"] & (columns["basis"] > 0)]

    key = ("reference_values", places.key, layer)
    return selection.snapshot.get_or_compute(key, compute_values)
