"""Template tags for the map's views: what blind coding hides, and what has been corrected."""

from typing import Any

from django import template

from pipeline.taxonomy import BOX
from sidewalk_app.annotation import access
from sidewalk_app.annotation.images import compute_window
from sidewalk_app.studies.models import Correction

register = template.Library()


@register.simple_tag(takes_context=True)
def apply_blinding(context: Any, view: dict[str, Any]) -> dict[str, Any]:
    """Return `view`, without the models' answers if the annotator has it left to label."""
    request = getattr(context, "request", None)
    if request is None or not view:
        return view
    return access.hide_unlabeled_views(request, context["study"], [view])[0]


@register.simple_tag(takes_context=True)
def get_last_correction(context: Any, view: dict[str, Any]) -> Correction | None:
    """Return the latest correction or confirmation of `view`, if it has one."""
    return (
        context["study"].corrections.filter(sideview_key=view["sideview_id"]).order_by("pk").last()
    )


@register.filter
def format_box(person: dict[str, Any]) -> str:
    """Return the person's box as X1,Y1,X2,Y2."""
    return ",".join(str(person[edge]) for edge in BOX)


@register.filter
def format_crop_window(person: dict[str, Any], view: dict[str, Any]) -> str:
    """Return the window of the person's crop in `view` as X1,Y1,X2,Y2."""
    window = compute_window([person[edge] for edge in BOX], view["width"], view["height"])
    return ",".join(map(str, window))


@register.filter
def format_list(text: str) -> str:
    """Return a table's list, such as `box|coded_locomotion`, as words."""
    return text.replace("coded_", "").replace("_", " ").replace("|", ", ")
