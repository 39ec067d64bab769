"""The matched groups of a comparison or an impact, and the balance of their conditions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from django.utils.text import get_text_list

from pipeline.evaluation.corrected_differences import correct_differences
from pipeline.measures.contrasts import tables
from pipeline.measures.contrasts.matching import Design
from pipeline.measures.contrasts.observations import (
    SEASON_LABELS,
    TIME_SLOT_LABELS,
    UNKNOWN,
    describe_conditions,
)
from pipeline.measures.sample import SHARE_MEASURES
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.maps.coder_limits import list_index_biases
from sidewalk_app.maps.corrected_estimates import get_all_models

MEASURES = (*tables.INDEX_MEASURES, *SHARE_MEASURES)
KIND_LABELS = {0: "Panorama", 1: "Flat photo"}
# How pages name each column that groups can be matched on.
CONDITION_NAMES = {
    "place": "place",
    "time_slot": "period",
    "kind": "kind of photo",
    "season": "season",
    "quarter": "season and year",
    "month": "month",
    "day": "day",
}


def get_conditions(selection: Selection, resolution: int) -> pd.DataFrame:
    """Return the conditions of the selected views, with H3 cells at `resolution` as places."""
    snapshot = selection.snapshot
    indices = selection.indices
    conditions = describe_conditions(
        snapshot.get_grid(resolution).view_cells[indices],
        snapshot.match_values("side", ["flat"])[indices],
        snapshot["day"][indices],
        snapshot.trusted_second[indices],
        selection.study.weekend,
    )
    return conditions.assign(source=snapshot["source"][indices])


@dataclass(frozen=True)
class MatchedGroups:
    """A `design` of one unit, over the views of `selection` that `masks` mark for each group."""

    selection: Selection
    design: Design
    labels: Sequence[str]
    masks: Sequence[np.ndarray]

    @property
    def names(self) -> tuple[str, ...]:
        """The prefix of each group's columns."""
        return tables.COMPARISON_GROUPS if len(self.masks) == 2 else tables.IMPACT_GROUPS

    @cached_property
    def matched_masks(self) -> list[np.ndarray]:
        """For each group, a mask of the selection's views that have any weight."""
        view_weights = np.zeros(len(self.selection.indices))
        observations = self.design.observations
        view_weights[np.any(self.masks, axis=0)] = self.design.weights[
            observations.partition.labels
        ]
        return [mask & (view_weights > 0) for mask in self.masks]

    @property
    def has_match(self) -> bool:
        """Whether every group has a visit to compare."""
        return all(mask.any() for mask in self.matched_masks)

    @property
    def matched_on(self) -> list[str]:
        """The names of the conditions that are equal in the groups."""
        columns = [*self.design.matched, self.design.balanced[0]]
        return [CONDITION_NAMES[column] for column in columns if column]

    def count_views(self) -> dict[str, Any]:
        """Count each group's matched `views`, `visits` and `days`, and the views `left_out`."""
        sample = self.selection.sample
        view_counts = [int(mask.sum()) for mask in self.matched_masks]
        return {
            "views": view_counts,
            "visits": [len(pd.unique(sample.visit[mask])) for mask in self.matched_masks],
            "days": [
                len(pd.unique(sample.day[mask & (sample.day >= 0)])) for mask in self.matched_masks
            ],
            "left_out": int(np.sum(self.masks)) - sum(view_counts),
        }

    def estimate_measures(self) -> pd.DataFrame:
        """Return a row for each of MEASURES. The `_unmatched` values are over all of a group."""
        table = tables.assign_verdicts(tables.estimate_differences(self.design, MEASURES))
        table = correct_differences(self.design, table, get_all_models(self.selection))
        unmatched = tables.compute_unmatched_values(self.design, MEASURES)
        columns = [f"{name}_unmatched" for name in self.names]
        return table.drop(columns="unit").join(pd.DataFrame(unmatched, columns=columns))

    def describe_balance(self) -> pd.DataFrame:
        """Return each group's visits by `condition` and `value`, with their share before and after
        matching."""
        observations = self.design.observations
        labels_by_column = {
            "time_slot": TIME_SLOT_LABELS,
            "kind": KIND_LABELS,
            "season": SEASON_LABELS,
            "source": dict(enumerate(self.selection.snapshot.sources)),
        }
        totals = self.design.sum_groups(np.ones(len(observations)))[0]
        rows = []
        for column, labels in labels_by_column.items():
            for code in np.unique(observations[column]).tolist():
                is_match = observations[column] == code
                visit_counts = self.design.sum_groups(is_match)[0]
                weights = self.design.sum_groups(self.design.weights * is_match)[0]
                row: dict[str, Any] = {
                    "condition": CONDITION_NAMES.get(column, column),
                    "value": labels[code],
                }
                for name, visit_count, total, weight in zip(
                    self.names, visit_counts, totals, weights, strict=True
                ):
                    row[f"{name}_visits"] = int(visit_count)
                    row[f"{name}_share"] = visit_count / total if total else np.nan
                    row[f"{name}_matched_share"] = weight if self.has_match else np.nan
                rows.append(row)
        return pd.DataFrame(rows, columns=None if rows else ["condition", "value"])

    def explain_mismatch(self) -> str:
        """Return why no visits match, or "" if some do."""
        if self.has_match:
            return ""
        for label, mask in zip(self.labels, self.masks, strict=True):
            if not mask.any():
                return f"There are no views for: {label}."
        observations = self.design.observations
        names = [CONDITION_NAMES[column] for column in self.design.matched]
        for column, name in zip(self.design.matched, names, strict=True):
            # The treated places are not the control places, so places are matched within an arm.
            group_count = 2 if column == "place" else len(self.masks)
            codes = [
                set(observations[column][self.design.groups == group].tolist())
                for group in range(group_count)
            ]
            if set.intersection(*codes) <= ({UNKNOWN} if column == "place" else set()):
                return f"The photos have no {name} in common, so a difference could be due to that."
        conditions = get_text_list(list(names), "and")
        return f"No photos have the same {conditions}, so a difference could be due to those."

    def list_cautions(self, table: pd.DataFrame) -> list[str]:
        """Return a sentence for each weakness that matching could not remove from `table`."""
        if not self.has_match:
            return []
        observations = self.design.observations
        weights = self.design.weights
        cautions = []
        if table["assumes_day_variance"].any():
            cautions.append(
                "The photos come from too few days to show how much days differ, so the intervals "
                "include a typical allowance for that. An unusual day, such as a market's, can "
                "still mislead."
            )
        if "time_slot" in self.design.matched and weights[observations.has_unknown_time].any():
            cautions.append(
                "Some photos have no reliable time of day. They are compared only with each other, "
                "and may have been taken at different hours."
            )
        if len(self.selection.model_sets) > 1:
            cautions.append(
                "These views were not all coded by the same models, which can differ by themselves."
            )
        return [*cautions, *list_index_biases(self.selection)]
