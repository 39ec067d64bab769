"""The parameters of an export, for the command, the API and notebooks."""

from typing import Any

from rest_framework import serializers

from sidewalk_app.analytics.kinds import MAIN_KIND
from sidewalk_app.analytics.person_filters import (
    PERSON_FILTER_VALUES,
    build_person_condition,
    get_person_filters,
)
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.core.api import ChoiceField, CommaListField
from sidewalk_app.exports.brief.options import (
    MAX_NOTES_LENGTH,
    MAX_TITLE_LENGTH,
    PAPER_SIZES,
    BriefOptions,
    parse_comparison,
    parse_shortlist,
)
from sidewalk_app.exports.services import (
    CONTENT_TYPES,
    DOCUMENT_NAMES,
    FORMATS_BY_TABLE,
    ExportOptions,
)
from sidewalk_app.exports.tables import TABLE_NAMES
from sidewalk_app.maps.layers import VIEWS
from sidewalk_app.maps.parameters import build_weights
from sidewalk_app.maps.places.segments import SEGMENTS
from sidewalk_app.maps.places.storage import AREAS
from sidewalk_app.maps.serializers import (
    FilterSerializer,
    FindingsSerializer,
    PointListSerializer,
    RowListSerializer,
)
from sidewalk_app.maps.unit_types import CELLS, choose_unit_name

_BRIEF_PARAMETERS = ("title", "notes", "paper", "comparison", "shortlist")


class PersonFilterSerializer(FilterSerializer):
    """Filters on views, and one on people for each key of PERSON_FILTER_VALUES."""

    def get_fields(self) -> dict[str, serializers.Field]:
        return super().get_fields() | {
            name: CommaListField(
                ChoiceField(values), help_text=f"Only people with any of {', '.join(values)}."
            )
            for name, values in PERSON_FILTER_VALUES.items()
        }


class PersonListSerializer(PersonFilterSerializer, RowListSerializer):
    """The parameters of a page of people."""


class TableSerializer(PersonFilterSerializer):
    """Filters, and the options of a table."""

    table = ChoiceField([*TABLE_NAMES, "hours"])
    dropped = serializers.BooleanField(default=False, help_text="Keep invalid detections.")
    empty_views = serializers.BooleanField(default=False, help_text="A row for each empty view.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        for name in get_person_filters(attrs):
            if attrs["table"] != "persons":
                raise serializers.ValidationError({name: "It filters only the persons table."})
            if attrs["empty_views"]:
                message = "It cannot be used with empty_views, which would list views as empty."
                raise serializers.ValidationError({name: message})
        return super().validate(attrs)


class MapImageSerializer(PointListSerializer):
    """The parameters of the map as a file."""

    unit = ChoiceField(
        [CELLS, AREAS, SEGMENTS, VIEWS],
        required=False,
        help_text="What a map or a brief shows. Default: cells, or for a brief segments if it can.",
    )
    area_file = serializers.CharField(default="", help_text="On a map, only this file's areas.")


class ExportSerializer(TableSerializer, MapImageSerializer, FindingsSerializer):
    """Filters, and the parameters behind `ExportOptions`."""

    table = ChoiceField(list(FORMATS_BY_TABLE))
    format = ChoiceField(list(CONTENT_TYPES), help_text="zip is CSV with its data dictionary.")
    title = serializers.CharField(
        required=False, max_length=MAX_TITLE_LENGTH, help_text="Of a brief."
    )
    notes = serializers.CharField(
        required=False, max_length=MAX_NOTES_LENGTH, help_text="For a brief's second page."
    )
    paper = ChoiceField(list(PAPER_SIZES), required=False, help_text="Of a brief. Default: a4.")
    comparison = serializers.CharField(
        required=False,
        help_text="For a brief: the URL or the query string of a Compare or an Impact page.",
    )
    shortlist = serializers.CharField(
        required=False,
        help_text="For a brief: the URL or the query string of a Seats page, for its weights.",
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        table_name = attrs["table"]
        supported_formats = FORMATS_BY_TABLE[table_name]
        if attrs["format"] not in supported_formats:
            message = f"{table_name} comes as {', '.join(supported_formats)}."
            raise serializers.ValidationError({"format": message})
        for name in _BRIEF_PARAMETERS:
            if name in attrs and table_name != "brief":
                raise serializers.ValidationError({name: "It applies only to a brief."})
        if attrs.get("unit") == VIEWS and attrs["format"] in ("html", "pdf"):
            raise serializers.ValidationError({"unit": "Only a PNG shows single views."})
        # Documents show what the pages show. Tables hold every kind of photo by default.
        if table_name in DOCUMENT_NAMES:
            attrs.setdefault("kind", MAIN_KIND)
        return super().validate(attrs)


def build_export_options(selection: Selection, query: dict[str, Any]) -> ExportOptions:
    """Convert the result of ExportSerializer or TableSerializer to options.

    Raises ParameterError for a person filter or a comparison that does not fit the study.
    """
    brief_values = {name: query[name] for name in _BRIEF_PARAMETERS if name in query}
    if "comparison" in query:
        brief_values["comparison"] = parse_comparison(selection.study, query["comparison"])
    if "shortlist" in query:
        brief_values["shortlist"] = parse_shortlist(query["shortlist"])
    unit_name = query.get("unit", CELLS)
    if query["table"] == "brief" and "unit" not in query:
        unit_name = choose_unit_name(selection)
    return ExportOptions(
        table_name=query["table"],
        file_format=query.get("format", "csv"),
        resolution=query["resolution"],
        include_dropped=query["dropped"] or "validity" in query,
        include_empty_views=query["empty_views"],
        person_condition=build_person_condition(selection, get_person_filters(query)),
        unit_name=unit_name,
        layer=query.get("layer", ExportOptions.layer),
        bbox=query.get("bbox"),
        area_file=query.get("area_file", ""),
        weights=build_weights(query),
        brief=BriefOptions(**brief_values),
    )
