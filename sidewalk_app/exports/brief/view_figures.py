"""A view's blurred photo with its people's boxes, as the appendix draws it."""

from typing import Any

from django_simple_icons.templatetags.simple_icons import simple_icon

from sidewalk_app.exports.brief.sentences import format_count
from sidewalk_app.exports.brief.typesetting import Document
from sidewalk_app.maps.overlays import build_overlay
from sidewalk_app.maps.report import read_report_image
from sidewalk_app.maps.templatetags.measures import format_capture_time, format_number


def build_view_figure(document: Document, view: dict[str, Any]) -> dict[str, Any]:
    """Describe a row of `evidence.describe_views`. Boxes are fractions of the visible image."""
    overlay = build_overlay(view, detailed=False)
    width = overlay["width"]
    height = overlay["visible_height"]
    jpeg = read_report_image(view["view"]) if view["image"] else None
    credit = "No photo is stored for this view."
    logo = None
    if jpeg:
        parts = [view["credit"] or "no credit recorded", view["license"]]
        if view["source"] != "folder":
            parts.append(view["source"])
        credit = f"Photo: {', '.join(filter(None, parts))}"
        if str(view["source"]).lower() == "mapillary":
            logo = document.add_image(simple_icon("mapillary", color="brand").encode(), "svg")
    people = format_count(view["count"], "person", "people")
    return {
        "image": document.add_image(jpeg, "jpg") if jpeg else None,
        "aspect": width / height,
        "top_crop": overlay["top"] / height,
        "boxes": [
            {
                "x": person["x1"] / width,
                "y": (person["y1"] - overlay["top"]) / height,
                "width": person["width"] / width,
                "height": person["height"] / height,
                "color": person["color"],
            }
            for person in overlay["people"]
        ],
        "caption": (
            f"{people}, SDI {format_number(view['sdi'])}. "
            f"{format_capture_time(view['captured_at'])}"
        ),
        "credit": credit,
        "logo": logo,
    }
