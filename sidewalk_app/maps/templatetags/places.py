"""Template tags and filters for places."""

from typing import Any

from django import template
from django.urls import reverse

from sidewalk_app.analytics.snapshot import get_snapshot
from sidewalk_app.maps.templatetags.measures import filter_querystring
from sidewalk_app.studies.models import Status, Study

register = template.Library()


@register.filter
def format_street_position(place: dict[str, Any]) -> str:
    """Format the map's `at` parameter for a place, at a zoom level that shows single streets."""
    return f"{place['lat']:.5f},{place['lon']:.5f},15.5"


@register.simple_tag(takes_context=True, name="map_link")
def build_map_link(context: Any, map_query: str, **extra_parameters: Any) -> str:
    """Return the map's URL with the request's filters and a result of `Places.format_map_query`."""
    query = filter_querystring(context, **extra_parameters)
    return (
        f"{reverse('map', args=[context['study'].name])}{query}{'&' if query else '?'}{map_query}"
    )


@register.filter
def has_analyzed_views(study: Study) -> bool:
    """Return whether any view of `study` was analyzed, whatever the filters."""
    return bool(get_snapshot(study).match_values("status", [Status.DONE]).any())
