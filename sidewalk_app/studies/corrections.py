"""Users' corrections, applied to the models' output whenever a view's people are saved."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from pipeline.imagery.boxes import compute_iou
from pipeline.imagery.sideviews import SIDE_YAW, WIDTH
from pipeline.measures.people import COLUMN_DEFAULTS, People
from pipeline.taxonomy import BOX, CODE_DIMENSIONS, COUNTED_VALIDITY, UNCLEAR
from sidewalk_app.core.dataframes import split_into_batches
from sidewalk_app.studies.models import Correction, Study
from sidewalk_app.studies.store import ADDED_MARKER

MIN_IOU = 0.5
# A person whom a new analysis loses is restored, unless a counted box overlaps theirs this much:
# that may be the same person, who would then count twice.
MAX_RESTORED_IOU = 0.2
# A box in pixels of the view, or the person_id of someone who was imported without one.
PersonReference = list[float] | str


def get_person_reference(person: Any) -> PersonReference:
    """Return what finds `person`, a row of `People.table`, again after a new analysis."""
    if pd.isna(person["x1"]):
        return person["person_id"]
    return [float(person[edge]) for edge in BOX]


def find_person(reference: PersonReference, view_people: pd.DataFrame) -> Any:
    """Return the index label of the referenced person among one view's rows, or None."""
    if isinstance(reference, str):
        return next(iter(view_people.index[view_people["person_id"] == reference]), None)
    index = _find_box(reference, view_people[BOX].to_numpy(float), MIN_IOU)
    return None if index is None else view_people.index[index]


def apply_corrections(study: Study, people: People, sideview_ids: list[str]) -> People:
    """Return `people` with the corrections of `sideview_ids`, which may include empty views.

    The replaced values are kept in `uncorrected`, and each correction's `person_key` is saved.
    """
    corrections_by_view = read_corrections(study, sideview_ids)
    if not corrections_by_view:
        return people
    table = people.table
    is_affected = table["sideview_id"].isin(list(corrections_by_view))
    rows_by_view = defaultdict(list)
    for row in table[is_affected].to_dict("records"):
        rows_by_view[row["sideview_id"]].append(row | {"uncorrected": None})

    corrected_rows = []
    rematched = []
    for sideview_id, corrections in corrections_by_view.items():
        view = _CorrectedView(sideview_id, rows_by_view[sideview_id], list(table))
        for correction in corrections:
            person_key = view.apply(correction)
            if person_key != correction.person_key:
                correction.person_key = person_key
                rematched.append(correction)
        corrected_rows += view.rows
    Correction.objects.bulk_update(rematched, ["person_key"], batch_size=500)
    if not corrected_rows:
        return people
    corrected_table = pd.DataFrame(corrected_rows, columns=table.columns)
    if is_affected.all():
        return People(corrected_table)
    return People(pd.concat([table[~is_affected], corrected_table], ignore_index=True))


def read_corrections(study: Study, sideview_ids: Iterable[str]) -> dict[str, list[Correction]]:
    """Return the corrections of those of `sideview_ids` that have any, oldest first."""
    corrected_ids = study.corrections.values_list("sideview_key", flat=True).distinct()
    corrections_by_view = defaultdict(list)
    for batch in split_into_batches(sorted(set(corrected_ids).intersection(sideview_ids))):
        for correction in study.corrections.filter(sideview_key__in=batch).order_by("pk"):
            corrections_by_view[correction.sideview_key].append(correction)
    return corrections_by_view


def _find_box(box: list[float], boxes: np.ndarray, min_iou: float) -> int | None:
    overlaps = np.nan_to_num(compute_iou(np.array([box]), boxes.reshape(-1, 4))[0])
    if overlaps.max(initial=0) < min_iou:
        return None
    return int(overlaps.argmax())


class _CorrectedView:
    """One view's `rows` of `People.table`, as dicts that `apply` modifies."""

    def __init__(self, sideview_id: str, rows: list[dict[Any, Any]], columns: list[Any]) -> None:
        self.rows = rows
        self._sideview_id = sideview_id
        self._columns = columns

    def apply(self, correction: Correction) -> str:
        """Apply `correction`. Return the `person_id` that it matched, or "" if there is none."""
        row = self._find_row(correction.who)
        if row is None and correction.box is not None:
            row = self._find_row(correction.box)
        if row is None:
            if not self._should_append(correction):
                return ""
            row = self._append_row(correction.who)
        elif self._is_newly_rejected(row, correction):
            _overwrite_value(row, "validity", "person")
        new_box = correction.who if correction.is_added else correction.box
        new_values = dict(zip(BOX, new_box, strict=True)) if new_box else {}
        for column, value in (new_values | correction.codes).items():
            # The study may have stopped coding `perceived_sex` since the correction was made.
            if column in row:
                _overwrite_value(row, column, value)
        if correction.companions is not None:
            members = [row, *map(self._find_row, correction.companions)]
            self._set_group({member["person_id"] for member in members if member})
        return row["person_id"]

    def _find_row(self, reference: PersonReference) -> dict[Any, Any] | None:
        if isinstance(reference, str):
            return next((row for row in self.rows if row["person_id"] == reference), None)
        index = _find_box(reference, _get_boxes(self.rows), MIN_IOU)
        return None if index is None else self.rows[index]

    def _is_newly_rejected(self, row: dict[Any, Any], correction: Correction) -> bool:
        """Return whether a new analysis drops `row`, whom `correction` treats as a person."""
        if row["validity"] in COUNTED_VALIDITY or "validity" in (row["uncorrected"] or {}):
            return False
        return get_person_reference(row) != correction.who and self._should_append(correction)

    def _should_append(self, correction: Correction) -> bool:
        """Return whether an unmatched correction says that a person is at `correction.who`."""
        box = correction.who
        if isinstance(box, str):
            return False
        # A new cut of a panorama can leave a box between its two views.
        is_sideview = self._sideview_id.rpartition("-")[2] in SIDE_YAW
        if is_sideview and not 0 <= (box[0] + box[2]) / 2 <= WIDTH:
            return False
        if correction.is_added:
            return True
        if correction.codes.get("validity", "person") not in COUNTED_VALIDITY:
            return False
        counted_rows = [row for row in self.rows if row["validity"] in COUNTED_VALIDITY]
        return _find_box(box, _get_boxes(counted_rows), MAX_RESTORED_IOU) is None

    def _append_row(self, box: list[float]) -> dict[Any, Any]:
        """Add a person with unclear codes, whose id is the first unused of a1, a2 and so on."""
        used_ids = {row["person_id"] for row in self.rows}
        candidate_ids = (f"a{number}" for number in range(1, len(used_ids) + 2))
        row: dict[Any, Any] = {
            column: UNCLEAR for column in self._columns if column in CODE_DIMENSIONS
        }
        row |= COLUMN_DEFAULTS | dict(zip(BOX, box, strict=True))
        row |= {
            "sideview_id": self._sideview_id,
            "person_id": next(key for key in candidate_ids if key not in used_ids),
            "validity": "person",
            "uncorrected": {ADDED_MARKER: True},
        }
        self.rows.append(row)
        return row

    def _set_group(self, member_ids: set[str]) -> None:
        """Rewrite `together`, so that the members are with each other and with nobody else."""
        for row in self.rows:
            together = row["together"]
            if together is None:
                together = {
                    other["person_id"]: 1.0
                    for other in self.rows
                    if row["stated_group"] and other["stated_group"] == row["stated_group"]
                }
            is_member = row["person_id"] in member_ids
            changes = {
                other["person_id"]: float(is_member and other["person_id"] in member_ids)
                for other in self.rows
                if is_member or other["person_id"] in member_ids
            }
            _overwrite_value(row, "together", together | changes)


def _get_boxes(rows: list[dict[Any, Any]]) -> np.ndarray:
    return np.array([[row[edge] for edge in BOX] for row in rows], float)


def _overwrite_value(row: dict[Any, Any], column: str, value: Any) -> None:
    """Set one value. `uncorrected` keeps the value from before the first correction."""
    row["uncorrected"] = {column: row[column]} | (row["uncorrected"] or {})
    row[column] = value
