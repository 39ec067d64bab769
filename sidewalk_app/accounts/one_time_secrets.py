"""Show a new link or token once, after a redirect, so that a reload does not create another.

The secret travels in a short-lived signed cookie, because the database stores only digests.
"""

from typing import Any

import orjson
from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render

COOKIE_NAME = "sidewalk_new_secret"
MAX_AGE_SECONDS = 60


def redirect_with_secret(request: HttpRequest, values: dict[str, str]) -> HttpResponse:
    """Redirect to the request's own page, whose template then gets `values` once."""
    response = HttpResponseRedirect(request.get_full_path())
    response.set_signed_cookie(
        COOKIE_NAME,
        orjson.dumps(values).hex(),
        salt=_build_salt(request),
        max_age=MAX_AGE_SECONDS,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Strict",
    )
    return response


def render_with_secret(
    request: HttpRequest, template_name: str, context: dict[str, Any], status: int
) -> HttpResponse:
    """Render a page with the values of `redirect_with_secret`, if any, and discard them."""
    text = request.get_signed_cookie(
        COOKIE_NAME, default=None, salt=_build_salt(request), max_age=MAX_AGE_SECONDS
    )
    if text is None:
        return render(request, template_name, context, status=status)
    values = orjson.loads(bytes.fromhex(text))
    response = render(request, template_name, context | values, status=status)
    response.delete_cookie(COOKIE_NAME, samesite="Strict")
    return response


def _build_salt(request: HttpRequest) -> str:
    """Bind the cookie to one user and one page."""
    return f"{request.user.pk}:{request.path}"
