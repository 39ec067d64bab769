"""Removing from a table of people what their coder does not measure."""

from collections.abc import Mapping

import numpy as np
import orjson
import pandas as pd

from pipeline.measures.coverage import Coverage
from pipeline.models.escalation import CORE_DIMENSIONS
from pipeline.taxonomy import DIMENSIONS, FLAGS, LIST_SEPARATOR, UNCLEAR

# By flag or activity, the dimensions in which a user's correction settles it for one person.
_FLAG_DIMENSIONS = {
    **dict.fromkeys(FLAGS, "zone"),
    **dict.fromkeys(("infant", "child", "older_adult"), "age_group"),
    "wheelchair_user": "conveyance",
    "walker_user": "objects",
}
_ACTIVITY_DIMENSIONS = ("objects", "posture", "attention")


def mask_unmeasured(people: pd.DataFrame, masks: Mapping[Coverage, np.ndarray]) -> pd.DataFrame:
    """Return `people` with unmeasured codes `unclear`, flags null and activities `other`.

    `people` has the columns of the `persons` table, and `uncorrected` as JSON text. `masks` marks
    the rows of each coverage. What users have corrected stays, and so do the CORE_DIMENSIONS, from
    which the weights follow.
    """
    people = people.copy()
    is_corrected = _find_corrected_dimensions(people["uncorrected"])
    for coverage, is_covered in masks.items():
        for name in DIMENSIONS.keys() - set(CORE_DIMENSIONS):
            if coverage.get_unmeasured_values(name):
                rows = is_covered & ~is_corrected[name]
                people.loc[rows, name] = _mask_codes(people.loc[rows, name], name, coverage)
        for flag in set(FLAGS) & set(coverage.unmeasured_columns):
            people.loc[is_covered & ~is_corrected[_FLAG_DIMENSIONS[flag]], flag] = pd.NA
        has_stated_activity = is_corrected[list(_ACTIVITY_DIMENSIONS)].any(axis=1)
        is_unmeasured = people["activity"].isin(coverage.unmeasured_activities)
        people.loc[is_covered & is_unmeasured & ~has_stated_activity, "activity"] = "other"
    return people


def _find_corrected_dimensions(uncorrected: pd.Series) -> pd.DataFrame:
    """Return a boolean column for each dimension: whether a user has set the person's code."""
    is_corrected = pd.DataFrame(False, uncorrected.index, list(DIMENSIONS))
    for row, text in uncorrected.dropna().items():
        is_corrected.loc[row, list(DIMENSIONS.keys() & orjson.loads(text).keys())] = True
    return is_corrected


def _mask_codes(codes: pd.Series, dimension: str, coverage: Coverage) -> pd.Series:
    unmeasured_values = coverage.get_unmeasured_values(dimension)

    def mask_code(code: str) -> str:
        if not coverage.measures_dimension(dimension):
            return UNCLEAR
        if not DIMENSIONS[dimension].multiple:
            return UNCLEAR if code in unmeasured_values else code
        values = code.split(LIST_SEPARATOR)
        return LIST_SEPARATOR.join(value for value in values if value not in unmeasured_values)

    return codes.map({code: mask_code(code) for code in codes.unique()}).astype(codes.dtype)
