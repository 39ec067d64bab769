"""The query parameters and request bodies of the map's endpoints and panels."""

from datetime import date
from typing import Any

import h3
from rest_framework import serializers

from pipeline.imagery.periods import parse_hours, parse_months, parse_weekdays
from pipeline.measures.hexes import DEFAULT_RESOLUTION, RESOLUTIONS
from pipeline.spatial.network import STREET_SIDES
from pipeline.taxonomy import PERIODS, SIDES
from sidewalk_app.analytics.conditions import parse_conditions
from sidewalk_app.analytics.filters import EXCLUDE
from sidewalk_app.analytics.kinds import ALL_KINDS, MAIN_KIND, SIDES_BY_KIND
from sidewalk_app.core.api import (
    ChoiceField,
    CommaListField,
    PaginationSerializer,
    ParsedField,
    QuerySerializer,
)
from sidewalk_app.core.rest import JSONField
from sidewalk_app.maps.findings import MAX_WEIGHT, WEIGHT_COUNT, WEIGHT_RANGE_MESSAGE
from sidewalk_app.maps.legends import LAYERS

# Keeps an id within the database's 64-bit integers.
MAX_ID = 2**62


class HexIdField(serializers.RegexField):
    """An optional H3 cell id of a supported resolution, converted to lower case."""

    def __init__(self) -> None:
        super().__init__(r"^[0-9a-fA-F]{15}$", required=False, help_text="An H3 cell.")

    def run_validation(self, *data: Any) -> str:
        hex_id = super().run_validation(*data).lower()
        if not h3.is_valid_cell(hex_id) or h3.get_resolution(hex_id) not in RESOLUTIONS:
            raise serializers.ValidationError("It is not an H3 cell of resolution 6 to 11.")
        return hex_id


class WeightField(serializers.FloatField):
    """An index weight. Unlike `min_value` and `max_value`, its range check rejects NaN."""

    def to_internal_value(self, data: Any) -> float:
        weight = super().to_internal_value(data)
        if not 0 <= weight <= MAX_WEIGHT:
            raise serializers.ValidationError(WEIGHT_RANGE_MESSAGE)
        return weight


class FilterSerializer(QuerySerializer):
    """The fields of `Filters`, `estimates` and `resolution`. Links between pages preserve them."""

    period = CommaListField(
        serializers.CharField(max_length=200),
        help_text=f"Any of {', '.join(PERIODS)} and the study's own periods, with commas.",
    )
    hour = ParsedField(
        parse_hours,
        required=False,
        help_text="Local hours, such as 7-9,16:30-18. An end is excluded.",
    )
    weekday = ParsedField(parse_weekdays, required=False, help_text="Such as mon-wed,sat.")
    month = ParsedField(parse_months, required=False, help_text="Such as jun-aug or 6,7,8.")
    date_from = serializers.DateField(required=False, help_text="The first local date.")
    date_to = serializers.DateField(required=False, help_text="The last local date.")
    source = CommaListField(serializers.CharField(), help_text="Sources of imagery, with commas.")  # type: ignore[assignment]
    side = CommaListField(ChoiceField(SIDES), help_text="Any of left, right and flat, with commas.")
    kind = ChoiceField(
        [*SIDES_BY_KIND, MAIN_KIND, ALL_KINDS],
        required=False,
        help_text=f"The kind of photo. {MAIN_KIND} is the one with more views, which pages show.",
    )
    where = ParsedField(
        parse_conditions,
        required=False,
        help_text="Conditions on extra metadata columns, such as weather=rain,temperature>=20.",
    )
    cyclists = ChoiceField(["include", EXCLUDE], required=False)
    estimates = ChoiceField(
        ["raw", "corrected"],
        required=False,
        help_text="Whether layers and rankings use estimates that a benchmark's labels correct.",
    )
    resolution = serializers.IntegerField(
        min_value=RESOLUTIONS[0], max_value=RESOLUTIONS[-1], default=DEFAULT_RESOLUTION
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        date_from = attrs.get("date_from", date.min)
        date_to = attrs.get("date_to", date.max)
        if date_from > date_to:
            message = f"date_from ({date_from}) is after date_to ({date_to})."
            raise serializers.ValidationError({"date_from": message})
        return attrs


class LayerSerializer(FilterSerializer):
    """Filters and an optional layer."""

    layer = ChoiceField(list(LAYERS), required=False, help_text="Adds its value, shade and legend.")


class UnitListSerializer(LayerSerializer, PaginationSerializer):
    """The parameters of a list of cells or areas."""

    intervals = serializers.BooleanField(
        default=False, help_text="Adds the bins, the basic counts and every interval."
    )
    compact = serializers.BooleanField(
        default=False, help_text="With a layer, leaves out the other measures, which is faster."
    )
    limit = serializers.IntegerField(
        min_value=1, max_value=10**6, required=False, help_text="Default: all."
    )


class AreaListSerializer(UnitListSerializer):
    """The parameters of a list of areas."""

    area_file = serializers.CharField(required=False, help_text="Only the areas of this file.")


class RankingSerializer(FilterSerializer):
    """Filters, and the places to rank."""

    unit = ChoiceField(["cells", "areas", "segments"], default="cells")
    area_file = serializers.CharField(required=False, help_text="Only the areas of this file.")


class PointListSerializer(LayerSerializer):
    """The parameters of a layer of single views."""

    bbox = CommaListField(
        serializers.FloatField(min_value=-720, max_value=720), 4, help_text="West,south,east,north."
    )


class ScopeSerializer(FilterSerializer):
    """Filters, and optionally a place or a view to restrict them to."""

    hex_id = HexIdField()
    area_id = serializers.IntegerField(required=False, min_value=1, max_value=MAX_ID)
    segment = serializers.RegexField(
        f"^({'|'.join(STREET_SIDES)}):.",
        required=False,
        help_text="A side and a segment_id, such as east:1042.",
        error_messages={"invalid": "Give a side and a segment_id, such as east:1042."},
    )
    sideview_id = serializers.CharField(required=False)
    view = serializers.IntegerField(
        required=False, min_value=1, max_value=MAX_ID, help_text="As in points."
    )


class RowListSerializer(ScopeSerializer, PaginationSerializer):
    """The parameters of a page of rows."""


class EvidenceSerializer(RowListSerializer):
    """The parameters of a page of views with their people."""

    limit = serializers.IntegerField(min_value=1, max_value=50, default=6)


class FindingsSerializer(FilterSerializer):
    """Filters, and index weights for the sensitivity table."""

    grouping = CommaListField(
        WeightField(), WEIGHT_COUNT, help_text="Weights to try for alone, pair and group."
    )
    dwelling = CommaListField(
        WeightField(), WEIGHT_COUNT, help_text="Weights for moving, stationary and seated."
    )


class AreaFileSerializer(QuerySerializer):
    """The file whose areas are deleted."""

    file = serializers.CharField(help_text="The name that the file was uploaded under.")


class NewAreasSerializer(serializers.Serializer):
    """A file of areas, or one drawn area."""

    file = serializers.FileField(
        required=False,
        allow_empty_file=True,
        help_text="GeoJSON, KML, KMZ, a GeoPackage or a zipped shapefile.",
    )
    name_column = serializers.CharField(
        default="", allow_blank=True, help_text="The file's column of names."
    )
    geometry = JSONField(required=False, help_text="Or one GeoJSON polygon.")
    name = serializers.CharField(default="Drawn area", max_length=200, help_text="Its name.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if ("file" in attrs) == ("geometry" in attrs):
            raise serializers.ValidationError({"file": "Give either a file or a geometry."})
        return attrs
