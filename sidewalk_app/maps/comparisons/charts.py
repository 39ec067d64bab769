"""The geometry of the Impact page's two drawings, which its templates render as SVG."""

from datetime import date
from typing import Any

import numpy as np
import shapely

from pipeline.measures.intervals import SMALL_SAMPLE_VISITS
from sidewalk_app.analytics.tables import convert_to_records
from sidewalk_app.maps.comparisons.impact import Impact
from sidewalk_app.maps.map_frame import MapFrame, round_step, shift_toward
from sidewalk_app.maps.svg_map import SvgMap

# The left, top, right and bottom of the trend's plot, in a drawing of DRAWING_SIZE.
PLOT_BOX = (52, 24, 470, 370)
# Each arm's points are shifted sideways, so that their intervals do not hide each other.
ARM_SHIFTS = {"control": -3, "treated": 3}
DRAWING_SIZE = (480, 400)
MAX_MAP_PLACES = 1200
# The map is large enough for at least this many other places around the treated ones.
NEARBY_PLACE_COUNT = 40
# The distance of a street's side from its centerline, in SVG units.
SIDE_OFFSET = 2.5
# From the largest fall to the largest rise.
CHANGE_COLORS = ("#2166ac", "#92c5de", "#d5d1c7", "#f4a582", "#b2182b")


def build_trend_chart(impact: Impact) -> dict[str, Any] | None:
    """Return the series and the axes of the trend, or None if it has no point."""
    trend = impact.compute_trend()
    if trend.empty:
        return None
    left, top, right, bottom = PLOT_BOX
    dates = (
        min(trend["date_from"].min(), impact.first_day),
        max(trend["date_to"].max(), impact.finished),
    )
    trend["is_thin"] = trend["visits"] < SMALL_SAMPLE_VISITS
    trend.loc[trend["is_thin"], ["low", "high"]] = np.nan
    values = trend[["value", "low", "high"]].to_numpy(float)
    step = round_step(max(np.nanmax(values) - np.nanmin(values), 0.01) / 5)
    ticks = step * np.arange(np.nanmin(values) // step, np.nanmax(values) // step + 2)

    def get_x(*days: date) -> float:
        middle = np.mean([day.toordinal() for day in days])
        limits = [dates[0].toordinal(), dates[1].toordinal() + 1]
        return round(float(np.interp(middle, limits, [left + 8, right - 8])), 1)

    def get_y(value: float) -> float:
        return round(float(np.interp(value, ticks[[0, -1]], [bottom, top])), 1)

    series = {}
    for arm, shift in ARM_SHIFTS.items():
        points = convert_to_records(trend[trend["arm"] == arm])
        for point in points:
            point["x"] = get_x(point["date_from"], point["date_to"]) + shift
            for name in ("value", "low", "high"):
                point[f"{name}_y"] = None if point[name] is None else get_y(point[name])
        series[arm] = points
    return {
        "series": series,
        "ticks": [(tick, get_y(tick)) for tick in ticks],
        "dates": dates,
        "change_x": get_x(impact.first_day),
    }


def build_change_map(impact: Impact) -> dict[str, Any] | None:
    """Return the colored places around the treated ones, or None if no place has a change."""
    table = impact.compute_place_changes()
    if table.empty:
        return None
    aspect = DRAWING_SIZE[0] / DRAWING_SIZE[1]
    treated_positions = shapely.get_coordinates(impact.treated.shape)
    if not len(treated_positions):
        treated_positions = table[["lon", "lat"]].to_numpy()
    treated_frame = MapFrame.from_positions(treated_positions, aspect)
    distances = np.hypot(*treated_frame.project(table[["lon", "lat"]].to_numpy()).T)
    table = table.take(np.lexsort([distances, ~table["treated"]])[:MAX_MAP_PLACES])
    shapes = impact.row_places.get_shapes(table.index.to_numpy())
    framed_shapes = shapes[: table["treated"].sum() + NEARBY_PLACE_COUNT]
    positions = np.concatenate([shapely.get_coordinates(framed_shapes), treated_positions])
    frame = MapFrame.from_positions(positions, aspect)
    drawing = SvgMap(frame, DRAWING_SIZE)
    shapes = frame.project_shapes(shapes)
    is_visible = shapely.intersects(frame.box, shapes)
    table = table[is_visible]
    shapes = shapes[is_visible]
    has_lines = shapely.get_dimensions(shapes[0]) == 1
    if has_lines:
        offset = 2 * frame.half_size[0] * SIDE_OFFSET / DRAWING_SIZE[0]
        shapes = shift_toward(shapes, frame.project(table[["lon", "lat"]].to_numpy()), offset)

    step = round_step(max(table["difference"].abs().median(), 0.001))
    breaks = step * np.array([-2, -1, 1, 2])
    records = convert_to_records(table)
    for record, index, shape in zip(records, table.index, shapes, strict=True):
        record["path"] = drawing.format_path(shape)
        record["color"] = CHANGE_COLORS[np.digitize(record["difference"], breaks)]
        record["map_query"] = impact.row_places.format_map_query(index)
    return drawing.describe_background(impact.selection.study) | {
        # Larger areas come first, so that they hide no smaller ones.
        "places": [records[row] for row in np.argsort(-shapely.area(shapes), kind="stable")],
        "has_lines": has_lines,
        "outline": drawing.format_path(frame.project_shapes(np.array([impact.treated.shape]))),
        "classes": list(zip(CHANGE_COLORS, [None, *breaks], [*breaks, None], strict=True)),
    }
