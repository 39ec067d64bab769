"""The one place where requests are authenticated, rate-limited and authorized."""

from functools import partial
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.deprecation import MiddlewareMixin
from django.utils.functional import SimpleLazyObject

from sidewalk_app.accounts import permissions, selectors
from sidewalk_app.accounts.rate_limits import RequestCounter, get_client_address
from sidewalk_app.core.middleware import (
    OUTAGE_ERRORS,
    build_error_response,
    build_outage_response,
    is_script_request,
)
from sidewalk_app.studies.models import Study


class AccessControlMiddleware(MiddlewareMixin):
    """Enforces `permissions.ACCESS_RULES`, and sets three attributes of the request.

    `account` is the user or None, and `access_level` one of the levels in `permissions`. `study`
    is the study that the URL names, loaded on first use, or None.
    """

    def __init__(self, get_response: Any) -> None:
        super().__init__(get_response)
        self._request_counter = RequestCounter()

    def process_view(
        self, request: Any, view: Any, args: Any, url_arguments: dict[str, Any]
    ) -> HttpResponse | None:
        study_name = url_arguments.get("name")
        request.study = None
        if study_name is not None:
            request.study = SimpleLazyObject(partial(get_object_or_404, Study, name=study_name))
        request.account = None
        request.access_level = permissions.SITE_ADMIN
        required_level = permissions.get_required_level(request)
        if required_level is None:
            raise Http404
        if not settings.ACCOUNTS or request.resolver_match.url_name == "health":
            return None
        request.access_level = permissions.ANONYMOUS
        try:
            return self._authorize(request, required_level, study_name)
        except OUTAGE_ERRORS as error:
            return build_outage_response(request, error)

    def _authorize(
        self, request: Any, required_level: int, study_name: str | None
    ) -> HttpResponse | None:
        """Return the response that refuses `request`, or None if it is allowed."""
        user = _authenticate(request)
        request.account = user
        if response := self._apply_rate_limit(request, user):
            return response
        if user:
            request.access_level = permissions.compute_access_level(user, study_name)
        if request.access_level >= required_level:
            return None
        if not user:
            return _build_login_response(request)
        if study_name is not None and request.access_level == permissions.AUTHENTICATED:
            # A 403 would tell a non-member that the study exists.
            raise Http404
        return build_error_response(request, 403, "Your role does not allow this. Ask an admin.")

    def _apply_rate_limit(self, request: HttpRequest, user: User | None) -> HttpResponse | None:
        if user:
            client_key = f"#{user.pk}"
            limit = settings.REQUESTS_PER_MINUTE["account"]
        else:
            client_key = get_client_address(request)
            limit = settings.REQUESTS_PER_MINUTE["anonymous"]
        if self._request_counter.increment(client_key) <= limit:
            return None
        message = f"The limit is {limit:,} requests a minute."
        return build_error_response(request, 429, message, {"Retry-After": "60"})


def _authenticate(request: Any) -> User | None:
    """Return the user of the request's API token if it has one, else that of its session."""
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() not in ("bearer", "token"):
        return request.user if request.user.is_authenticated else None
    # A token can read any URL, but write only through the API, which cannot change accounts.
    if request.method != "GET" and not request.path.startswith("/api/"):
        return None
    # No other site can make a browser send this header.
    request._dont_enforce_csrf_checks = True
    return selectors.find_token_user(secret.strip())


def _build_login_response(request: HttpRequest) -> HttpResponse:
    """Return 401 for the API and the map's panels, and a redirect to the login page otherwise."""
    if is_script_request(request):
        message = "Log in, or send a valid token."
        return build_error_response(request, 401, message, {"WWW-Authenticate": "Bearer"})
    next_url = request.get_full_path() if request.method == "GET" else "/"
    return redirect(reverse("login", query={"next": next_url}))
