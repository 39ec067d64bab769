"""QGIS styles for a GeoPackage, with the classes and colors of the map."""

from dataclasses import dataclass
from itertools import pairwise

import pandas as pd
from django.template.loader import render_to_string

from pipeline.taxonomy import ACTIVITIES
from sidewalk_app.exports.tables import ExportTable, UnitTable
from sidewalk_app.maps import layers, legends

# The layers that get a style, if the table has their column. The first is the default style.
STYLED_LAYERS = ("sdi", "count", "decoupling", "sitting_count", "standing_count")
NO_VALUE_COLOR = "#ffffff"
# GDAL's name for it in a GeoPackage. QGIS applies a style only to the column that it names.
GEOMETRY_COLUMN = "geom"
# As in `legends.classify_values`, so that a value on a break is in the same class in both.
_VALUE_EXPRESSION = 'round("{}", 9)'
_SYMBOL_TYPES = {"Point": "marker", "MultiLineString": "line", "MultiPolygon": "fill"}


@dataclass(frozen=True)
class Rule:
    """A class of a rule-based renderer. `expression` is in QGIS's expression language."""

    label: str
    expression: str
    color: str


def build_style_table(table: ExportTable, geometry_type: str) -> pd.DataFrame:
    """Return the rows of `layer_styles`, the table in which QGIS finds a layer's styles."""
    rules_by_title = _build_rules_by_title(table)
    context = {
        "symbol_type": _SYMBOL_TYPES[geometry_type],
        "has_thin_column": isinstance(table, UnitTable),
    }
    # QGIS lists styles by their time, and repeats those whose times are equal.
    now = pd.Timestamp.now("UTC").floor("s")
    rows = [
        {
            "f_table_catalog": "",
            "f_table_schema": "",
            "f_table_name": table.name,
            "f_geometry_column": GEOMETRY_COLUMN,
            "styleName": title,
            "styleQML": render_to_string("exports/style.qml", context | {"rules": rules}),
            "styleSLD": "",
            "useAsDefault": index == 0,
            "description": title,
            "owner": "",
            "ui": "",
            "update_time": now - pd.Timedelta(seconds=index),
        }
        for index, (title, rules) in enumerate(rules_by_title.items())
    ]
    return pd.DataFrame(rows)


def _build_rules_by_title(table: ExportTable) -> dict[str, list[Rule]]:
    if table.name == "persons":
        return {"Activity": _build_activity_rules()}
    column_names = table.get_column_names()
    return {
        legends.LAYERS[layer].title: _build_class_rules(table, layer)
        for layer in STYLED_LAYERS
        if layer in column_names
    }


def _build_class_rules(table: ExportTable, layer: str) -> list[Rule]:
    unit_type = table.unit_type if isinstance(table, UnitTable) else layers.VIEWS
    breaks = layers.compute_class_breaks(table.selection, unit_type, layer)
    value = _VALUE_EXPRESSION.format(layer)
    expressions = [
        f"{value} < {breaks[0]}",
        *(f"{value} >= {lower} AND {value} < {upper}" for lower, upper in pairwise(breaks)),
        f"{value} >= {breaks[-1]}",
    ]
    if legends.LAYERS[layer].has_zero_class:
        expressions[:1] = [f'"{layer}" = 0', f'"{layer}" > 0 AND {expressions[0]}']
    classes = legends.build_classes(layer, breaks)
    rules = [
        Rule(entry["label"], expression, entry["color"])
        for entry, expression in zip(classes, expressions, strict=True)
    ]
    return [*reversed(rules), Rule("No value", f'"{layer}" IS NULL', NO_VALUE_COLOR)]


def _build_activity_rules() -> list[Rule]:
    colors = legends.ACTIVITY_COLORS | {"other": legends.ACTIVITY_COLORS["other_not_standing"]}
    rules = [
        Rule(legends.get_display_name(name), f"\"activity\" = '{name}'", colors[name])
        for name in ACTIVITIES
    ]
    return [*rules, Rule("Not counted", '"activity" IS NULL', NO_VALUE_COLOR)]
