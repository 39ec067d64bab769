"""Keep a study's results from an annotator who has items left to label.

Hiding only their views would not do: a small place's measures, the order of its views, a filter or
an export all reveal the models' answers for them.
"""

from functools import partial
from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.deprecation import MiddlewareMixin
from django.utils.functional import SimpleLazyObject

from sidewalk_app.accounts import permissions
from sidewalk_app.annotation import access
from sidewalk_app.core.middleware import build_error_response, is_script_request

BLINDED_MESSAGE = "This study's results are hidden while you have items left to label."
# The URLs of a study that stay open. They show no answer of the models for any one view.
OPEN_URL_NAMES = frozenset(
    (
        *("api-study", "view-image", "validation", "benchmark", "api-benchmark"),
        *("label", "queue", "item", "item-image", "own-labels", "participate"),
    )
)


class BlindingMiddleware(MiddlewareMixin):
    """Sets `request.blinding_benchmarks` for the annotator role, and refuses results if it has any.

    An analyst runs the study and keeps its results. `access.hide_unlabeled_views` covers them.
    """

    def process_view(self, request: Any, *_: Any) -> HttpResponse | None:
        if permissions.get_access_level(request) != permissions.ANNOTATOR:
            return None
        request.blinding_benchmarks = SimpleLazyObject(
            partial(access.find_blinding_benchmarks, request, request.study)
        )
        if request.resolver_match.url_name in OPEN_URL_NAMES or not request.blinding_benchmarks:
            return None
        if is_script_request(request):
            return build_error_response(request, 403, BLINDED_MESSAGE)
        return redirect("validation", request.blinding_benchmarks[0].study.name)
