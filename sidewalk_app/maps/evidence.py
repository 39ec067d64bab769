"""The drill-down of a place: its measures, shares and periods, and its views."""

import threading
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from cachetools import LRUCache, cached
from django.urls import reverse

from pipeline.imagery.sampling import FOUR_PERIODS
from pipeline.measures import findings
from pipeline.measures.basic_counts import OTHER_NOT_STANDING, OTHER_PARTS
from pipeline.measures.intervals import Estimate, estimate_measure
from pipeline.measures.sample import SHARE_MEASURES
from pipeline.measures.stances import is_only_standing
from pipeline.taxonomy import COUNTED_VALIDITY, FLAGS
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.analytics.tables import RowTable, convert_to_records
from sidewalk_app.annotation.error_models import get_label_state
from sidewalk_app.annotation.models import Task
from sidewalk_app.maps.places.base import Places
from sidewalk_app.maps.places.selectors import (
    PlaceReference,
    find_area_names,
    find_place_views,
    get_places,
    label_places,
)
from sidewalk_app.maps.places.surroundings import describe_surroundings
from sidewalk_app.maps.places.tables import build_full_table, insert_own_columns
from sidewalk_app.studies.models import ModelSet, Sideview, Study

# The fields of a view that the map shows to every role.
_VIEWER_FIELDS = (
    "view",
    "sideview_id",
    "side",
    "status",
    "captured_at",
    "lat",
    "lon",
    "count",
    "sdi",
    "image",
    "width",
    "height",
    "source",
    "credit",
    "license",
)
# By measure: the arrays `value`, `low`, `high` and `visits`, with one element for each unit.
type _Estimates = dict[str, dict[str, np.ndarray]]


@dataclass(frozen=True)
class ViewScope:
    """Restricts a selection to places or to one view. The fields that are set all apply."""

    places: tuple[PlaceReference, ...] = ()
    sideview_id: str | None = None
    sideview_pk: int | None = None


@dataclass(frozen=True)
class _UnitDetails:
    """The drill-down values of every unit. The index of `table` is the index into the arrays."""

    table: pd.DataFrame
    shares: _Estimates
    periods: dict[str, _Estimates]


def get_place_details(selection: Selection, place: PlaceReference) -> dict[str, Any] | None:
    """Return a place's row with `shares`, `periods` and `nearby`, or None if no table lists it."""
    places = get_places(selection, place.unit_type)
    index = places.find_index(place.place_id)
    if index is None:
        return None
    details = _compute_unit_details(selection, places)
    if index not in details.table.index:
        return None
    study = selection.study
    row = insert_own_columns(details.table.loc[[index]], places).astype(object).iloc[0].to_dict()
    return row | {
        "place_label": label_places(study, places, np.array([index]))[0],
        "shares": _extract_estimates(details.shares, index),
        "periods": {
            period: _extract_estimates(estimates, index)
            for period, estimates in details.periods.items()
        },
        "unmeasured": selection.unmeasured,
        "nearby": [asdict(item) for item in describe_surroundings(study, places, index)],
    }


def find_views(selection: Selection, scope: ViewScope) -> np.ndarray:
    """Return the snapshot indices of the views in `scope` that match the filters, of any status."""
    snapshot = selection.snapshot
    mask = selection.filter_mask.copy()
    for place in scope.places:
        is_in_place = np.zeros(len(snapshot), bool)
        is_in_place[find_place_views(selection, place)] = True
        mask &= is_in_place
    if scope.sideview_id is not None:
        sideviews = selection.study.sideviews.filter(key=scope.sideview_id)
        mask &= np.isin(snapshot["pk"], list(sideviews.values_list("pk", flat=True)))
    if scope.sideview_pk is not None:
        mask &= snapshot["pk"] == scope.sideview_pk
    return np.flatnonzero(mask)


def sort_by_person_count(selection: Selection, view_indices: np.ndarray) -> np.ndarray:
    """Return snapshot indices in descending order of their views' counts. The sort is stable."""
    person_counts = selection.snapshot.sample.get_values("count")[view_indices].astype(int)
    return view_indices[np.argsort(-person_counts, kind="stable")]


def describe_views(selection: Selection, view_indices: np.ndarray) -> list[dict[str, Any]]:
    """Return each view's row with its image, its models and its detections, counted or not."""
    pks = selection.snapshot["pk"][view_indices].tolist()
    sideviews = Sideview.objects.select_related("model_set").in_bulk(pks)
    person_table = RowTable(selection, "persons", include_dropped=True, include_own_columns=False)
    people = person_table.read_rows(view_indices)
    people["counted"] = people["validity"].isin(COUNTED_VALIDITY)
    other_part = np.where(is_only_standing(people), "only_standing", OTHER_NOT_STANDING)
    people["shown_activity"] = people["activity"].mask(people["activity"] == "other", other_part)
    people["product"] = people["grouping_weight"] * people["dwelling_weight"]
    persons_by_view = defaultdict(list)
    for person in convert_to_records(people):
        person["flags"] = [flag for flag in FLAGS if person[flag]]
        persons_by_view[person["sideview_id"]].append(person)

    view_table = RowTable(selection, "sideviews", include_own_columns=False)
    views = convert_to_records(view_table.read_rows(view_indices))
    for view, pk in zip(views, pks, strict=True):
        sideview = sideviews[pk]
        persons = persons_by_view[view["sideview_id"]]
        products = [person["product"] for person in persons if person["product"] is not None]
        has_image = sideview.width is not None
        view |= {
            "view": pk,
            "width": sideview.width,
            "height": sideview.height,
            "image": reverse("view-image", args=[selection.study.name, pk]) if has_image else None,
            "models": _describe_models(sideview.model_set),
            "corrected": [person["person_id"] for person in persons if person["corrected_fields"]],
            "weighted_people": len(products),
            "product_sum": int(sum(products)),
            "persons": persons,
        }
    return views


def redact_views(views: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Reduce the result of `describe_views` to what a role without table access may read."""
    return [{name: view[name] for name in _VIEWER_FIELDS} for view in views]


def rank_places(
    study: Study, places: Places, table: pd.DataFrame, limit: int = 10
) -> dict[str, list[dict]]:
    """Return the top `lingering` rows and `corridors` of `table`, as `describe_places` does.

    `table` holds rows of `build_place_table` with intervals.
    """
    lingering = findings.rank_lingering_cells(table, limit)
    corridors = findings.rank_corridor_cells(table, limit)
    # One call labels both lists, so that no label is in both.
    rows = describe_places(study, places, pd.concat([lingering, corridors]))
    return {"lingering": rows[: len(lingering)], "corridors": rows[len(lingering) :]}


def find_busiest_places(
    study: Study, places: Places, table: pd.DataFrame, limit: int
) -> list[dict]:
    """Return the rows of `table` with the most people, for a study that is too small to rank."""
    busiest = table[table["people"].fillna(0) > 0].nlargest(limit, "people")
    return describe_places(study, places, busiest)


def describe_places(study: Study, places: Places, rows: pd.DataFrame) -> list[dict]:
    """Return `rows` of a table of `places` as dicts, with `place_id` and `place_label`.

    A cell also gets the `name` of its area. A repeated label gets the place's coordinates.
    """
    indices = rows.index.to_numpy()
    rows = rows.assign(
        place_id=places.ids[indices], place_label=label_places(study, places, indices)
    )
    if "name" not in rows:
        rows["name"] = find_area_names(study, *places.get_anchors(indices))
    return convert_to_records(rows)


def _get_details_key(selection: Selection, places: Places) -> Hashable:
    study = selection.study
    version = (study.pk, study.created_at, selection.snapshot.revision)
    return (
        version,
        selection.filters,
        places.key,
        selection.corrected,
        get_label_state(study, Task.VIEW),
    )


@cached(LRUCache(maxsize=8), key=_get_details_key, lock=threading.Lock())
def _compute_unit_details(selection: Selection, places: Places) -> _UnitDetails:
    """Compute all places at once: each interval depends on the others, and users open several."""
    units = places.group_views(selection)
    shares = {
        name: _get_arrays(estimate_measure(units, name)) for name in (*SHARE_MEASURES, *OTHER_PARTS)
    }
    periods = {}
    for period in (*FOUR_PERIODS, *selection.snapshot.own_periods):
        period_selection = Selection(selection.study, replace(selection.filters, period=(period,)))
        period_units = places.group_views(period_selection)
        periods[period] = {
            name: _get_arrays(estimate_measure(period_units, name)) for name in ("count", "sdi")
        }
    return _UnitDetails(build_full_table(selection, places), shares, periods)


def _get_arrays(estimate: Estimate) -> dict[str, np.ndarray]:
    return {
        "value": estimate.value,
        "low": estimate.low,
        "high": estimate.high,
        "visits": estimate.visits,
    }


def _extract_estimates(estimates: _Estimates, index: int) -> dict[str, dict[str, Any]]:
    return {
        measure: {name: array[index].item() for name, array in arrays.items()}
        for measure, arrays in estimates.items()
    }


def _describe_models(model_set: ModelSet | None) -> dict[str, str] | None:
    if model_set is None:
        return None
    return {"detector": model_set.detector, "coder": model_set.coder, "judge": model_set.judge}
