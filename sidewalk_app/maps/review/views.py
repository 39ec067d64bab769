"""The page of the review grid."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.csrf import ensure_csrf_cookie

from pipeline.taxonomy import DIMENSIONS, get_dimension_names
from sidewalk_app.annotation.selectors import get_views_with_images
from sidewalk_app.annotation.serializers import serialize_dimension
from sidewalk_app.core.pages import handle_validation_errors
from sidewalk_app.maps.parameters import parse_selection
from sidewalk_app.maps.review.serializers import ReviewQuerySerializer

_CODE_PARAMETERS = ("dimension", "value")


@ensure_csrf_cookie
@handle_validation_errors
def show_review(request: HttpRequest, name: str) -> HttpResponse:
    """Render the grid's page, which loads its people from the API with the same parameters."""
    selection, query = parse_selection(name, request.GET, ReviewQuerySerializer)
    study = selection.study
    dimension_names = get_dimension_names(perceived_sex=study.codes_perceived_sex)
    context = {
        "study": study,
        "has_images": get_views_with_images(study).exists(),
        "dimension": query["dimension"],
        "value": query["value"],
        "dimensions": [DIMENSIONS[key] for key in dimension_names],
        "is_restricted": any(
            request.GET[key] for key in request.GET if key not in _CODE_PARAMETERS
        ),
        "setup": {
            "dimension": serialize_dimension(query["dimension"]),
            "value": query["value"],
            "list": reverse("api-review", args=[name], query=request.GET),
            "save": reverse("api-reviews", args=[name]),
            "corrections": reverse("api-correction", args=[name]),
            "map": study.get_absolute_url(),
        },
    }
    return render(request, "maps/review.html", context)
