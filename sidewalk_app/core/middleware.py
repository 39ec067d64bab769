"""Middleware for every request: size limits, preflights, and the response during an outage."""

import logging
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from pipeline.errors import UnavailableError

type Handler = Callable[[HttpRequest], HttpResponse]

logger = logging.getLogger(__name__)
OUTAGE_ERRORS = (OperationalError, InterfaceError, UnavailableError)
# A larger body needs a preflight: see http_server.py. It is also the limit without an account.
PREFLIGHT_BYTES = 250_000
# Keys of the WSGI environment: whether this is a preflight, and the body's limit in bytes.
PREFLIGHT_KEY = "sidewalk.preflight"
BODY_LIMIT_KEY = "sidewalk.body_limit"


def resource_policy_middleware(get_response: Handler) -> Handler:
    """Keep other sites from embedding this one's images and data."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response["Cross-Origin-Resource-Policy"] = "same-origin"
        return response

    return middleware


class RequestLimitMiddleware(MiddlewareMixin):
    """Refuses an oversized body or a null character in the URL, and answers an outage with 503."""

    def process_view(self, request: HttpRequest, *_: Any) -> HttpResponse | None:
        limit_bytes = _get_body_limit(request)
        request.META[BODY_LIMIT_KEY] = limit_bytes
        content_length = str(request.META.get("CONTENT_LENGTH") or "0")
        if not content_length.isdecimal() or int(content_length) > limit_bytes:
            message = f"It is too large: the limit is {limit_bytes // 10**6:,} MB."
            return build_error_response(request, 413, message)
        # PostgreSQL can neither store nor search for this character.
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return build_error_response(request, 400, "The address holds a null character.")
        return None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, OUTAGE_ERRORS):
            return build_outage_response(request, error)
        return None


class PreflightMiddleware(MiddlewareMixin):
    """Answers a preflight that passed the limits and the access control, so that no view runs."""

    def process_view(self, request: Any, *_: Any) -> HttpResponse | None:
        if not request.META.get(PREFLIGHT_KEY):
            return None
        if settings.ACCOUNTS and request.account is None:
            limit_kilobytes = PREFLIGHT_BYTES // 1000
            message = f"It is too large: the limit is {limit_kilobytes} KB until you log in."
            return build_error_response(request, 413, message)
        return HttpResponse(status=100)


def is_script_request(request: HttpRequest) -> bool:
    """Return whether `request` is for the API or a panel of the map, where a redirect is no use."""
    return request.path.startswith("/api/") or "/panels/" in request.path


def build_error_response(
    request: HttpRequest, status: int, message: str, headers: dict[str, str] | None = None
) -> HttpResponse:
    """Return `message` as JSON for a URL of the API, and as a page for any other."""
    response: HttpResponse
    if request.path.startswith("/api/"):
        response = JsonResponse({"detail": message}, status=status)
    else:
        response = render(request, "400.html", {"problems": [message]}, status=status)
    for name, value in (headers or {}).items():
        response[name] = value
    return response


def build_outage_response(request: HttpRequest, error: Exception) -> HttpResponse:
    """Log `error`, one of OUTAGE_ERRORS, and return a 503 that needs no database to render."""
    url_name = request.resolver_match.url_name if request.resolver_match else None
    logger.error("%s %s: %s", request.method, url_name, error)
    message = (
        "The database or the storage is unavailable or full. Nothing was saved. Try again soon."
    )
    return JsonResponse({"detail": message}, status=503, headers={"Retry-After": "5"})


def _get_body_limit(request: HttpRequest) -> int:
    """Return the largest body, in bytes, that is allowed for this URL and content type."""
    assert request.resolver_match
    if request.content_type != "multipart/form-data":
        return settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    if request.resolver_match.url_name == "api-upload":
        return settings.MAX_UPLOAD_BYTES
    return settings.MAX_BODY_BYTES
