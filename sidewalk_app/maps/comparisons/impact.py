"""The impact of a change: a matched difference in differences, with the evidence around it."""

import datetime
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pipeline.imagery.clock import EPOCH
from pipeline.measures.contrasts import tables
from pipeline.measures.contrasts.matching import Design, match_controls, match_sides
from pipeline.measures.contrasts.observations import collect_observations
from pipeline.measures.intervals import estimate_measure
from pipeline.measures.sample import SpatialUnits
from sidewalk_app.analytics.filters import ParameterError
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.maps import evidence
from sidewalk_app.maps.comparisons import places, sentences
from sidewalk_app.maps.comparisons.groups import MatchedGroups, get_conditions
from sidewalk_app.maps.comparisons.options import Options
from sidewalk_app.maps.comparisons.photo_pairs import find_photo_pairs
from sidewalk_app.maps.comparisons.plans import IMPACT_MODE, PhotoPlan, PlanRequest, plan_photos
from sidewalk_app.maps.places.selectors import get_places
from sidewalk_app.maps.places.storage import AREAS

GROUP_LABELS = ("Treated, before", "Treated, after", "Control, before", "Control, after")
MATCHED_COLUMNS = ("place", "time_slot", "kind")
# The number of points that the trend has on each side of the change.
TREND_BIN_COUNT = 4


@dataclass(frozen=True)
class ImpactOptions(Options):
    """The change's first `date`. The views from then until the day `finished` are left out."""

    date: datetime.date
    finished: datetime.date | None = None


class Impact:
    """How the `treated` places changed, less how the `control` places did.

    `control` is by default the rest of the study. Raises ParameterError for dates or places that do
    not define an impact.
    """

    def __init__(
        self,
        selection: Selection,
        treated: places.Place,
        control: places.Place | None,
        options: ImpactOptions,
    ) -> None:
        self.first_day = options.date
        self.finished = options.finished or options.date
        if self.finished < self.first_day:
            reason = f"{self.finished} is before the date of the change ({self.first_day})."
            raise ParameterError("finished", reason)
        if not treated.mask.any():
            reason = f"No analyzed view that passes the filters lies in “{treated.label}”."
            raise ParameterError("treated", reason)
        self.selection = selection
        self.treated = treated
        self.control = control or places.find_place(selection, [places.REST], "control")
        self.measure = options.measure
        self.resolution = options.resolution
        self.unit = options.unit
        self.row_places = get_places(selection, options.unit_type)
        self._conditions = get_conditions(selection, self.resolution)
        self._days = selection.get_column("day")

        # A visit that enters a treated place shows its people from outside too.
        visits = selection.sample.visit
        self._arm_masks = [treated.mask, self.control.mask & ~np.isin(visits, visits[treated.mask])]
        if control and control.mask.any() and not self._arm_masks[1].any():
            reason = (
                "These were photographed on the same passes as the places that changed, so they "
                "can show the same people. Choose control places further away."
            )
            raise ParameterError("control", reason)
        self._is_before = self._days < (self.first_day - EPOCH).days
        self._is_after = self._days >= (self.finished - EPOCH).days
        masks = self._split_arms(self._is_before, self._is_after)
        self.groups = MatchedGroups(selection, self._match_groups(masks), GROUP_LABELS, masks)

    @cached_property
    def overall(self) -> pd.DataFrame:
        """A row for each measure, whose `difference` is the estimated impact."""
        return self.groups.estimate_measures()

    @cached_property
    def placebo(self) -> pd.DataFrame:
        """The same estimate for a change that never happened, halfway through the earlier photos.

        It has a row for each headline measure and for `measure`.
        """
        earlier_days = np.unique(self._days[self.groups.masks[0]])
        split_day = earlier_days[len(earlier_days) // 2] if len(earlier_days) else 0
        is_early = self._days < split_day
        design = self._match_groups(self._split_arms(is_early, self._is_before & ~is_early))
        measures = list(dict.fromkeys([*tables.HEADLINE_MEASURES, self.measure]))
        table = tables.assign_verdicts(tables.estimate_differences(design, measures))
        return table.drop(columns="unit")

    @property
    def summary(self) -> str:
        """The result for `measure` as one plain sentence."""
        return sentences.summarize_impact(
            self.measure,
            self.overall.set_index("measure").loc[self.measure],
            self.groups,
            self.treated.label,
            self.finished,
            diverged=self.measure in self._diverged_measures,
        )

    @property
    def cautions(self) -> list[str]:
        """A sentence for each weakness that matching could not remove."""
        cautions = self.groups.list_cautions(self.overall)
        if self.groups.has_match and "season" not in self.groups.design.matched:
            cautions.insert(
                0,
                "Too few photos before and after share a season. The controls take out the "
                "season's effect only as far as they respond as the treated places do.",
            )
        if self.groups.has_match and not self.groups.design.balanced[0]:
            cautions.insert(
                0,
                "The treated and control places were photographed in different seasons or years, "
                "so a trend of the whole city may not cancel.",
            )
        if self._diverged_measures:
            cautions.insert(
                0,
                "The treated and control places were already moving apart before the change. "
                "Choose control places that are more like the treated ones.",
            )
        return cautions

    def compute_trend(self) -> pd.DataFrame:
        """Return `measure` over time: a row for each `arm` and range of dates that has a value."""
        is_used = np.any(self.groups.masks, axis=0)
        edges_by_side = []
        for is_side in (self._is_before, self._is_after):
            days = self._days[is_used & is_side]
            if len(days):
                edges_by_side.append(np.linspace(days.min(), days.max() + 1, TREND_BIN_COUNT + 1))
        edges = np.unique(np.ceil(np.concatenate([[], *edges_by_side])))
        rows = np.flatnonzero(is_used)
        bins = np.searchsorted(edges, self._days[rows], side="right") - 1
        view_units = self._arm_masks[1][rows] * len(edges) + bins
        units = SpatialUnits(self.selection.sample.take(rows), view_units, 2 * len(edges))
        estimate = estimate_measure(units, self.measure)
        indices = np.flatnonzero(~np.isnan(estimate.value))
        arms, bins = np.divmod(indices, max(len(edges), 1))
        return pd.DataFrame(
            {
                "arm": np.array(["treated", "control"])[arms],
                "date_from": [EPOCH + datetime.timedelta(days=day) for day in edges[bins]],
                "date_to": [EPOCH + datetime.timedelta(days=day - 1) for day in edges[bins + 1]],
                **{
                    name: getattr(estimate, name)[indices]
                    for name in ("value", "low", "high", "visits")
                },
            }
        )

    def compute_place_changes(self) -> pd.DataFrame:
        """Return the matched change of `measure`, after less before, in each place that has one.

        The index is that of `row_places`.
        """
        rows, units = self.row_places.match_selection(self.selection)
        is_used = np.any(self.groups.masks, axis=0)[rows]
        observations = collect_observations(
            self.selection.sample,
            self._conditions,
            [self._is_before, self._is_after],
            (rows[is_used], units[is_used]),
            len(self.row_places),
        )
        # An area can span many cells, and the camera may have gone to other ones afterward.
        is_area = self.unit == AREAS
        design = match_sides(observations, MATCHED_COLUMNS if is_area else MATCHED_COLUMNS[1:])
        table = tables.estimate_differences(design, [self.measure]).dropna(subset="difference")
        table = tables.assign_verdicts(table, by_place=True)
        table["treated"] = table["unit"].isin(units[self.treated.mask[rows]])
        return places.describe_places(self.selection, self.row_places, table)

    def find_photo_pairs(self) -> list[list[dict[str, Any]]]:
        """Return views of the same treated spots, each pair as before and after."""
        pairs = find_photo_pairs(self.selection, self._conditions, *self.groups.masks[:2])
        views = evidence.describe_views(self.selection, self.selection.indices[pairs.ravel()])
        return [views[start : start + 2] for start in range(0, len(views), 2)]

    def plan_photos(self, request: PlanRequest) -> PhotoPlan:
        """Return the further visits that would detect the impact in `request`."""
        return plan_photos(self.groups, self.overall, request, IMPACT_MODE, self.resolution)

    def to_json(self) -> dict[str, Any]:
        """Return the body of the endpoint, except for the photo pairs."""
        return {
            "summary": self.summary,
            "treated": self.treated.label,
            "control": self.control.label,
            "labels": self.groups.labels,
            **self.groups.count_views(),
            "filters": self.selection.filters.to_parameters(),
            "matched_on": self.groups.matched_on,
            "cautions": self.cautions,
            "overall": rename_estimate(self.overall),
            "placebo": rename_estimate(self.placebo),
            "trend": self.compute_trend(),
            self.unit: self.compute_place_changes(),
            "balance": self.groups.describe_balance(),
        }

    @property
    def _diverged_measures(self) -> list[str]:
        is_significant = self.placebo["verdict"].isin([tables.HIGHER, tables.LOWER])
        return self.placebo["measure"][is_significant].tolist()

    def _split_arms(self, is_before: np.ndarray, is_after: np.ndarray) -> list[np.ndarray]:
        return [arm & side for arm in self._arm_masks for side in (is_before, is_after)]

    def _match_groups(self, masks: list[np.ndarray]) -> Design:
        observations = collect_observations(self.selection.sample, self._conditions, masks)
        return match_controls(observations, MATCHED_COLUMNS)


def rename_estimate(table: pd.DataFrame) -> pd.DataFrame:
    """Return an impact's rows as users get them, with `difference` named `estimate`."""
    return table.rename(columns={"difference": "estimate"})
