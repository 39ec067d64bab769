"""Conversion of a request's parameters to domain objects, for pages, endpoints and exports."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from django.http import Http404
from django.shortcuts import get_object_or_404
from rest_framework.exceptions import ValidationError

from pipeline.measures.views import PAPER_WEIGHTS, IndexWeights
from sidewalk_app.analytics.filters import Filters, ParameterError
from sidewalk_app.analytics.kinds import MAIN_KIND
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.maps.evidence import ViewScope
from sidewalk_app.maps.places.segments import SEGMENTS
from sidewalk_app.maps.places.selectors import UnitType, get_requested_places
from sidewalk_app.maps.places.storage import AREAS
from sidewalk_app.maps.serializers import FilterSerializer
from sidewalk_app.studies.models import Study


def parse_selection(
    study_name: str, parameters: Any, serializer_class: type[FilterSerializer]
) -> tuple[Selection, dict[str, Any]]:
    """Return the selection that `parameters` describe, and all their validated values.

    Raises Http404 for an unknown study, and DRF's ValidationError for an invalid parameter.
    """
    study = get_object_or_404(Study, name=study_name)
    query = serializer_class.parse(parameters)
    return build_selection(study, query), query


def parse_page_selection(
    study_name: str, parameters: Any, serializer_class: type[FilterSerializer]
) -> tuple[Selection, dict[str, Any]]:
    """Like `parse_selection`, but by default select only the kind of photo with more views."""
    study = get_object_or_404(Study, name=study_name)
    query = {"kind": MAIN_KIND} | serializer_class.parse(parameters)
    return build_selection(study, query), query


def build_selection(study: Study, query: Mapping[str, Any]) -> Selection:
    """Apply the filters in `query`. Raises DRF's ValidationError for an unknown value."""
    try:
        return Selection(
            study, Filters.from_query(query), corrected=query.get("estimates") == "corrected"
        )
    except ParameterError as error:
        raise ValidationError({error.parameter: [error.reason]}) from error


def build_scope(study: Study, query: Mapping[str, Any]) -> ViewScope:
    """Return the places or the view that `query` names. Raises Http404 for an unknown area."""
    if "area_id" in query and not study.areas.filter(pk=query["area_id"]).exists():
        raise Http404("There is no such area.")
    return ViewScope(
        places=get_requested_places(query),
        sideview_id=query.get("sideview_id"),
        sideview_pk=query.get("view"),
    )


def get_unit_type(query: Mapping[str, Any]) -> UnitType:
    """Return the type of places that the parameters `unit` and `resolution` select."""
    return query["unit"] if query["unit"] in (AREAS, SEGMENTS) else query["resolution"]


def filter_area_file(table: pd.DataFrame, query: Mapping[str, Any]) -> pd.DataFrame:
    """Keep the rows of a table of areas that are from `area_file`, if `query` has one."""
    if "area_file" not in query or "layer" not in table:
        return table
    return table[table["layer"] == query["area_file"]]


def build_weights(query: Mapping[str, Any]) -> IndexWeights:
    """Return the `grouping` and `dwelling` weights in `query`. The defaults are the paper's."""
    return IndexWeights(
        grouping=query.get("grouping") or PAPER_WEIGHTS.grouping,
        dwelling=query.get("dwelling") or PAPER_WEIGHTS.dwelling,
    )
