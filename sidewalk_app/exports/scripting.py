"""A study's results as Python objects, given Python values for the API's parameters."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from rest_framework.exceptions import ValidationError

from pipeline.errors import SidewalkError
from sidewalk_app.analytics.kinds import MAIN_KIND
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.analytics.tables import mark_simulated
from sidewalk_app.core.api import QuerySerializer, format_validation_errors
from sidewalk_app.exports import formats, services
from sidewalk_app.exports.metadata import build_metadata
from sidewalk_app.exports.serializers import (
    ExportSerializer,
    MapImageSerializer,
    TableSerializer,
    build_export_options,
)
from sidewalk_app.exports.tables import HourTable
from sidewalk_app.maps.comparisons import places, serializers
from sidewalk_app.maps.comparisons.compare import Comparison
from sidewalk_app.maps.comparisons.impact import Impact, ImpactOptions, rename_estimate
from sidewalk_app.maps.parameters import build_selection
from sidewalk_app.maps.serializers import FilterSerializer
from sidewalk_app.maps.unit_types import CELLS, resolve_unit_type
from sidewalk_app.studies.selectors import get_study_by_name

if TYPE_CHECKING:
    import geopandas as gpd
    from matplotlib.figure import Figure

type PlaceInput = gpd.GeoDataFrame | gpd.GeoSeries | str | os.PathLike[str]
type Parameters = Mapping[str, Any]


def read_table(study_name: str, table_name: str, parameters: Parameters) -> gpd.GeoDataFrame:
    """Return an export table with its geometry. The rows of `hours` have none."""
    # Deferred because GeoPandas is slow to import, and the export command does not need it.
    import geopandas as gpd

    selection, query = _parse(study_name, {**parameters, "table": table_name}, TableSerializer)
    table = services.build_table(selection, build_export_options(selection, query))
    frame = pd.concat(table.iter_chunks(), ignore_index=True)
    has_geometry = not isinstance(table, HourTable)
    geometries = formats.build_geometries(table, frame) if has_geometry else [None] * len(frame)
    geo_frame = gpd.GeoDataFrame(frame, geometry=gpd.GeoSeries(geometries, crs="EPSG:4326"))
    geo_frame.attrs["sidewalk"] = build_metadata(table)
    return geo_frame


def compare_groups(study_name: str, parameters: Parameters) -> pd.DataFrame:
    """Return a row for each measure of the comparison that `parameters` describe."""
    selection, query = _parse(study_name, parameters, serializers.ComparisonSerializer)
    comparison = serializers.build_comparison(selection, query)
    return _describe_result(comparison, comparison.overall)


def estimate_impact(
    study_name: str, treated: PlaceInput, control: PlaceInput | None, parameters: Parameters
) -> pd.DataFrame:
    """Return a row for each measure of the impact on `treated`."""
    selection, query = _parse(study_name, parameters, serializers.ImpactDatesSerializer)
    impact = Impact(
        selection,
        _read_place(selection, treated, "treated"),
        None if control is None else _read_place(selection, control, "control"),
        ImpactOptions.from_query(query),
    )
    return _describe_result(impact, rename_estimate(impact.overall))


def plot_map(study_name: str, parameters: Parameters) -> Figure:
    """Return the figure that the export `map` writes as PNG."""
    # Deferred because Matplotlib is slow to import.
    from sidewalk_app.maps import figures

    selection, query = _parse(study_name, {"kind": MAIN_KIND, **parameters}, MapImageSerializer)
    unit_type = resolve_unit_type(query.get("unit", CELLS), query["resolution"])
    return figures.plot_map(
        selection, unit_type, query["layer"], query.get("bbox"), query["area_file"]
    )


def plot_count_sdi(study_name: str, parameters: Parameters) -> Figure:
    """Return the findings' plot of count against SDI."""
    # Deferred because Matplotlib is slow to import.
    from sidewalk_app.maps import figures

    selection, _ = _parse(study_name, {"kind": MAIN_KIND, **parameters}, FilterSerializer)
    return figures.plot_count_sdi(selection)


def write_export(study_name: str, output_path: Path, parameters: Parameters) -> None:
    """Write the export that `parameters` describe, in the format of `output_path`'s extension."""
    extension = output_path.suffix.lower().lstrip(".")
    file_format = "parquet" if extension == "geoparquet" else extension
    selection, query = _parse(study_name, {**parameters, "format": file_format}, ExportSerializer)
    services.save_export(selection, build_export_options(selection, query), output_path)


def _parse(
    study_name: str, parameters: Parameters, serializer_class: type[QuerySerializer]
) -> tuple[Selection, dict[str, Any]]:
    study = get_study_by_name(study_name)
    texts = {name: _format_value(value) for name, value in parameters.items() if value is not None}
    try:
        query = serializer_class.parse(texts)
        return build_selection(study, query), query
    except ValidationError as error:
        raise SidewalkError(" ".join(format_validation_errors(error))) from None


def _format_value(value: Any) -> str:
    """Return `value` as in a query string. An empty list would otherwise mean no filter."""
    if isinstance(value, date):
        return f"{value:%Y-%m-%d}"
    if isinstance(value, Iterable) and not isinstance(value, str):
        items = [_format_value(item) for item in value]
        if not items:
            raise SidewalkError("A filter is an empty list. Pass None for no filter.")
        return ",".join(items)
    return str(value)


def _read_place(selection: Selection, source: PlaceInput, parameter: str) -> places.Place:
    if isinstance(source, str | os.PathLike):
        return places.read_place(selection, Path(source))
    if source.crs is None:
        raise SidewalkError(f"{parameter} has no coordinate system. Give it one with set_crs.")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, f"{parameter}.geojson")
        path.write_text(source.geometry.to_crs("EPSG:4326").to_json())
        return replace(places.read_place(selection, path), label=f"the {parameter} places")


def _describe_result(result: Comparison | Impact, table: pd.DataFrame) -> pd.DataFrame:
    table = mark_simulated(table.set_index("measure"), result.selection.study)
    table.attrs = {
        "summary": result.summary,
        "labels": list(result.groups.labels),
        "matched_on": result.groups.matched_on,
        "cautions": result.cautions,
    }
    return table
