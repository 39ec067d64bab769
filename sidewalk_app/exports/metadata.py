"""The metadata of an exported table: its data dictionary, models, weights and filters."""

from dataclasses import asdict
from importlib.metadata import version
from itertools import filterfalse
from typing import Any

from pipeline.measures.views import PAPER_WEIGHTS
from pipeline.tables.dictionary import describe_column, is_reserved_place_column
from sidewalk_app.analytics.own_columns import describe_attribute_columns
from sidewalk_app.analytics.tables import RowTable
from sidewalk_app.exports.tables import ExportTable, UnitTable
from sidewalk_app.maps.coder_limits import describe_coder_limits
from sidewalk_app.maps.places.segments import SegmentPlaces

SIMULATED_WARNING = "SIMULATED DATA. These figures describe a made-up city, not a real place."


def build_metadata(table: ExportTable) -> dict[str, Any]:
    """Return the content of about.json, which other formats store under the key `sidewalk`."""
    selection = table.selection
    study = selection.study
    metadata: dict[str, Any] = {"study": study.name, "simulated": study.simulated}
    if study.simulated:
        metadata["warning"] = SIMULATED_WARNING
    if caution := describe_coder_limits(selection):
        metadata["caution"] = caution
    metadata["not_measured"] = selection.describe_unmeasured()
    metadata["table"] = table.name
    metadata["made_with"] = f"Sidewalk {version('sidewalk')}"
    metadata["filters"] = selection.filters.to_parameters()
    metadata["periods"] = {
        name: choice.schedule for name, choice in selection.filters.period_choices.items()
    }
    if isinstance(table, UnitTable) and table.name == "cells":
        metadata["resolution"] = table.resolution
    metadata["weights"] = asdict(PAPER_WEIGHTS)
    metadata["models"] = selection.get_model_sets()
    own_descriptions = {}
    if isinstance(table, RowTable):
        own_descriptions = describe_attribute_columns(selection.snapshot)
    if isinstance(table, UnitTable):
        own_headers = filterfalse(is_reserved_place_column, table.places.own_columns)
        own_descriptions = dict.fromkeys(own_headers, "A column of the user's layer.")
        if isinstance(table.places, SegmentPlaces) and table.places.streets.credit:
            metadata["streets"] = table.places.streets.credit
    metadata["columns"] = {
        column: own_descriptions.get(column) or describe_column(column, table.name)
        for column in table.get_column_names()
    }
    return metadata
