"""Combine an item's labels into its ground truth, and arrange codes as tables."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import pandas as pd

from pipeline.evaluation.whole_views import is_same_scene
from pipeline.taxonomy import DIMENSIONS, UNCLEAR
from sidewalk_app.annotation.models import Benchmark, Item, Label, Task


@dataclass(frozen=True)
class LabeledItem:
    """An item with its annotators' finished labels, oldest first, and its latest adjudication."""

    item: Item
    labels: list[Label]
    adjudication: Label | None

    @classmethod
    def from_labels(cls, labels: list[Label]) -> Self:
        """Build it from one item's finished labels, of which there must be at least one."""
        annotator_labels = [label for label in labels if not label.is_adjudication]
        adjudications = [label for label in labels if label.is_adjudication]
        adjudication = max(adjudications, key=lambda label: label.updated_at, default=None)
        return cls(labels[0].item, annotator_labels, adjudication)

    @cached_property
    def disputed_fields(self) -> list[str]:
        """The dimensions, or `people` for a view, on which the annotators differ."""
        if self.item.task == Task.VIEW:
            scenes = [label.answers["people"] for label in self.labels]
            is_unanimous = all(is_same_scene(scenes[0], scene) for scene in scenes[1:])
            return [] if is_unanimous else ["people"]
        return [name for name in DIMENSIONS if len(self._count_votes(name)) > 1]

    @cached_property
    def truth(self) -> dict[str, Any]:
        """The adjudication, else the majority, with a tie going to the first annotator.

        Dropping disputed items instead would keep only the easy ones, and inflate every score.
        """
        if self.adjudication:
            return self.adjudication.answers
        if self.item.task == Task.VIEW:
            return self.labels[0].answers
        names = {name for label in self.labels for name in label.answers}
        return {name: self._count_votes(name).most_common(1)[0][0] for name in names}

    def _count_votes(self, dimension_name: str) -> Counter[str]:
        return Counter(label.answers.get(dimension_name, UNCLEAR) for label in self.labels)


def build_codes_table(
    benchmark: Benchmark, rows: list[dict[str, Any]], index: Any = None
) -> pd.DataFrame:
    """Return one column for each dimension of `benchmark`. A missing code becomes `unclear`."""
    codes = [[row.get(name, UNCLEAR) for name in benchmark.dimensions] for row in rows]
    return pd.DataFrame(codes, index, benchmark.dimensions, dtype="str")


def build_truth_table(benchmark: Benchmark, crops: list[LabeledItem]) -> pd.DataFrame:
    """Return the true codes by item id, with each crop's sampling `weight` and `photo` digest."""
    item_ids = [crop.item.pk for crop in crops]
    table = build_codes_table(benchmark, [crop.truth for crop in crops], item_ids)
    return table.assign(
        weight=[crop.item.weight for crop in crops],
        photo=[crop.item.photo_digest for crop in crops],
    )


def build_annotator_table(benchmark: Benchmark, crops: list[LabeledItem]) -> pd.DataFrame:
    """Return one row of codes for each annotator's label, with its `item` id and `annotator`."""
    labels = [label for crop in crops for label in crop.labels]
    table = build_codes_table(benchmark, [label.answers for label in labels])
    return table.assign(
        item=[label.item_id for label in labels],
        annotator=[label.annotator for label in labels],
    )
