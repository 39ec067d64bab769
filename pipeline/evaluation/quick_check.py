"""The sample of a quick check: whole views, allocated by their error in SDI and labeling time.

A view's SDI is a mean over its people, so one wrong person moves it most where there are few, and
those views are also the quickest to label. Each stratum's density is its expected error over the
square root of its labeling time (Neyman's allocation with costs).
"""

import numpy as np
import pandas as pd

from pipeline.evaluation.sampling import draw_stratified_sample

BUDGET_SECONDS = 20 * 60
# Assumed labeling times: to search a view for missed people, and to code and group one person.
SECONDS_PER_VIEW = 5.0
SECONDS_PER_PERSON = 2.2
MIN_VIEW_COUNT = 30
MAX_VIEW_COUNT = 120
# The relative size of the errors in SDI, by the first kind that fits a view.
ERROR_BY_KIND = {
    "sitting": 3.0,
    "rejected sitter": 2.0,
    "standing": 2.0,
    "companions": 1.5,
    "walking alone": 1.0,
    "empty": 0.35,
}
# A view with at least this many people is a crowd, whose errors partly cancel.
CROWD_SIZE = 5
CROWD_ERROR_FACTOR = 0.7


def estimate_labeling_seconds(person_counts: pd.Series) -> pd.Series:
    """Return the assumed time to label each view, given its number of detected people."""
    return SECONDS_PER_VIEW + SECONDS_PER_PERSON * person_counts


def draw_quick_check_sample(views: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Draw about BUDGET_SECONDS of `views`. The result is that of `draw_stratified_sample`.

    `views` has the models' counts of people in `count`, `sitting`, `standing` and `in_group`, and
    in `rejected_sitting` those of seated detections that are not counted.
    """
    columns = ("sitting", "rejected_sitting", "standing", "in_group", "count")
    kind_indices = np.select([views[name] > 0 for name in columns], range(len(columns)), -1)
    kinds = pd.Series(np.array(list(ERROR_BY_KIND))[kind_indices], views.index, "str")
    is_crowd = views["count"] >= CROWD_SIZE
    strata = kinds.mask(is_crowd, kinds + ", crowd")
    errors = kinds.map(ERROR_BY_KIND) * np.where(is_crowd, CROWD_ERROR_FACTOR, 1)
    seconds = estimate_labeling_seconds(views["count"]).groupby(strata).transform("mean")
    densities = errors / np.sqrt(seconds)
    view_count = BUDGET_SECONDS / np.average(seconds, weights=densities)
    size = int(np.clip(view_count, MIN_VIEW_COUNT, MAX_VIEW_COUNT))
    return draw_stratified_sample(strata, densities, size, seed)
