"""The query parameters of comparisons and impacts, and their conversion to results."""

from collections.abc import Mapping
from typing import Any

from rest_framework import serializers

from sidewalk_app.analytics.selection import Selection
from sidewalk_app.core.api import ChoiceField, CommaListField
from sidewalk_app.maps.comparisons import downloads, places
from sidewalk_app.maps.comparisons.compare import MODES, SIDE_PAIRS, Comparison, ComparisonOptions
from sidewalk_app.maps.comparisons.groups import MEASURES
from sidewalk_app.maps.comparisons.impact import Impact, ImpactOptions
from sidewalk_app.maps.places.storage import AREAS
from sidewalk_app.maps.serializers import MAX_ID, FilterSerializer
from sidewalk_app.maps.unit_types import CELLS, UNIT_NAMES


class PlanSerializer(FilterSerializer):
    """Filters, and the fields of `PlanRequest`."""

    measure = ChoiceField(MEASURES, default="sdi", help_text="The subject of the summary and plan.")
    change = serializers.FloatField(
        required=False, help_text="Adds a plan of the visits that would detect this change."
    )


class ComparisonSerializer(PlanSerializer):
    """The fields of `ComparisonOptions`."""

    by = ChoiceField(list(MODES), default=ComparisonOptions.by, help_text="What tells a from b.")
    a_period = serializers.CharField(default=ComparisonOptions.a_period)
    b_period = serializers.CharField(default=ComparisonOptions.b_period)
    a_from = serializers.DateField(required=False)
    a_to = serializers.DateField(required=False)
    b_from = serializers.DateField(required=False)
    b_to = serializers.DateField(required=False)
    a_place = serializers.CharField(default=places.REST, help_text=places.PLACE_ID_HELP)
    b_place = serializers.CharField(required=False, help_text=places.PLACE_ID_HELP)
    sides = ChoiceField(
        list(SIDE_PAIRS), default=ComparisonOptions.sides, help_text="With by=side."
    )
    within = serializers.CharField(required=False, help_text=places.PLACE_ID_HELP)
    unit = ChoiceField(UNIT_NAMES, default=AREAS, help_text="The places that get their own rows.")
    area_id = serializers.IntegerField(required=False, min_value=1, max_value=MAX_ID)
    places = ChoiceField(
        ["shared", "all"],
        default=ComparisonOptions.places,
        help_text="Whether each cell is compared with itself, or places are not matched.",
    )


class ImpactDatesSerializer(PlanSerializer):
    """The parameters of an impact, except for its places."""

    date = serializers.DateField(help_text="The first local date of the change.")
    finished = serializers.DateField(
        required=False, help_text="The first date after the works. Those before it are left out."
    )
    unit = ChoiceField(UNIT_NAMES, default=CELLS, help_text="The places that get their own change.")


class ImpactSerializer(ImpactDatesSerializer):
    """The parameters of an impact."""

    treated = CommaListField(
        serializers.CharField(), help_text=f"With commas. {places.PLACE_ID_HELP}"
    )
    control = CommaListField(serializers.CharField(), help_text="Default: the rest of the study.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "treated" not in attrs:
            raise serializers.ValidationError({"treated": "This field is required."})
        return super().validate(attrs)


class ComparisonDownloadSerializer(ComparisonSerializer):
    """A comparison, and the table of it to download."""

    table = ChoiceField(downloads.COMPARISON_TABLES, default="differences")
    format = ChoiceField(list(downloads.CONTENT_TYPES), default="csv")


class ImpactCommandSerializer(ImpactDatesSerializer):
    """An impact whose places come from files, and the table of it to write."""

    table = ChoiceField(downloads.IMPACT_TABLES, default="differences")
    format = ChoiceField(list(downloads.CONTENT_TYPES), default="csv")


class ImpactDownloadSerializer(ImpactSerializer, ImpactCommandSerializer):
    """An impact, and the table of it to download."""


class PlaceSearchSerializer(FilterSerializer):
    """Filters, which the numbers of views follow, and the words to search for."""

    search = serializers.CharField(default="", max_length=200, help_text="Words of a place's name.")


def build_comparison(selection: Selection, query: Mapping[str, Any]) -> Comparison:
    """Return the comparison that parsed parameters describe. Raises ParameterError."""
    return Comparison(selection.study, selection.filters, ComparisonOptions.from_query(query))


def build_impact(selection: Selection, query: Mapping[str, Any]) -> Impact:
    """Return the impact that parsed parameters describe. Raises ParameterError."""
    control = None
    if query.get("control"):
        control = places.find_place(selection, query["control"], "control")
    treated = places.find_place(selection, query["treated"], "treated")
    return Impact(selection, treated, control, ImpactOptions.from_query(query))
