"""The visits of the groups to compare, with the conditions that they were photographed in."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from pipeline.measures.partition import Partition
from pipeline.measures.sample import Sample

UNKNOWN = -1
# The edges of the bands of hours. Each of the paper's periods is one band on one type of day.
HOUR_EDGES = (0, 7, 10, 12, 14, 17, 19, 24)
_BAND_LABELS = [
    *(f"{start:02}:00 to {end:02}:00" for start, end in pairwise(HOUR_EDGES)),
    "time unknown",
]
TIME_SLOT_LABELS = {
    UNKNOWN: "Date unknown",
    **dict(
        enumerate(f"{days}, {band}" for days in ("Weekday", "Weekend") for band in _BAND_LABELS)
    ),
}
_UNKNOWN_TIME_SLOTS = (UNKNOWN, len(_BAND_LABELS) - 1, 2 * len(_BAND_LABELS) - 1)
SEASON_LABELS = {
    UNKNOWN: "Date unknown",
    0: "December to February",
    1: "March to May",
    2: "June to August",
    3: "September to November",
}
# Values of the column `arm`. A comparison of two groups has only the first.
TREATED = 0
CONTROL = 1


@dataclass(frozen=True)
class Observations:
    """One row of `table` for each visit in each unit, arm, side and kind of photo.

    `side` is 0 for the group called a, or before, and 1 for b, or after. The other columns are
    `unit`, `arm`, `visit`, `day` (as in Sample), `views`, `row` (the index of its first view in the
    sample that it was built from) and those of `describe_conditions`. `partition` assigns the views
    of `sample` to the rows.
    """

    table: pd.DataFrame
    sample: Sample
    partition: Partition
    unit_count: int
    arm_count: int

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, name: str) -> np.ndarray:
        return self._columns[name]

    @cached_property
    def _columns(self) -> dict[str, np.ndarray]:
        return {name: self.table[name].to_numpy() for name in self.table.columns}

    @property
    def has_unknown_time(self) -> np.ndarray:
        """Which rows have no reliable time of day."""
        return np.isin(self["time_slot"], _UNKNOWN_TIME_SLOTS)

    def group_by(self, *names: str) -> Partition:
        """Partition the rows by their unit and by the columns `names`."""
        return Partition.from_keys(self["unit"], *(self[name] for name in names))

    def average_views(self, values: np.ndarray) -> np.ndarray:
        """Average one value for each view of `sample` by row."""
        return self.partition.sum_rows(values) / self["views"]


def describe_conditions(
    place: np.ndarray,
    kind: np.ndarray,
    day: np.ndarray,
    second: np.ndarray,
    weekend: Collection[int],
) -> pd.DataFrame:
    """Return each view's `place`, `kind`, `time_slot`, `season`, `quarter` and `month` as integers.

    `place` is any label, or UNKNOWN. `day` and `second` are as `parse_local_times` gives them.
    `weekend` numbers days from Monday as 0. A `quarter` is one season of one year.
    """
    is_dated = ~np.isnan(day)
    days = np.nan_to_num(day).astype(np.int64)
    # 1 January 1970 was a Thursday.
    is_weekend = np.isin((days + 3) % 7, list(weekend))
    # NaN is sorted after every edge, into the band of unknown times.
    bands = np.searchsorted(HOUR_EDGES, second / 3600, side="right") - 1
    distinct_days, inverse = np.unique(days, return_inverse=True)
    months = distinct_days.astype("datetime64[D]").astype("datetime64[M]").astype(int)[inverse]
    quarters = (months + 1) // 3
    dated_columns = {
        "time_slot": is_weekend * len(_BAND_LABELS) + bands,
        "season": quarters % 4,
        "quarter": quarters,
        "month": months,
    }
    columns = {name: np.where(is_dated, values, UNKNOWN) for name, values in dated_columns.items()}
    return pd.DataFrame({"place": place, "kind": kind.astype(int), **columns})


def collect_observations(
    sample: Sample,
    conditions: pd.DataFrame,
    group_masks: Sequence[np.ndarray],
    members: tuple[np.ndarray, np.ndarray] | None = None,
    unit_count: int = 1,
) -> Observations:
    """Reduce the views of `sample` that are in one of the disjoint `group_masks` to visits.

    The masks are those of a and b, or of treated before, treated after, control before and control
    after. `members` holds rows of `sample` and their units; by default all are in one unit. A visit
    takes the conditions of its first view, so a boundary between places does not split it.
    """
    view_groups = np.select(list(group_masks), list(range(len(group_masks))), -1)
    rows, units = members or (np.arange(len(sample)), np.zeros(len(sample), int))
    is_used = view_groups[rows] >= 0
    rows = rows[is_used]
    units = units[is_used]
    kinds = conditions["kind"].to_numpy()[rows]
    partition = Partition.from_keys(sample.visit[rows], units, 2 * view_groups[rows] + kinds)
    first_rows = rows[partition.first_rows]
    arms, sides = np.divmod(view_groups[first_rows], 2)
    table = conditions.take(first_rows).reset_index(drop=True)
    table = table.assign(
        unit=units[partition.first_rows],
        arm=arms,
        side=sides,
        visit=sample.visit[first_rows],
        day=sample.day[first_rows],
        views=partition.sum_rows(),
        row=first_rows,
    )
    return Observations(table, sample.take(rows), partition, unit_count, len(group_masks) // 2)
