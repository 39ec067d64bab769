"""Public Life Data Protocol 1.0 tables (Gehl Institute and partners, CC BY 4.0).

A cell is an area location, a view is a survey of no duration, and each person is a row.
"""

from collections.abc import Callable, Iterator

import h3
import pandas as pd
import shapely

from pipeline.measures.coverage import GROUP_INPUT, Coverage
from pipeline.measures.rules import GROUP_KEY
from pipeline.measures.shapes import build_cell_polygons
from pipeline.taxonomy import LIST_SEPARATOR, NO_RIDER, NON_UPRIGHT, UNCLEAR
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.analytics.tables import RowTable
from sidewalk_app.exports.metadata import SIMULATED_WARNING
from sidewalk_app.maps.places.selectors import get_places
from sidewalk_app.maps.places.tables import build_place_table

NOTES = (
    "Counted by Sidewalk in street photos. Each survey is one view at one moment. It covers only "
    "part of its location, and includes people who are moving. An empty category is unknown, not "
    "zero. Posture covers only people who are staying and whose posture is known; both sitting "
    "categories are empty if the seat is unknown. A person may have several activities, or none. "
    "Agency, manager, country and city are left to fill in."
)
# The protocol's object categories, each with a regular expression for our `objects` column.
OBJECT_PATTERNS = {
    "animal_dog": "dog",
    "bag_carried": "shopping_bag|luggage",
    "goods_carried": "goods_for_sale",
    "equipment_construction": "tools",
    "equipment_recreational": "instrument",
    "equipment_sport/play": "sports_gear",
}
# By column of a survey, the objects of which one must be measured for it to be known.
_REQUIRED_OBJECTS = {
    "activity_commercial": "goods_for_sale",
    "activity_consuming": "food_or_drink",
    "activity_cultural": "instrument",
    "activity_electronic_engagement": "phone",
    "activity_recreation_active": "sports_gear",
    "activity_working_civic": "tools",
    **{f"object_{category}": pattern for category, pattern in OBJECT_PATTERNS.items()},
}
# A mask of the people who get a row in a survey, and a boolean column for each of its categories.
type Classification = tuple[pd.Series, dict[str, pd.Series]]


def build_pldp_tables(selection: Selection, resolution: int) -> dict[str, Iterator[pd.DataFrame]]:
    """Return the lazily read chunks of each table, with cells at an H3 `resolution` as locations.

    Views without a location or a time of day are left out.
    """
    study = selection.study
    agency_row = {"agency_id": 1, "agency_name": "", "agency_email": ""}
    study_row = {
        "agency_id": 1,
        "study_id": 1,
        "study_title": f"{study.name} (simulated)" if study.simulated else study.name,
        "study_manager_name": "",
        "study_protocol_version": "1.0",
        "study_notes": f"{SIMULATED_WARNING} {NOTES}" if study.simulated else NOTES,
    }
    return {
        "agency": iter([pd.DataFrame([agency_row])]),
        "study": iter([pd.DataFrame([study_row])]),
        "locations": _iter_locations(selection, resolution),
        "survey_context": _iter_contexts(selection, resolution),
        "survey_posture": _iter_survey(selection, "posture", _classify_postures),
        "survey_activity": _iter_survey(selection, "activity", _classify_activities),
        "survey_group": _iter_survey(selection, "group", _classify_groups),
        "survey_object": _iter_survey(selection, "object", _classify_objects),
    }


def _iter_surveyed_rows(selection: Selection, table_name: str) -> Iterator[pd.DataFrame]:
    """Yield the chunks of a table, keeping the rows that have a location and a time of day."""
    for frame in RowTable(selection, table_name, include_own_columns=False).iter_chunks():
        yield frame[frame["lat"].notna() & frame["captured_at"].str.contains("T")]


def _iter_locations(selection: Selection, resolution: int) -> Iterator[pd.DataFrame]:
    cells = build_place_table(selection, get_places(selection, resolution), intervals=False)
    hex_ids = cells.loc[cells["views"] > 0, "hex_id"]
    yield pd.DataFrame({"agency_id": 1, "location_id": hex_ids}).assign(
        location_country="",
        location_city="",
        location_geometry=shapely.to_geojson(build_cell_polygons(hex_ids.tolist())),
        location_type="area",
        location_name_primary="H3 cell " + hex_ids.astype("str"),
        location_subdivision="",
    )


def _iter_contexts(selection: Selection, resolution: int) -> Iterator[pd.DataFrame]:
    for chunk in _iter_surveyed_rows(selection, "sideviews"):
        views = chunk[chunk["status"] == "done"]
        # The protocol's format is YYYYMMDD:HHMM.
        iso_times = views["captured_at"].str[:16]
        times = iso_times.str.replace("[-:]", "", regex=True).str.replace("T", ":")
        hex_ids = [
            h3.latlng_to_cell(lat, lon, resolution)
            for lat, lon in zip(views["lat"], views["lon"], strict=True)
        ]
        yield pd.DataFrame(
            {
                "study_id": 1,
                "location_id": hex_ids,
                "survey_id": views["sideview_id"],
                "survey_time_start": times,
                "survey_time_stop": times,
                "survey_representation": "relative",
                "survey_method": "digital application",
                "survey_notes": SIMULATED_WARNING if selection.study.simulated else "",
            }
        )


def _iter_survey(
    selection: Selection, prefix: str, classify: Callable[[pd.DataFrame], Classification]
) -> Iterator[pd.DataFrame]:
    unmeasured_columns = _find_unmeasured_columns(Coverage.intersect(selection.coverages))
    for people in _iter_surveyed_rows(selection, "persons"):
        is_included, categories = classify(people)
        columns = {
            "survey_id": people["sideview_id"],
            "row_id": people.groupby("sideview_id").cumcount() + 1,
            "row_total": 1,
        }
        for category, matches in categories.items():
            name = f"{prefix}_{category}"
            columns[name] = matches.astype("Int64")
            if name in unmeasured_columns:
                columns[name] = pd.Series(pd.NA, people.index, "Int64")
        yield pd.DataFrame(columns)[is_included]


def _find_unmeasured_columns(coverage: Coverage) -> list[str]:
    unmeasured_objects = set(coverage.get_unmeasured_values("objects"))
    columns = [
        name
        for name, objects in _REQUIRED_OBJECTS.items()
        if unmeasured_objects.issuperset(objects.split("|"))
    ]
    if "lying" in coverage.get_unmeasured_values("posture"):
        columns.append("posture_lying")
    if GROUP_INPUT in coverage.missing_inputs:
        columns += ["activity_conversing", "group_1", "group_2", "group_3-7", "group_8+"]
    return columns


def _is_coded_as(codes: pd.Series, *values: str) -> pd.Series:
    """Return nullable booleans: whether each code is in `values`, or NA where it is unclear."""
    return codes.isin(values).astype("boolean").mask(codes == UNCLEAR)


def _has_object(people: pd.DataFrame, *objects: str) -> pd.Series:
    """Return nullable booleans: whether each person has any of `objects`, or NA if unclear."""
    codes = people["objects"]
    matches = [
        text for text in codes.unique() if not set(objects).isdisjoint(text.split(LIST_SEPARATOR))
    ]
    return _is_coded_as(codes, *matches)


def _classify_postures(people: pd.DataFrame) -> Classification:
    posture = people["posture"]
    surface = people["support_surface"]
    is_formal = surface.isin(["bench", "chair"]) | people["conveyance"].isin(
        ["wheelchair", "stroller"]
    )
    is_informal = ~is_formal & surface.isin(["steps", "ledge", "wall", "ground"])
    is_sitting = (posture == "sitting").astype("boolean")
    is_seat_unknown = is_sitting & ~is_formal & ~is_informal
    columns = {
        "standing": posture.isin(["standing", "leaning"]),
        "sitting_formal": (is_sitting & is_formal).mask(is_seat_unknown),
        "sitting_informal": ((is_sitting & is_informal) | (posture == "crouching")).mask(
            is_seat_unknown
        ),
        "lying": posture == "lying",
        "multiple": posture.isin(["walking", "running"]),
    }
    return (people["locomotion"] == "stationary") & ~posture.isin([UNCLEAR, "carried"]), columns


def _classify_activities(people: pd.DataFrame) -> Classification:
    """The protocol's activities are not exclusive, so they come from the codes, not `activity`.

    Nullable booleans follow three-valued logic: a category is NA if an unclear code decides it.
    """
    is_stationary = _is_coded_as(people["locomotion"], "stationary")
    is_non_upright = _is_coded_as(people["posture"], *NON_UPRIGHT) & people["conveyance"].isin(
        NO_RIDER
    )
    groups = is_non_upright.groupby([people[column] for column in GROUP_KEY])
    has_non_upright_member = groups.transform("any", skipna=False)
    is_browsing = is_stationary & _is_coded_as(people["attention"], "storefront")
    is_running = _is_coded_as(people["posture"], "running")
    # As in the method's rules, unclear objects do not cancel what a posture shows.
    has_bag = _has_object(people, "shopping_bag").fillna(False)
    is_working = _has_object(people, "goods_for_sale", "instrument", "tools").fillna(False)
    columns = {
        "commercial": _has_object(people, "goods_for_sale") | is_browsing,
        "consuming": _has_object(people, "food_or_drink"),
        "conversing": is_stationary & (people["group_size"] > 1) & has_non_upright_member,
        "cultural": _has_object(people, "instrument"),
        "electronic_engagement": _has_object(people, "phone"),
        "recreation_active": _has_object(people, "sports_gear") | (is_running & ~has_bag),
        "recreation_passive": is_stationary & is_non_upright & ~is_working,
        "working_civic": _has_object(people, "tools"),
    }
    return pd.Series(True, people.index), columns


def _classify_groups(people: pd.DataFrame) -> Classification:
    size = people["group_size"].astype(int)
    return size > 0, {"1": size == 1, "2": size == 2, "3-7": size.between(3, 7), "8+": size >= 8}


def _classify_objects(people: pd.DataFrame) -> Classification:
    codes = people["objects"]
    columns = {name: codes.str.contains(pattern) for name, pattern in OBJECT_PATTERNS.items()}
    return codes != UNCLEAR, columns
