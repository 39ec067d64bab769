"""The layout of the boxes, captions and group lines that pages draw over a view's image."""

from typing import Any

from pipeline.taxonomy import BOX

GROUP_COLORS = ("#ffb000", "#56b4e9", "#ff7eb6", "#2ee6a8", "#fe6100", "#c3a6ff", "#f0e442")
ALONE_COLOR = "#ffffff"
# The size in pixels of a view without an image, unless a box lies outside it.
DEFAULT_WIDTH = 1600
DEFAULT_HEIGHT = 800
# A sideview's top is mostly sky. Up to this many pixels are cropped, leaving a margin over boxes.
MAX_TOP_CROP = 240
TOP_MARGIN = 50


def assign_group_colors(view: dict[str, Any]) -> dict[str, str]:
    """Return a color for the `group_id` of each group of two or more people in `view`."""
    group_ids = dict.fromkeys(
        person["group_id"] for person in view["persons"] if (person["group_size"] or 0) > 1
    )
    return {
        group_id: GROUP_COLORS[index % len(GROUP_COLORS)]
        for index, group_id in enumerate(group_ids)
    }


def build_overlay(view: dict[str, Any], *, detailed: bool) -> dict[str, Any]:
    """Lay out a view from `evidence.describe_views`, in pixels from the image's top left corner.

    A `detailed` overlay also has the detections that are not counted, and smaller text.
    """
    people = [
        person
        for person in view["persons"]
        if person["x1"] is not None and (detailed or person["counted"])
    ]
    width = view["width"] or max([DEFAULT_WIDTH, *(person["x2"] for person in people)])
    height = view["height"] or max([DEFAULT_HEIGHT, *(person["y2"] for person in people)])
    top = 0
    if view["side"] in ("left", "right"):
        top = min([MAX_TOP_CROP, *(person["y1"] - TOP_MARGIN for person in people)])
    text_unit = width / (110 if detailed else 60)
    group_colors = assign_group_colors(view)
    centers = [(person["x1"] + person["x2"]) / 2 for person in people]

    boxes = []
    foot_points: dict[str, list[str]] = {}
    for person, center_x in zip(people, centers, strict=True):
        x1, y1, x2, y2 = (person[edge] for edge in BOX)
        # The count includes this person. In a crowd, captions would overlap.
        nearby_count = sum(abs(other_x - center_x) < 7 * text_unit for other_x in centers)
        caption = person["shown_activity"] if person["counted"] else person["validity"]
        layout = {
            "width": x2 - x1,
            "height": y2 - y1,
            "center_x": center_x,
            "color": group_colors.get(person["group_id"], ALONE_COLOR),
            "label_y": max(y1 - 0.5 * text_unit, top + 1.3 * text_unit),
            "caption": caption if nearby_count == 1 else "",
        }
        boxes.append(person | layout)
        if person["group_id"] in group_colors:
            foot_points.setdefault(person["group_id"], []).append(f"{center_x},{y2}")

    visible_top = max(top, 0)
    return {
        "width": width,
        "height": height,
        "top": visible_top,
        "visible_height": height - visible_top,
        "font_size": text_unit * 1.25,
        "people": boxes,
        "groups": [(group_colors[group_id], points) for group_id, points in foot_points.items()],
    }
