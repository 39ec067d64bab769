"""The access level that each URL requires, and that of a request.

`AccessControlMiddleware` enforces the table below. A URL that is not in it answers 404.
"""

from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from sidewalk_app.accounts.models import Membership, Role
from sidewalk_app.studies.models import Study

# Access levels, in ascending order. Each includes those before it.
ANONYMOUS = -1
AUTHENTICATED = 0
VIEWER = Role.VIEWER
ANNOTATOR = Role.ANNOTATOR
ANALYST = Role.ANALYST
ADMIN = Role.ADMIN
SITE_ADMIN = 5


@dataclass(frozen=True)
class AccessRule:
    """The lowest access level for the methods in READ_METHODS, and for all other methods."""

    read: int
    write: int


READ_METHODS = ("GET", "HEAD", "OPTIONS")
# By the name of the URL.
ACCESS_RULES = {
    # The site
    "health": AccessRule(read=ANONYMOUS, write=ANONYMOUS),
    "login": AccessRule(read=ANONYMOUS, write=ANONYMOUS),
    "invitation": AccessRule(read=ANONYMOUS, write=ANONYMOUS),
    "logout": AccessRule(read=AUTHENTICATED, write=AUTHENTICATED),
    "account": AccessRule(read=AUTHENTICATED, write=AUTHENTICATED),
    "studies": AccessRule(read=AUTHENTICATED, write=AUTHENTICATED),
    "api-studies": AccessRule(read=AUTHENTICATED, write=ADMIN),
    "schema": AccessRule(read=AUTHENTICATED, write=AUTHENTICATED),
    "api-docs": AccessRule(read=AUTHENTICATED, write=AUTHENTICATED),
    "status": AccessRule(read=SITE_ADMIN, write=SITE_ADMIN),
    # Managing studies
    "create": AccessRule(read=ADMIN, write=ADMIN),
    "simulate": AccessRule(read=ADMIN, write=ADMIN),
    "settings": AccessRule(read=ADMIN, write=ADMIN),
    "members": AccessRule(read=ADMIN, write=ADMIN),
    # Photos and background work
    "api-study": AccessRule(read=VIEWER, write=ANALYST),
    "progress": AccessRule(read=VIEWER, write=ANALYST),
    "control": AccessRule(read=ANALYST, write=ANALYST),
    "clocks": AccessRule(read=ANALYST, write=ANALYST),
    "models": AccessRule(read=ANALYST, write=ANALYST),
    "find": AccessRule(read=ANALYST, write=ANALYST),
    "coverage": AccessRule(read=ANALYST, write=ANALYST),
    "upload": AccessRule(read=ANALYST, write=ANALYST),
    "api-upload": AccessRule(read=ANALYST, write=ANALYST),
    "api-upload-survey": AccessRule(read=ANALYST, write=ANALYST),
    "photo-list": AccessRule(read=ANALYST, write=ANALYST),
    "photo-thumbnail": AccessRule(read=ANALYST, write=ANALYST),
    "api-photo-index": AccessRule(read=ANALYST, write=ANALYST),
    "api-photo-actions": AccessRule(read=ANALYST, write=ANALYST),
    "job": AccessRule(read=ANALYST, write=ANALYST),
    "api-job": AccessRule(read=ANALYST, write=ANALYST),
    # Maps and findings
    "map": AccessRule(read=VIEWER, write=ANALYST),
    "findings": AccessRule(read=VIEWER, write=ANALYST),
    "compare": AccessRule(read=VIEWER, write=ANALYST),
    "impact": AccessRule(read=VIEWER, write=ANALYST),
    "brief": AccessRule(read=VIEWER, write=ANALYST),
    "times": AccessRule(read=VIEWER, write=ANALYST),
    "scatter-plot": AccessRule(read=VIEWER, write=ANALYST),
    "activities-panel": AccessRule(read=VIEWER, write=ANALYST),
    "map-setup": AccessRule(read=VIEWER, write=ANALYST),
    "places-panel": AccessRule(read=VIEWER, write=ANALYST),
    "zone-panel": AccessRule(read=VIEWER, write=ANALYST),
    "view-panel": AccessRule(read=VIEWER, write=ANALYST),
    "view-image": AccessRule(read=VIEWER, write=ANALYST),
    "api-cells": AccessRule(read=VIEWER, write=ANALYST),
    "api-cell": AccessRule(read=VIEWER, write=ANALYST),
    "api-points": AccessRule(read=VIEWER, write=ANALYST),
    "api-evidence": AccessRule(read=VIEWER, write=ANALYST),
    "api-areas": AccessRule(read=VIEWER, write=ANALYST),
    "api-area": AccessRule(read=VIEWER, write=ANALYST),
    "seats": AccessRule(read=VIEWER, write=ANALYST),
    "layers": AccessRule(read=VIEWER, write=ANALYST),
    "layer-features": AccessRule(read=VIEWER, write=ANALYST),
    "layer-groups": AccessRule(read=VIEWER, write=ANALYST),
    "layer-counts": AccessRule(read=VIEWER, write=ANALYST),
    "api-seats": AccessRule(read=VIEWER, write=ANALYST),
    "api-layers": AccessRule(read=VIEWER, write=ANALYST),
    "api-layer-shapes": AccessRule(read=VIEWER, write=ANALYST),
    "api-layer-features": AccessRule(read=VIEWER, write=ANALYST),
    "api-layer-groups": AccessRule(read=VIEWER, write=ANALYST),
    "api-layer-counts": AccessRule(read=VIEWER, write=ANALYST),
    "api-segments": AccessRule(read=VIEWER, write=ANALYST),
    "api-segment": AccessRule(read=VIEWER, write=ANALYST),
    "api-boundaries": AccessRule(read=VIEWER, write=ANALYST),
    "api-hours": AccessRule(read=VIEWER, write=ANALYST),
    "api-periods": AccessRule(read=VIEWER, write=ANALYST),
    "api-period": AccessRule(read=VIEWER, write=ANALYST),
    "api-findings": AccessRule(read=VIEWER, write=ANALYST),
    "api-compare": AccessRule(read=VIEWER, write=ANALYST),
    "api-impact": AccessRule(read=VIEWER, write=ANALYST),
    "api-places": AccessRule(read=VIEWER, write=ANALYST),
    "compare-export": AccessRule(read=VIEWER, write=ANALYST),
    "impact-export": AccessRule(read=VIEWER, write=ANALYST),
    # Tables and exports. VIEWER_EXPORT_TABLES has the exceptions.
    "export": AccessRule(read=ANALYST, write=ANALYST),
    "api-photos": AccessRule(read=ANALYST, write=ANALYST),
    "api-sideviews": AccessRule(read=ANALYST, write=ANALYST),
    "api-persons": AccessRule(read=ANALYST, write=ANALYST),
    "api-groups": AccessRule(read=ANALYST, write=ANALYST),
    # Labeling and validation
    "validation": AccessRule(read=VIEWER, write=ANALYST),
    "benchmark": AccessRule(read=VIEWER, write=ANALYST),
    "api-benchmark": AccessRule(read=VIEWER, write=ANALYST),
    "label": AccessRule(read=ANNOTATOR, write=ANNOTATOR),
    "queue": AccessRule(read=ANNOTATOR, write=ANNOTATOR),
    "item": AccessRule(read=ANNOTATOR, write=ANNOTATOR),
    "item-image": AccessRule(read=ANNOTATOR, write=ANNOTATOR),
    "own-labels": AccessRule(read=ANNOTATOR, write=ANNOTATOR),
    "participate": AccessRule(read=ANNOTATOR, write=ANNOTATOR),
    # The endpoint itself checks the role in the benchmark's study.
    "api-benchmark-study": AccessRule(read=AUTHENTICATED, write=AUTHENTICATED),
    "run": AccessRule(read=VIEWER, write=ANALYST),
    "benchmark-delete": AccessRule(read=ANALYST, write=ANALYST),
    "act": AccessRule(read=ANALYST, write=ANALYST),
    "adjudicate": AccessRule(read=ANALYST, write=ANALYST),
    "benchmark-add": AccessRule(read=ANALYST, write=ANALYST),
    "benchmark-file": AccessRule(read=ANALYST, write=ANALYST),
    "api-correction": AccessRule(read=ANALYST, write=ANALYST),
    "api-reviews": AccessRule(read=ANALYST, write=ANALYST),
    "api-scene": AccessRule(read=ANALYST, write=ANALYST),
    "api-undo": AccessRule(read=ANALYST, write=ANALYST),
    "view-crop": AccessRule(read=ANALYST, write=ANALYST),
    "review": AccessRule(read=ANALYST, write=ANALYST),
    "api-review": AccessRule(read=ANALYST, write=ANALYST),
}
# Viewers may export these, which contain no more than the map shows.
VIEWER_EXPORT_TABLES = ("cells", "areas", "segments", "hours", "map", "report", "brief")


def get_required_level(request: HttpRequest) -> int | None:
    """Return the lowest access level for this URL and method, or None if the URL has no rule."""
    assert request.resolver_match
    url_name = request.resolver_match.url_name
    if url_name not in ACCESS_RULES:
        return None
    if url_name == "export":
        tables = request.GET.getlist("table")
        if len(tables) == 1 and tables[0] in VIEWER_EXPORT_TABLES:
            return VIEWER
    rule = ACCESS_RULES[url_name]
    return rule.read if request.method in READ_METHODS else rule.write


def compute_access_level(user: User, study_name: str | None) -> int:
    """Return the user's access level in a study, or outside any study if `study_name` is None.

    A role in a study also applies to its trials.
    """
    if user.is_superuser:
        return SITE_ADMIN
    memberships = Membership.objects.filter(user=user)
    if study_name is None:
        # An admin of any study may create another.
        return ADMIN if memberships.filter(role=ADMIN).exists() else AUTHENTICATED
    memberships = memberships.filter(Q(study__name=study_name) | Q(study__trials__name=study_name))
    return max(memberships.values_list("role", flat=True), default=AUTHENTICATED)


def get_account(request: HttpRequest) -> User | None:
    """Return the user of the request's session or token. It is None on a site without accounts."""
    return getattr(request, "account", None)


def get_access_level(request: HttpRequest) -> int:
    """Return the request's access level in the study that its URL names, or outside any study."""
    return getattr(request, "access_level", ANONYMOUS)


def get_visible_studies(request: HttpRequest) -> QuerySet[Study]:
    """Return the studies, including trials, in which the request's user has a role."""
    if get_access_level(request) == SITE_ADMIN:
        return Study.objects.all()
    study_ids = Membership.objects.filter(user=get_account(request)).values("study")
    return Study.objects.filter(Q(pk__in=study_ids) | Q(trial_of__in=study_ids))
