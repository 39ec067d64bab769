"""Comparisons of two periods, two date ranges, the two sides of the street or two places."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pipeline.evaluation.corrected_differences import correct_differences
from pipeline.imagery.clock import EPOCH
from pipeline.measures.contrasts import tables
from pipeline.measures.contrasts.matching import Design, match_sides
from pipeline.measures.contrasts.observations import collect_observations
from sidewalk_app.analytics.filters import Filters, ParameterError
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.analytics.snapshot import StudySnapshot
from sidewalk_app.maps.comparisons import places, sentences
from sidewalk_app.maps.comparisons.groups import MatchedGroups, get_conditions
from sidewalk_app.maps.comparisons.options import Options
from sidewalk_app.maps.comparisons.places import REST
from sidewalk_app.maps.comparisons.plans import PhotoPlan, PlanRequest, plan_photos
from sidewalk_app.maps.corrected_estimates import get_all_models
from sidewalk_app.maps.places.base import Places
from sidewalk_app.maps.places.features import get_feature_places
from sidewalk_app.maps.places.segments import SegmentPlaces
from sidewalk_app.maps.places.selectors import get_places
from sidewalk_app.maps.places.storage import AREAS, get_streets
from sidewalk_app.studies.models import Study

MODES = {
    "period": "Two periods",
    "dates": "Before and after",
    "side": "The two sides of the street",
    "places": "Two places",
}
TRAVEL_SIDES = "left_right"
# The sides that can be compared. All but TRAVEL_SIDES need the study's streets.
SIDE_PAIRS = {
    TRAVEL_SIDES: "Left and right of travel",
    "north_south": "North and south",
    "east_west": "East and west",
}
# The filters that a mode does not apply, because its own options take their place.
REPLACED_FILTERS = {"period": ("period",), "dates": ("date_from", "date_to"), "side": ("side",)}


@dataclass(frozen=True)
class ComparisonOptions(Options):
    """The two groups of views to compare, called a and b.

    `by` is a key of MODES, and `sides` of SIDE_PAIRS. Dates are local and inclusive. `places` is
    "shared" to compare each cell at `resolution` with itself, or "all" not to match on place.
    `within`, the id of a place, restricts the comparison to it. `area_id` does so for an area.
    """

    by: str = "period"
    a_period: str = "weekday_midday"
    b_period: str = "weekend_midday"
    a_from: date | None = None
    a_to: date | None = None
    b_from: date | None = None
    b_to: date | None = None
    a_place: str = REST
    b_place: str = ""
    sides: str = TRAVEL_SIDES
    within: str = ""
    area_id: int | None = None
    unit: str = field(default=AREAS, kw_only=True)
    places: str = "shared"

    def validate(self) -> None:
        """Raise ParameterError unless the options define two groups."""
        if self.by == "period" and self.a_period == self.b_period:
            raise ParameterError("b_period", "Choose two different periods.")
        if self.by == "places" and self.b_place in ("", self.a_place):
            raise ParameterError("b_place", "Choose two different places.")
        if self.within and self.area_id:
            raise ParameterError("within", "Give either within or area_id.")
        if self.by == "dates":
            _validate_date_range("a_from", self.a_from, self.a_to)
            _validate_date_range("b_from", self.b_from, self.b_to)
            if not self.a_to or not self.b_from or self.b_from <= self.a_to:
                reason = (
                    "The ranges must not overlap: the second has to start after the first ends."
                )
                raise ParameterError("b_from", reason)


class Comparison:
    """Two groups of the views that match `filters`, compared like with like.

    Differences are b minus a. Raises ParameterError for options that do not fit the study.
    """

    def __init__(self, study: Study, filters: Filters, options: ComparisonOptions) -> None:
        options.validate()
        self.options = options
        replaced_names = REPLACED_FILTERS.get(options.by, ())
        self.ignored_filters = {
            name: value for name, value in filters.to_parameters().items() if name in replaced_names
        }
        defaults = {name: getattr(Filters(), name) for name in replaced_names}
        # One selection holds both groups, so that they share their z-scores.
        self.selection = Selection(study, replace(filters, **defaults))
        self._conditions = get_conditions(self.selection, options.resolution)

        labels, masks = self._define_groups()
        self.within = ""
        if options.within or options.area_id:
            place_id = options.within or f"area:{options.area_id}"
            parameter = "within" if options.within else "area_id"
            place = places.find_place(self.selection, [place_id], parameter)
            self.within = place.label
            masks = [mask & place.mask for mask in masks]
        self.groups = MatchedGroups(self.selection, self._match_groups(masks), labels, masks)

    @cached_property
    def overall(self) -> pd.DataFrame:
        """A row for each measure."""
        return self.groups.estimate_measures()

    @cached_property
    def row_places(self) -> Places:
        """The places that get rows of their own. A comparison of sides takes whole segments."""
        row_places = get_places(self.selection, self.options.unit_type)
        if isinstance(row_places, SegmentPlaces) and self.options.by == "side":
            return get_feature_places(self.selection, row_places.streets)
        return row_places

    @cached_property
    def by_place(self) -> pd.DataFrame:
        """A row for each headline measure in each place that has views of both groups.

        The index is that of `row_places`.
        """
        rows, units = self.row_places.match_selection(self.selection)
        if self.options.by == "places":
            rows = rows[:0]
            units = units[:0]
        design = self._match_groups(self.groups.masks, (rows, units), len(self.row_places))
        table = tables.estimate_differences(design, tables.HEADLINE_MEASURES)
        has_both_groups = design.sum_groups(np.ones(len(design.weights))).min(axis=1) > 0
        table = tables.assign_verdicts(table[has_both_groups[table["unit"]]], by_place=True)
        table = correct_differences(design, table, get_all_models(self.selection))
        table = places.describe_places(self.selection, self.row_places, table)
        return table.rename(columns={"feature_id": "segment_id"})

    @property
    def cautions(self) -> list[str]:
        """A sentence for each weakness that matching could not remove."""
        cautions = self.groups.list_cautions(self.overall)
        design = self.groups.design
        if self.groups.has_match and not design.balanced[0]:
            cautions.insert(
                0, "Too few photos share a season to match on it, so a difference may be seasonal."
            )
        if self.groups.has_match and self.options.by != "places" and "place" not in design.matched:
            cautions.insert(
                0, "Places are not matched, so a difference may be where the camera went."
            )
        return cautions

    @property
    def summary(self) -> str:
        """The result as one plain sentence."""
        measure = self.options.measure
        row = self.overall.set_index("measure").loc[measure]
        return sentences.summarize_comparison(measure, row, self.groups)

    def plan_photos(self, request: PlanRequest) -> PhotoPlan:
        """Return the further visits that would detect the change in `request`."""
        return plan_photos(
            self.groups, self.overall, request, self.options.by, self.options.resolution
        )

    def to_json(self) -> dict[str, Any]:
        """Return the body of the endpoint."""
        return {
            "summary": self.summary,
            "labels": self.groups.labels,
            **self.groups.count_views(),
            "filters": self.selection.filters.to_parameters(),
            "ignored_filters": self.ignored_filters,
            "matched_on": self.groups.matched_on,
            "cautions": self.cautions,
            "overall": self.overall,
            self.options.unit: self.by_place,
            "balance": self.groups.describe_balance(),
        }

    def _match_groups(
        self,
        masks: Sequence[np.ndarray],
        members: tuple[np.ndarray, np.ndarray] | None = None,
        unit_count: int = 1,
    ) -> Design:
        """Match on every condition except the one that tells the groups apart."""
        options = self.options
        observations = collect_observations(
            self.selection.sample, self._conditions, masks, members, unit_count
        )
        columns = ["kind"] if options.by == "period" else ["time_slot", "kind"]
        if options.by != "places" and options.places == "shared":
            columns.insert(0, "place")
        # Only a comparison of dates is meant to show a trend.
        optional_columns = ["season"] if options.by == "dates" else ["quarter", "season"]
        return match_sides(observations, columns, optional_columns)

    def _define_groups(self) -> tuple[list[str], list[np.ndarray]]:
        """Return the labels of a and b, and their disjoint masks over the selection."""
        options = self.options
        if options.by == "period":
            return self._define_periods()
        if options.by == "places":
            return self._define_places()
        if options.by == "side":
            return self._define_sides()
        ranges = [(options.a_from, options.a_to), (options.b_from, options.b_to)]
        masks = [
            self._match_views(Filters(date_from=first, date_to=last)) for first, last in ranges
        ]
        return [_format_date_range(first, last) for first, last in ranges], masks

    def _define_sides(self) -> tuple[list[str], list[np.ndarray]]:
        sides = self.options.sides.split("_")
        if self.options.sides == TRAVEL_SIDES:
            masks = [self._match_views(Filters(side=(side,))) for side in sides]
            return [f"{side.capitalize()} of travel" for side in sides], masks
        if get_streets(self.selection.study) is None:
            raise ParameterError(
                "sides", "Compass sides need the study's streets. Add them on its Layers page."
            )
        masks = [places.match_street_side(self.selection, side) for side in sides]
        return [f"{side.capitalize()} sides" for side in sides], masks

    def _define_periods(self) -> tuple[list[str], list[np.ndarray]]:
        choices = self.selection.filters.period_choices
        periods = {"a_period": self.options.a_period, "b_period": self.options.b_period}
        for parameter, period in periods.items():
            if period not in choices:
                raise ParameterError(parameter, f"{period!r} is not one of {', '.join(choices)}.")
        masks = [self._match_views(Filters(period=(period,))) for period in periods.values()]
        if (masks[0] & masks[1]).any():
            raise ParameterError("b_period", "These periods overlap. Choose two that do not.")
        return [str(choices[period]) for period in periods.values()], masks

    def _define_places(self) -> tuple[list[str], list[np.ndarray]]:
        """A view that lies in both places counts for the one with fewer views."""
        pair = [
            places.find_place(self.selection, [self.options.a_place], "a_place"),
            places.find_place(self.selection, [self.options.b_place], "b_place"),
        ]
        labels = [place.label for place in pair]
        masks = [place.mask for place in pair]
        larger = int(self.options.b_place == REST or masks[1].sum() > masks[0].sum())
        if (masks[0] & masks[1]).any():
            masks[larger] = masks[larger] & ~masks[1 - larger]
            if labels[larger] != places.REST_LABEL:
                labels[larger] += " (without the overlap)"
        return labels, masks

    def _match_views(self, filters: Filters) -> np.ndarray:
        return filters.compute_mask(self.selection.snapshot)[self.selection.indices]


def suggest_date_ranges(snapshot: StudySnapshot) -> dict[str, date]:
    """Return `a_from`, `a_to`, `b_from` and `b_to` that split a study at its median date.

    The result is empty if no view has a date.
    """
    days = snapshot["day"][~np.isnan(snapshot["day"])]
    if not len(days):
        return {}
    median_day = int(np.median(days))
    limits = {
        "a_from": days.min(),
        "a_to": median_day,
        "b_from": median_day + 1,
        "b_to": max(days.max(), median_day + 1),
    }
    return {name: EPOCH + timedelta(days=int(day)) for name, day in limits.items()}


def _validate_date_range(parameter: str, first: date | None, last: date | None) -> None:
    if not first and not last:
        raise ParameterError(parameter, "Give each range a first or a last date.")
    if first and last and first > last:
        reason = f"The first date ({first}) is after the last date ({last})."
        raise ParameterError(parameter, reason)


def _format_date_range(first: date | None, last: date | None) -> str:
    if first and last:
        return f"{first} to {last}"
    return f"From {first}" if first else f"Until {last}"
