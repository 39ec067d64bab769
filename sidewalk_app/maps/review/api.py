"""The list of people to review. `annotation.corrections` saves the reviews."""

import numpy as np
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from sidewalk_app.annotation import access
from sidewalk_app.core.api import build_pagination, get_page_slice
from sidewalk_app.core.openapi import OBJECT_SCHEMA
from sidewalk_app.maps import evidence
from sidewalk_app.maps.parameters import build_scope, parse_selection
from sidewalk_app.maps.review.selectors import find_unreviewed_people
from sidewalk_app.maps.review.serializers import ReviewQuerySerializer


@extend_schema(parameters=[ReviewQuerySerializer], responses={200: OBJECT_SCHEMA})
@api_view()
def list_unreviewed_people(request: Request, name: str) -> Response:
    """The people with one code that nobody has confirmed or corrected, least certain first."""
    selection, query = parse_selection(name, request.query_params, ReviewQuerySerializer)
    study = selection.study
    view_indices = evidence.find_views(selection, build_scope(study, query))
    sideview_pks = selection.snapshot["pk"][view_indices]
    is_hidden = np.isin(sideview_pks, access.get_hidden_view_pks(request, study))
    page = find_unreviewed_people(
        study, sideview_pks[~is_hidden], query["dimension"], query["value"], get_page_slice(query)
    )
    pagination = build_pagination(request, query, page.person_count)
    return Response(pagination | {"hidden_views": int(is_hidden.sum()), "results": page.people})
