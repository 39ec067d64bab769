"""The views of a study that match some filters."""

from functools import cached_property
from typing import Any

import numpy as np

from pipeline.measures.coverage import Coverage
from pipeline.measures.sample import Sample
from pipeline.taxonomy import get_dimension_names
from sidewalk_app.analytics.cyclists import get_snapshot_without_cyclists
from sidewalk_app.analytics.filters import EXCLUDE, Filters
from sidewalk_app.analytics.kinds import ALL_KINDS, SIDES_BY_KIND, count_views_by_kind
from sidewalk_app.analytics.snapshot import get_snapshot
from sidewalk_app.studies.models import ModelSet, Status, Study


class Selection:
    """The analyzed views of `study` that match `filters`.

    `filter_mask` marks the snapshot's views that match, whatever their status. `indices` holds
    the ascending snapshot indices of those that were analyzed, and `sample` has the same order.
    `corrected` asks layers and rankings for estimates that a benchmark's labels correct.
    """

    def __init__(
        self, study: Study, filters: Filters | None = None, *, corrected: bool = False
    ) -> None:
        self.study = study
        self.corrected = corrected
        self.snapshot = get_snapshot(study)
        self.filters = (filters or Filters()).resolve(study, self.snapshot)
        if self.filters.cyclists == EXCLUDE:
            self.snapshot = get_snapshot_without_cyclists(study, self.snapshot)
        self.filter_mask = self.filters.compute_mask(self.snapshot)
        is_analyzed = self.snapshot.match_values("status", [Status.DONE])
        self.indices = np.flatnonzero(self.filter_mask & is_analyzed)

    @cached_property
    def sample(self) -> Sample:
        """The selected views, with z-scores over all of them, located or not."""
        study_sample = self.snapshot.sample
        if len(self.indices) == len(study_sample):
            return study_sample
        return study_sample.take(self.indices).standardize()

    @property
    def failed_mask(self) -> np.ndarray:
        """A mask of the snapshot's views that match the filters and could not be analyzed."""
        return self.filter_mask & self.snapshot.match_values("status", [Status.FAILED])

    @cached_property
    def model_sets(self) -> list[ModelSet]:
        """The model sets that analyzed at least one of the selected views."""
        pks = np.flatnonzero(self._view_counts_by_model_set).tolist()
        return list(ModelSet.objects.filter(pk__in=pks))

    @property
    def misses_rare_values(self) -> bool:
        """Whether the small coder coded any of the views. It reports rare values only when sure."""
        return any(model_set.uses_small_coder for model_set in self.model_sets)

    @cached_property
    def coverages(self) -> list[Coverage]:
        """The distinct coverages of the selected views' coders."""
        indices = np.flatnonzero(np.bincount(self.get_column("coverage")))
        return [self.snapshot.coverages[index] for index in indices]

    @cached_property
    def unmeasured(self) -> list[str]:
        """The measures that none of the selected views has, because of its coder."""
        names = Coverage.intersect(self.coverages).unmeasured_measures
        return [
            name
            for name in names
            if not any(coverage.measures(name) for coverage in self.coverages)
        ]

    def describe_unmeasured(self) -> dict[str, Any]:
        """Return the `measures`, and by dimension the `codes`, that any selected view lacks."""
        coverage = Coverage.intersect(self.coverages)
        dimensions = get_dimension_names(perceived_sex=self.study.codes_perceived_sex)
        values_by_dimension = {name: coverage.get_unmeasured_values(name) for name in dimensions}
        return {
            "measures": list(coverage.unmeasured_measures),
            "codes": {name: values for name, values in values_by_dimension.items() if values},
        }

    def get_coverage_masks(self, view_indices: np.ndarray) -> dict[Coverage, np.ndarray]:
        """Return, by coverage, a mask of the snapshot indices `view_indices` that have it."""
        view_coverages = self.snapshot["coverage"][view_indices]
        return {
            coverage: view_coverages == index
            for index, coverage in enumerate(self.snapshot.coverages)
        }

    def get_column(self, name: str) -> np.ndarray:
        """Return the snapshot's column `name` for the selected views."""
        return self.snapshot[name][self.indices]

    def compute_totals(self) -> dict[str, int]:
        """Count the selected views, their people, and the cases that pages warn about."""
        is_flat = self.snapshot.match_values("side", ["flat"])[self.indices]
        return {
            "views": len(self.indices),
            "people": int(self.sample.get_values("count").sum()),
            "model_sets": int(np.count_nonzero(self._view_counts_by_model_set)),
            "flat_views": int(is_flat.sum()),
            "unplaced_views": int(np.isnan(self.get_column("lat")).sum()),
        }

    def describe_kinds(self) -> dict[str, Any] | None:
        """Return the kind that is `shown` and the study's `views` of each, if it has both kinds."""
        view_counts = count_views_by_kind(self.snapshot)
        if not view_counts:
            return None
        kinds = [
            kind
            for kind, sides in SIDES_BY_KIND.items()
            if self.filters.kind in ("", kind) and set(sides) & set(self.filters.side or sides)
        ]
        return {"shown": kinds[0] if len(kinds) == 1 else ALL_KINDS, "views": view_counts}

    def get_model_sets(self) -> list[dict[str, Any]]:
        """Return the versions and the view count of each model set, as exports list them."""
        return [
            {
                "detector": model_set.detector,
                "distance": model_set.distance,
                "coder": model_set.coder,
                "judge": model_set.judge,
                "views": int(self._view_counts_by_model_set[model_set.pk]),
            }
            for model_set in self.model_sets
        ]

    @cached_property
    def _view_counts_by_model_set(self) -> np.ndarray:
        """Indexed by the model set's primary key."""
        return np.bincount(self.get_column("model_set_id").astype(np.intp))
