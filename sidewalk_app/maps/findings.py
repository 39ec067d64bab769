"""The paper's analysis, repeated on a selection."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Any

import numpy as np
import pandas as pd
from django.db import connection
from django.db.models import Case, F, When

from pipeline.measures import findings
from pipeline.measures.cells import build_basic_count_table, build_unit_table
from pipeline.measures.coverage import Coverage
from pipeline.measures.sample import SpatialUnits
from pipeline.measures.stances import CYCLIST_CONVEYANCE, is_only_standing
from pipeline.measures.views import PAPER_WEIGHTS, IndexWeights
from pipeline.taxonomy import ACTIVITIES, DIMENSIONS, UNCLEAR
from sidewalk_app.analytics.filters import EXCLUDE
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.maps import evidence
from sidewalk_app.maps.corrected_estimates import build_corrected_table
from sidewalk_app.maps.places.selectors import get_places
from sidewalk_app.maps.places.tables import build_place_table
from sidewalk_app.studies.models import Behavior

# The limits of the index weights that a user may try.
MAX_WEIGHT = 1000
WEIGHT_RANGE_MESSAGE = f"A weight is a number from 0 to {MAX_WEIGHT:,}."
WEIGHT_COUNT = 3

# By column of the `persons` table: the lookup from Behavior, and every value that it may have.
_CODE_FIELDS: dict[str, tuple[str, Sequence[str]]] = {
    "activity": ("activity", ACTIVITIES),
    "locomotion": ("group__locomotion", [*DIMENSIONS["locomotion"].values, UNCLEAR]),
    **{
        name: (f"person__{name}", [*DIMENSIONS[name].values, UNCLEAR])
        for name in ("age_group", "zone", "posture", "conveyance")
    },
}
# Each code is one digit of an integer in this base, so no field may have more values.
_PACKING_BASE = 16


@dataclass(frozen=True)
class _PersonCodes:
    """Each counted person's snapshot index (-1 if absent), and their codes as categories."""

    view_indices: np.ndarray
    codes: pd.DataFrame


def compute_findings(
    selection: Selection, resolution: int, weights: IndexWeights = PAPER_WEIGHTS
) -> dict[str, Any]:
    """Return the body of the findings endpoint, with cells at an H3 `resolution`.

    `weights` only adds a row to the sensitivity table. Everything else uses the paper's weights.
    """
    return compute_view_findings(selection, resolution, weights) | count_activities(selection)


def count_activities(selection: Selection) -> dict[str, pd.DataFrame]:
    """Return the findings that need each person's row, and so take longest in a large study."""
    return {
        "activities_by_age_group": _count_activities(selection, "age_group"),
        "activities_by_zone": _count_activities(selection, "zone"),
    }


def compute_view_findings(
    selection: Selection, resolution: int, weights: IndexWeights
) -> dict[str, Any]:
    """Return the result of `compute_findings`, without that of `count_activities`."""
    sample = selection.sample
    places = get_places(selection, resolution)
    units = places.group_views(selection)
    cells = build_place_table(selection, places, units, intervals=True)
    extra_weights = [] if weights == PAPER_WEIGHTS else [weights]
    study_unit = SpatialUnits(sample)
    overall = build_unit_table(study_unit).join(build_basic_count_table(study_unit))
    overall = overall.join(build_corrected_table(selection, study_unit))
    is_flat = selection.snapshot.match_values("side", ["flat"])[selection.indices]
    contrast_rows = np.array(findings.find_contrasting_views(sample, is_flat), int).ravel()
    contrast_views = evidence.describe_views(selection, selection.indices[contrast_rows])
    contrasts = [list(pair) for pair in batched(contrast_views, 2, strict=True)]
    return {
        "totals": selection.compute_totals(),
        "overall": overall.astype(object).iloc[0].to_dict() | {"unmeasured": selection.unmeasured},
        "correlations": findings.compute_correlations(sample, cells, units),
        "sensitivity": findings.compute_sensitivity(sample, extra_weights),
        "contrasts": contrasts,
        **evidence.rank_places(selection.study, places, cells),
        "models": selection.get_model_sets(),
    }


def _count_activities(selection: Selection, dimension: str) -> pd.DataFrame:
    """Count people by activity and `only_standing`, for each value of `dimension` that occurs.

    As in the `persons` table, an unmeasured value is `unclear` and an unmeasured activity `other`.
    The column of an activity is null if any view does not measure it.
    """
    snapshot = selection.snapshot
    people = snapshot.get_or_compute("person_codes", lambda: _read_person_codes(selection))
    # The index -1, a view that is newer than the snapshot, selects the extra last element.
    is_selected = np.zeros(len(snapshot) + 1, bool)
    is_selected[selection.indices] = True
    is_counted = is_selected[people.view_indices]
    if selection.filters.cyclists == EXCLUDE:
        is_counted &= (people.codes["conveyance"] != CYCLIST_CONVEYANCE).to_numpy()
    codes = people.codes[is_counted]
    masks = selection.get_coverage_masks(people.view_indices[is_counted])
    for coverage, is_covered in masks.items():
        is_unmeasured = codes[dimension].isin(coverage.get_unmeasured_values(dimension))
        if not coverage.measures_dimension(dimension):
            is_unmeasured[:] = True
        codes[dimension] = codes[dimension].mask(is_unmeasured & is_covered, UNCLEAR)
    unmeasured_activities = list(Coverage.intersect(selection.coverages).unmeasured_activities)
    is_unmeasured = codes["activity"].isin(unmeasured_activities)
    codes["activity"] = codes["activity"].mask(is_unmeasured, "other")
    table = codes.groupby([dimension, "activity"], observed=False).size().unstack()
    table = table.reindex(columns=ACTIVITIES, fill_value=0).set_axis(list(ACTIVITIES), axis=1)
    table["only_standing"] = codes.groupby(dimension, observed=False)["only_standing"].sum()
    table.index = pd.Index(table.index.tolist(), name="value")
    table = table[table.any(axis=1)]
    table[unmeasured_activities] = np.nan
    return table.reset_index()


def _read_person_codes(selection: Selection) -> _PersonCodes:
    """Read every counted person of the study. SQL packs each into one integer, for speed."""
    expression: Any = F("person__sideview_id")
    for field, values in _CODE_FIELDS.values():
        cases = [When(**{field: value}, then=code) for code, value in enumerate(values)]
        expression = expression * _PACKING_BASE + Case(*cases)

    behaviors = Behavior.objects.filter(person__sideview__study=selection.study)
    with connection.cursor() as cursor:
        cursor.execute(*behaviors.values_list(expression).query.sql_with_params())
        packed = np.fromiter((number for (number,) in cursor), np.int64)

    codes = pd.DataFrame()
    for name, (_, values) in reversed(_CODE_FIELDS.items()):
        packed, digits = np.divmod(packed, _PACKING_BASE)
        codes[name] = pd.Categorical.from_codes(digits.astype(np.int8), list(values))
    codes["only_standing"] = is_only_standing(codes)
    # What remains after the digits is the view's primary key.
    view_indices = pd.Index(selection.snapshot["pk"]).get_indexer(pd.Index(packed))
    return _PersonCodes(view_indices, codes)
