"""What documents call each type of spatial unit, and which one suits a study."""

from pipeline.measures.intervals import SMALL_SAMPLE_VISITS
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.maps.places.segments import SEGMENTS
from sidewalk_app.maps.places.selectors import UnitType, get_places
from sidewalk_app.maps.places.storage import AREAS, get_streets
from sidewalk_app.studies.models import Study

CELLS = "cells"
UNIT_NAMES = (CELLS, AREAS, SEGMENTS)
MIN_RANKED_SIDES = 10
# The approximate width of a cell at each H3 resolution.
CELL_SIZES = {6: "6 km", 7: "2.4 km", 8: "900 m", 9: "350 m", 10: "130 m", 11: "50 m"}


def describe_unit_type(unit_type: UnitType) -> str:
    """Return the plural of a unit's name, as in "cells 350 m wide"."""
    if isinstance(unit_type, int):
        return f"cells {CELL_SIZES[unit_type]} wide"
    return {SEGMENTS: "street sides", "views": "single views"}.get(unit_type, unit_type)


def resolve_unit_type(unit_name: str, resolution: int) -> UnitType:
    """Return the unit type for a value of the parameter `unit`."""
    return resolution if unit_name == CELLS else unit_name


def list_unit_choices(study: Study, resolution: int) -> list[tuple[str, str]]:
    """Return the name and the title of each type of place that `study` has."""
    is_available = {
        SEGMENTS: get_streets(study) is not None,
        CELLS: True,
        AREAS: study.areas.exists(),
    }
    return [
        (name, describe_unit_type(resolve_unit_type(name, resolution)).capitalize())
        for name in is_available
        if is_available[name]
    ]


def choose_unit_name(selection: Selection) -> str:
    """Return SEGMENTS if enough street sides have the visits to be ranked, and otherwise CELLS."""
    if get_streets(selection.study) is None:
        return CELLS
    visit_counts = get_places(selection, SEGMENTS).group_views(selection).sum_visits()
    return SEGMENTS if (visit_counts >= SMALL_SAMPLE_VISITS).sum() >= MIN_RANKED_SIDES else CELLS
