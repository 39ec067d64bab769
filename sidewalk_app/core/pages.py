"""Helpers for views that return HTML."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render
from rest_framework.exceptions import ValidationError

from pipeline.errors import SidewalkError
from sidewalk_app.core.api import format_validation_errors

type ViewFunction = Callable[..., HttpResponseBase]


def handle_validation_errors(view: ViewFunction) -> ViewFunction:
    """Make `view` answer a SidewalkError or DRF's ValidationError with a page of status 400.

    The page shows the navigation of `request.study`, which the access control middleware sets.
    """

    @wraps(view)
    def wrapper(request: HttpRequest, **url_arguments: Any) -> HttpResponseBase:
        try:
            return view(request, **url_arguments)
        except ValidationError as error:
            messages = format_validation_errors(error)
        except SidewalkError as error:
            messages = [str(error)]
        context = {"study": getattr(request, "study", None), "problems": messages}
        return render(request, "400.html", context, status=400)

    return wrapper
