"""Places to visit for a seating budget, each with its reason and the stability of its rank."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from django.template.defaultfilters import pluralize
from django.utils.text import get_text_list

from pipeline.measures import seat_demand
from pipeline.measures.intervals import SMALL_SAMPLE_VISITS
from pipeline.measures.sample import SpatialUnits
from pipeline.measures.seat_demand import DEFAULT_WEIGHTS, MAX_SEAT_METERS, Demand
from pipeline.spatial.proximity import ProximityIndex, build_points
from sidewalk_app.analytics.filters import ParameterError
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.maps.models import FeatureLayer
from sidewalk_app.maps.places.base import Places
from sidewalk_app.maps.places.segments import SEGMENTS
from sidewalk_app.maps.places.selectors import UnitType, get_places, label_places
from sidewalk_app.maps.places.storage import StoredLayer, get_streets, list_layers
from sidewalk_app.studies.models import Study

DISCLAIMER = (
    "This list is evidence for a site visit, not a decision. A photo cannot tell whether someone "
    "who stands wants to sit, or whether a bench would fit there."
)
# The value of `seats` that takes the benches and chairs that people sit on in the photos.
SEEN_SEATS = "photos"
PART_TITLES = {
    "standing": "Standing or perching",
    "footfall": "People walking",
    "older": "Older people",
    "distance": "Distance to a seat",
}
UNCERTAIN = "Uncertain"
# By the lowest `listed_share` of each.
STABILITY_LABELS = {0.8: "Stable", 0.5: "Fairly stable", 0.0: UNCERTAIN}
# A wider cell than these would be no place to visit.
FALLBACK_RESOLUTIONS = (9, 8)
_SEAT_FILE_NAME = re.compile(r"bench|seat|chair|banc|sitz", re.IGNORECASE)


@dataclass(frozen=True)
class ShortlistOptions:
    """`weights` are relative. `seats` is a file of points or lines, or SEEN_SEATS.

    By default `unit_type` is street sides if there are any, and `seats` is the first file whose
    name suggests seats.
    """

    weights: Mapping[str, float] = field(default_factory=DEFAULT_WEIGHTS.copy)
    unit_type: UnitType | None = None
    resolution: int = 9
    seats: str = ""
    limit: int = 10


@dataclass(frozen=True)
class Shortlist:
    """`rows` are indexed by place, best first. `weights` are those used, and sum to 1 or are none.

    `candidate_count` counts the places with enough visits, and `notes` say what was unknown.
    """

    places: Places
    rows: pd.DataFrame
    weights: dict[str, float]
    seats: str
    candidate_count: int
    notes: list[str]


def list_seat_layers(study: Study) -> list[StoredLayer]:
    """Return the layers that may hold seats."""
    kinds = (FeatureLayer.Kind.POINTS, FeatureLayer.Kind.LINES)
    return [layer for layer in list_layers(study) if layer.kind in kinds]


def build_shortlist(selection: Selection, options: ShortlistOptions | None = None) -> Shortlist:
    """Rank the places that have people and enough visits. Raises ParameterError for `seats`."""
    options = options or ShortlistOptions()
    study = selection.study
    default_unit_type = SEGMENTS if get_streets(study) else options.resolution
    places = get_places(selection, options.unit_type or default_unit_type)
    units = places.group_views(selection)
    demand = seat_demand.estimate_demand(units)
    visit_counts = units.sum_visits()
    candidates = _find_candidates(units)

    seats, seat_index = _find_seats(selection, options.seats)
    seat_meters = None
    if seat_index is not None:
        seat_meters = seat_index.find_nearest(places.get_shapes(candidates))[1]
    known_parts = [*demand.estimates, *(["distance"] if seat_index else [])]
    total_weight = sum(options.weights[name] for name in known_parts)
    weights = {name: options.weights[name] / (total_weight or 1) for name in known_parts}
    limit = options.limit if total_weight else 0
    rows = seat_demand.rank_by_demand(demand, candidates, seat_meters, weights, limit)

    indices = rows.index.to_numpy()
    rows = pd.concat([places.table.loc[indices], rows], axis=1)
    rows.insert(0, "rank", rows.pop("rank"))
    rows.insert(1, "place_label", pd.array(label_places(study, places, indices), "str"))
    rows["place_id"] = places.ids[indices]
    rows["visits"] = visit_counts[indices]
    for name, estimate in demand.estimates.items():
        rows[name] = estimate.value[indices]
        rows[f"{name}_low"] = estimate.low[indices]
        rows[f"{name}_high"] = estimate.high[indices]
    if seat_meters is not None:
        rows["seat_meters"] = seat_meters[candidates.searchsorted(indices)]
    records = rows.to_dict("records")
    lists_all = len(rows) == len(candidates)
    rows["reason"] = pd.array([_write_reason(row, demand, seats) for row in records], "str")
    rows["stability"] = pd.array([_label_stability(row, lists_all) for row in records], "str")
    notes = _list_notes(demand, known_parts, seats)
    return Shortlist(places, rows, weights if total_weight else {}, seats, len(candidates), notes)


def find_example_views(selection: Selection, view_indices: np.ndarray, limit: int) -> np.ndarray:
    """Return the selected `view_indices` with most people standing or perching, one a visit."""
    views = np.intersect1d(view_indices, selection.indices)
    sample = selection.snapshot.sample.take(views)
    columns = ("standing", *seat_demand.PERCH_COLUMNS)
    counts = np.sum([sample.get_values(column) for column in columns], axis=0, dtype=int)
    order = np.argsort(-counts, kind="stable")
    return views[order[~pd.Index(sample.visit[order]).duplicated()][:limit]]


def find_rankable_resolution(selection: Selection) -> int | None:
    """Return the finest of FALLBACK_RESOLUTIONS at which several cells can be ranked, or None."""
    for resolution in FALLBACK_RESOLUTIONS:
        if len(_find_candidates(get_places(selection, resolution).group_views(selection))) > 1:
            return resolution
    return None


def _find_candidates(units: SpatialUnits) -> np.ndarray:
    """Return the indices of the units with enough visits, and people of a known stance."""
    has_stance = units.sum_views(units.sample.get_values("known_stance")) > 0
    has_stance &= ~np.isnan(units.compute_mean("standing_count"))
    return np.flatnonzero(has_stance & (units.sum_visits() >= SMALL_SAMPLE_VISITS))


def _find_seats(selection: Selection, seats: str) -> tuple[str, ProximityIndex | None]:
    """Return the source of seats that applies, and their index if any seat is known."""
    layers = list_seat_layers(selection.study)
    if not seats:
        names = (layer.name for layer in layers if _SEAT_FILE_NAME.search(layer.name))
        seats = next(names, SEEN_SEATS)
    if shapes := [layer.shapes for layer in layers if layer.name == seats]:
        return seats, ProximityIndex(np.concatenate(shapes))
    if seats != SEEN_SEATS:
        raise ParameterError("seats", f"The study has no points or lines from {seats!r}.")
    # A seat is there at every hour, so the filters do not apply.
    snapshot = selection.snapshot
    counts = [snapshot.sample.get_values(column) for column in seat_demand.SEAT_COLUMNS]
    has_seat = np.any(counts, axis=0) & ~np.isnan(snapshot["lat"])
    if not has_seat.any():
        return seats, None
    return seats, ProximityIndex(build_points(snapshot["lat"][has_seat], snapshot["lon"][has_seat]))


def _write_reason(row: Mapping[Any, Any], demand: Demand, seats: str) -> str:
    """Return one sentence on what the photos show, with counts for ten views."""
    counts = {name: np.round(10 * row[name]) for name in demand.estimates}
    standing = "standing or perching" if demand.includes_perching else "standing"
    standing_count = counts.get("standing", 0)
    phrases = [
        f"{standing_count:.0f} {pluralize(standing_count, 'person,people')} {standing}",
        f"{counts.get('footfall', 0):.0f} walking",
    ]
    if older_count := counts.get("older", 0):
        phrases.append(f"{older_count:.0f} older adult{pluralize(older_count)}")
    sentence = f"Ten views here show about {get_text_list([*phrases], 'and')}"
    if "seat_meters" not in row:
        return f"{sentence}."
    seat = "seat seen in use" if seats == SEEN_SEATS else "listed seat"
    meters = round(row["seat_meters"], -1)
    if meters <= 10:
        return f"{sentence}, although it already has a {seat}."
    if meters > MAX_SEAT_METERS:
        return f"{sentence}; there is no {seat} within {MAX_SEAT_METERS} m."
    return f"{sentence}; the nearest {seat} is about {meters:.0f} m away."


def _label_stability(row: Mapping[Any, Any], lists_all: bool) -> str:
    """If the list has every candidate, none can leave it, so only a fixed rank is stable."""
    listed_share = row["listed_share"]
    if lists_all and row["rank_low"] != row["rank_high"]:
        return UNCERTAIN
    return next(label for share, label in STABILITY_LABELS.items() if listed_share >= share)


def _list_notes(demand: Demand, known_parts: list[str], seats: str) -> list[str]:
    notes = []
    if not demand.includes_perching:
        notes.append("Perching is not measured in this study, so only standing counts.")
    if "older" not in known_parts:
        notes.append("Older people are not measured or were not seen, so they have no weight.")
    if "distance" not in known_parts:
        notes.append("No seat is known, so distance has no weight. Add a layer of your benches.")
    elif seats == SEEN_SEATS:
        notes.append(
            "Distances are to seats that someone sat on in a photo, so empty benches are missed. "
            "A layer of your benches gives a better list."
        )
    return notes
