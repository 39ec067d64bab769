"""The parameters of the seat shortlist."""

from collections.abc import Mapping
from typing import Any

from rest_framework import serializers

from pipeline.measures.seat_demand import DEFAULT_WEIGHTS
from sidewalk_app.core.api import ChoiceField
from sidewalk_app.maps.parameters import get_unit_type
from sidewalk_app.maps.seats.shortlist import SEEN_SEATS, ShortlistOptions
from sidewalk_app.maps.serializers import FilterSerializer, WeightField

MAX_ROWS = 50


class ShortlistSerializer(FilterSerializer):
    """Filters, and the parameters behind `ShortlistOptions`. Only the weights' ratios matter."""

    standing = WeightField(default=DEFAULT_WEIGHTS["standing"], help_text="With perching.")
    footfall = WeightField(default=DEFAULT_WEIGHTS["footfall"], help_text="People walking.")
    older = WeightField(default=DEFAULT_WEIGHTS["older"], help_text="Older people.")
    distance = WeightField(default=DEFAULT_WEIGHTS["distance"], help_text="To the nearest seat.")
    unit = ChoiceField(
        ["segments", "areas", "cells"], required=False, help_text="Default: segments, else cells."
    )
    seats = serializers.CharField(
        default="", help_text=f"A file of points or lines, or {SEEN_SEATS} for seats seen in use."
    )
    limit = serializers.IntegerField(min_value=1, max_value=MAX_ROWS, default=10)
    csv = serializers.BooleanField(default=False, help_text="Gives the rows as a CSV file.")


def build_shortlist_options(query: Mapping[str, Any]) -> ShortlistOptions:
    """Convert the result of `ShortlistSerializer.parse` to options."""
    return ShortlistOptions(
        weights={name: query[name] for name in DEFAULT_WEIGHTS},
        unit_type=get_unit_type(query) if "unit" in query else None,
        resolution=query["resolution"],
        seats=query["seats"],
        limit=query["limit"],
    )
