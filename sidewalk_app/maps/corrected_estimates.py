"""The estimates of places, corrected for the models' error, and what pages say about them."""

from dataclasses import dataclass

import pandas as pd

from pipeline.evaluation.error_model import ErrorModel
from pipeline.evaluation.prediction_powered import MIN_LABELED
from pipeline.measures.findings import RANKING_COLUMN
from pipeline.measures.intervals import Estimate, estimate_measure
from pipeline.measures.sample import SpatialUnits
from pipeline.measures.views import Floats
from sidewalk_app.analytics.filters import EXCLUDE
from sidewalk_app.analytics.kinds import ALL_KINDS
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.annotation.error_models import TASKS_BY_MEASURE, get_error_models
from sidewalk_app.annotation.models import Task

_ITEM_NAMES = {Task.VIEW: "whole views", Task.CROP: "crops"}
_SUGGESTED_COUNTS = {Task.VIEW: 100, Task.CROP: 1000}


@dataclass(frozen=True)
class MeasureCorrection:
    """A measure's error `model`, or None. `note` says what it rests on, or why there is none."""

    model: ErrorModel | None
    note: str


def find_correction(
    selection: Selection, measure: str, *, for_single_views: bool = False
) -> MeasureCorrection:
    """Return the correction of `measure`, which may be any layer's name, for `selection`."""
    if for_single_views:
        return _build_uncorrected("labels correct the mean of a place, not a single view")
    if measure not in TASKS_BY_MEASURE:
        return _build_uncorrected("labels cannot correct this measure")
    if selection.filters.cyclists == EXCLUDE:
        return _build_uncorrected("labels cannot correct it while cyclists are left out")
    task = TASKS_BY_MEASURE[measure]
    models = get_error_models(selection, task)
    items = f"{models.item_count:,} labeled {_ITEM_NAMES[task]}"
    kinds = selection.describe_kinds()
    if kinds and kinds["shown"] != ALL_KINDS:
        items += " of this kind of photo"
    if models.has_imported_views:
        return _build_uncorrected("some views were imported, and have no photo to label")
    if models.item_count < MIN_LABELED:
        return _build_uncorrected(
            f"{items} are too few. Label about {_SUGGESTED_COUNTS[task]:,} under Validate"
        )
    if measure not in models.by_measure:
        return _build_uncorrected(
            f"{items} do not show that the models follow this measure. Label more"
        )
    note = f"Corrected by {items}. Intervals include the error of the correction."
    return MeasureCorrection(models.by_measure[measure], note)


def build_corrected_table(selection: Selection, units: SpatialUnits) -> pd.DataFrame:
    """Return `*_corrected` for each of VIEW_MEASURES that has a model.

    A `corrected` selection also gets RANKING_COLUMN, which rankings then use. Each column has its
    interval in `_low` and `_high`. Without labels, the table has no columns.
    """
    columns: dict[str, Floats] = {}
    for measure, model in _get_models(selection, Task.VIEW).items():
        raw = estimate_measure(units, measure)
        columns |= _build_columns(f"{measure}_corrected", model.correct_estimate(raw, units))
        if measure == "sdi" and selection.corrected:
            columns |= _build_columns(
                RANKING_COLUMN, model.correct_estimate(raw, units, shrink=True)
            )
    return pd.DataFrame(columns, range(units.unit_count))


def get_all_models(selection: Selection) -> dict[str, ErrorModel]:
    """Return the model of every measure that can be corrected for `selection`."""
    return _get_models(selection, Task.VIEW) | _get_models(selection, Task.CROP)


def _get_models(selection: Selection, task: str) -> dict[str, ErrorModel]:
    if selection.filters.cyclists == EXCLUDE:
        return {}
    return get_error_models(selection, task).by_measure


def _build_columns(name: str, estimate: Estimate) -> dict[str, Floats]:
    return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}


def _build_uncorrected(reason: str) -> MeasureCorrection:
    return MeasureCorrection(None, f"Not corrected: {reason}.")
