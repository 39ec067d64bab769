"""Analyzed views as parallel arrays, and each measure as a ratio of sums over them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from pipeline.measures.basic_counts import (
    BASIC_MEASURES,
    KNOWN_SEAT,
    OTHER_NOT_STANDING,
    OTHER_PARTS,
)
from pipeline.measures.coverage import FULL_COVERAGE, Coverage
from pipeline.measures.partition import Partition
from pipeline.measures.stances import SEAT_COLUMNS
from pipeline.measures.views import (
    INDICES,
    TALLY_COLUMNS,
    Floats,
    compute_decoupling,
    compute_index_values,
    divide_or_nan,
)
from pipeline.taxonomy import ACTIVITIES, ENTROPY_BINS, FLAGS

# Means over views, and shares of people.
MEAN_MEASURES = ("count", *INDICES, "decoupling")
SHARE_MEASURES = (*ACTIVITIES, *FLAGS)
_BIN_ROWS = slice(TALLY_COLUMNS.index(ENTROPY_BINS[0]), TALLY_COLUMNS.index(ENTROPY_BINS[-1]) + 1)


@dataclass(frozen=True)
class Sample:
    """Views in the order of their photos. The last axis of every array runs over the views.

    `photo`, `visit` and `day` identify each view's photo, visit and local date by integers. A visit
    without a date has a negative `day` of its own. `tallies` has one row for each of TALLY_COLUMNS,
    and `indices` has one for each of INDICES. `view_coverages` indexes `coverages`. A view adds
    nothing to a measure that its coder does not measure.
    """

    photo: np.ndarray
    visit: np.ndarray
    day: np.ndarray
    tallies: np.ndarray
    indices: Floats
    view_coverages: np.ndarray
    coverages: tuple[Coverage, ...] = (FULL_COVERAGE,)
    decoupling: Floats = field(default_factory=lambda: np.empty(0))

    @classmethod
    def from_tallies(
        cls,
        photo: np.ndarray,
        tallies: np.ndarray | pd.DataFrame,
        visit: np.ndarray | None = None,
        day: np.ndarray | None = None,
    ) -> "Sample":
        """Build a sample from views that are in photo order, with one row of `tallies` each.

        `visit` is a result of `assign_visits`; by default each photo is one. `day` is in days since
        1970, with NaN for an unknown date.
        """
        transposed = np.ascontiguousarray(np.asarray(tallies).T)
        if visit is None:
            visit = photo
        if day is None:
            day = np.full(len(photo), np.nan)
        day = np.where(np.isnan(day), -1 - visit, day).astype(np.int32)
        indices = compute_index_values(transposed)
        return cls(
            photo, visit, day, transposed, indices, np.zeros(len(photo), np.int8)
        ).standardize()

    def restrict(self, coverages: Sequence[Coverage], view_coverages: np.ndarray) -> "Sample":
        """Return a copy in which each view has only what its element of `coverages` measures."""
        tallies = self.tallies
        for index, coverage in enumerate(coverages):
            if coverage.unmeasured_columns:
                restricted = coverage.restrict_tallies(tallies)
                tallies = np.where(view_coverages == index, restricted, tallies)
        return replace(
            self, tallies=tallies, view_coverages=view_coverages, coverages=tuple(coverages)
        )

    def __len__(self) -> int:
        return len(self.photo)

    def take(self, rows: np.ndarray) -> "Sample":
        """Return the views at the indices `rows`. They keep the z-scores of the whole sample."""
        return Sample(
            self.photo[rows],
            self.visit[rows],
            self.day[rows],
            self.tallies.take(rows, axis=-1),
            self.indices.take(rows, axis=-1),
            self.view_coverages[rows],
            self.coverages,
            self.decoupling.take(rows),
        )

    def standardize(self) -> "Sample":
        """Return a copy whose decoupling uses z-scores over exactly these views."""
        decoupling = compute_decoupling(self.get_values("sdi"), self.get_values("count"))
        return replace(self, decoupling=decoupling)

    @cached_property
    def entropy_coverage(self) -> Coverage:
        """The coverage of `bins`. It is the same for all views, so that entropies compare."""
        return Coverage.intersect(
            coverage for coverage in self.coverages if coverage.measures("entropy")
        )

    @cached_property
    def bins(self) -> np.ndarray:
        """The counts of the 18 bins that entropy uses. A view that cannot measure it has none."""
        tallies = self.tallies
        if len(self.coverages) > 1:
            tallies = self.entropy_coverage.restrict_tallies(tallies)
        return self._keep_measured(tallies[_BIN_ROWS], "entropy")

    def is_measured(self, measure: str) -> np.ndarray:
        """Return a mask of the views whose coder measures `measure`."""
        flags = np.array([coverage.measures(measure) for coverage in self.coverages])
        if flags.all():
            return np.ones(len(self), bool)
        return flags[self.view_coverages]

    def _keep_measured(self, values: np.ndarray, measure: str) -> np.ndarray:
        """Return `values`, whose last axis runs over the views, with zeros where not measured."""
        if all(coverage.measures(measure) for coverage in self.coverages):
            return values
        return values * self.is_measured(measure)

    def get_values(self, measure: str) -> np.ndarray:
        """Return each view's value of a mean measure, or its number of people for a share."""
        if measure in INDICES:
            return self.indices[INDICES.index(measure)]
        if measure == "decoupling":
            return self.decoupling
        if measure == KNOWN_SEAT:
            return self.tallies[[TALLY_COLUMNS.index(name) for name in SEAT_COLUMNS]].sum(axis=0)
        if measure == OTHER_NOT_STANDING:
            return self.get_values("other") - self.get_values("only_standing")
        return self.tallies[TALLY_COLUMNS.index(measure)]

    def get_ratio_terms(self, measure: str) -> tuple[np.ndarray, np.ndarray]:
        """Return each view's contribution to the measure's numerator and to its denominator."""
        if basic_measure := BASIC_MEASURES.get(measure):
            numerators = self.get_values(basic_measure.numerator)
            if basic_measure.denominator is None:
                return numerators, self.is_measured(measure)
            denominators = self.get_values(basic_measure.denominator)
            return numerators, self._keep_measured(denominators, measure)
        values = self.get_values(measure)
        if measure in SHARE_MEASURES or measure in OTHER_PARTS:
            return values, self._keep_measured(self.get_values("count"), measure)
        is_known = ~np.isnan(values)
        return np.where(is_known, values, 0), is_known


def _sum_by_unit(units: np.ndarray, values: np.ndarray | None, unit_count: int) -> np.ndarray:
    """Return the result of `np.bincount`, which is several times slower than a sum for one unit."""
    if unit_count != 1:
        return np.bincount(units, values, unit_count)
    return np.array([len(units) if values is None else values.sum(dtype=float)])


class SpatialUnits:
    """The assignment of a sample's views, and of their visits and days, to cells or other units.

    `view_units` holds each view's unit as an index below `unit_count`. By default the whole sample
    is one unit. A view may be listed once for each unit that holds it. A visit or a day counts once
    in each unit that holds any of its views.
    """

    def __init__(
        self, sample: Sample, view_units: np.ndarray | None = None, unit_count: int = 1
    ) -> None:
        self.sample = sample
        self.unit_count = unit_count
        self.view_units = np.zeros(len(sample), np.intp) if view_units is None else view_units

    @cached_property
    def visit_units(self) -> np.ndarray:
        """The unit of each element of an array by visit."""
        return self.view_units[self._visits.first_rows]

    @cached_property
    def visit_ids(self) -> np.ndarray:
        """The sample's `visit` of each element of an array by visit."""
        return self.sample.visit[self._visits.first_rows]

    @cached_property
    def visit_days(self) -> np.ndarray:
        """The sample's `day` of each element of an array by visit."""
        return self.sample.day[self._visits.first_rows]

    def sum_views(self, values: np.ndarray | None = None) -> np.ndarray:
        """Sum one value for each view by unit. Without `values`, count the views."""
        return _sum_by_unit(self.view_units, values, self.unit_count)

    def sum_visits(self, values: np.ndarray | None = None) -> np.ndarray:
        """Sum one value for each visit by unit. Without `values`, count the visits."""
        return _sum_by_unit(self.visit_units, values, self.unit_count)

    def sum_days(self, values: np.ndarray | None = None) -> np.ndarray:
        """Sum one value for each day by unit. Without `values`, count the days."""
        return np.bincount(self.visit_units[self._days.first_rows], values, self.unit_count)

    def sum_by_visit(self, values: np.ndarray) -> np.ndarray:
        """Sum one value for each view by visit."""
        return self._visits.sum_rows(values)

    def sum_visits_by_day(self, values: np.ndarray) -> np.ndarray:
        """Sum one value for each visit by day."""
        return self._days.sum_rows(values)

    def count_photos(self) -> np.ndarray:
        """Return the number of photos that have a view in each unit."""
        photos = Partition.from_keys(self.sample.photo, self.view_units)
        return np.bincount(self.view_units[photos.first_rows], minlength=self.unit_count)

    def get_ratio_terms(self, measure: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the sample's terms, without those of units where a basic measure is unknown."""
        numerators, denominators = self.sample.get_ratio_terms(measure)
        if measure in BASIC_MEASURES:
            is_known = self._known_masks[BASIC_MEASURES[measure].known]
            denominators = denominators * is_known
        return numerators, denominators

    def compute_mean(self, measure: str) -> Floats:
        """Return the measure in each unit, or NaN where no view has it."""
        numerators, denominators = self.get_ratio_terms(measure)
        return divide_or_nan(self.sum_views(numerators), self.sum_views(denominators))

    def count_people(self, column: str) -> pd.arrays.IntegerArray:
        """Return each unit's sum of a tally column: null without views, or if any lacks it."""
        counts = self.sum_views(self.sample.get_values(column)).astype(np.int64)
        is_unknown = self._view_counts == 0
        is_measured = self.sample.is_measured(column)
        if not is_measured.all():
            is_unknown |= self.sum_views(~is_measured) > 0
        return pd.arrays.IntegerArray(counts, is_unknown)

    def count_bins(self) -> np.ndarray:
        """Return the counts of the 18 entropy bins: a row for each bin, a column for each unit."""
        counts = np.empty((len(ENTROPY_BINS), self.unit_count), np.int64)
        for index, view_counts in enumerate(self.sample.bins):
            # Most bins are empty in most views, and skipping those is faster.
            rows = np.flatnonzero(view_counts > 0)
            counts[index] = np.bincount(self.view_units[rows], view_counts[rows], self.unit_count)
        return counts

    @cached_property
    def _view_counts(self) -> np.ndarray:
        return self.sum_views()

    @cached_property
    def _known_masks(self) -> dict[str, np.ndarray]:
        """By `BasicMeasure.known`, a mask of the views in the units where it is known."""
        names = ("count", "known_stance", "sitting", KNOWN_SEAT)
        has_any = {name: self.sum_views(self.sample.get_values(name)) > 0 for name in names}
        is_stance_known = has_any["known_stance"] | ~has_any["count"]
        is_seat_known = is_stance_known & (has_any[KNOWN_SEAT] | ~has_any["sitting"])
        return {
            "count": np.ones(len(self.sample), bool),
            "known_stance": is_stance_known[self.view_units],
            KNOWN_SEAT: is_seat_known[self.view_units],
        }

    @cached_property
    def _visits(self) -> Partition:
        return Partition.from_keys(self.sample.visit, self.view_units)

    @cached_property
    def _days(self) -> Partition:
        return Partition.from_keys(self.visit_days, self.visit_units)
