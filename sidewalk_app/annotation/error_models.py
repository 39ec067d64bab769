"""The error model of each measure, fitted to a study's benchmarks and kept with its snapshot."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import numpy as np
import pandas as pd
from django.db.models import Count, Max, QuerySet

from pipeline.evaluation.error_model import ErrorModel, LabeledTerms, fit_error_model
from pipeline.evaluation.prediction_powered import MIN_LABELED
from pipeline.evaluation.whole_views import tally_scenes
from pipeline.measures.intervals import RANGES
from pipeline.measures.rules import derive_behavior, is_counted
from pipeline.measures.sample import Sample
from pipeline.measures.stances import STANCES
from pipeline.measures.views import INDICES, tally
from pipeline.taxonomy import ACTIVITIES, BOX, CODE_COLUMNS, FLAGS, UNCLEAR
from sidewalk_app.analytics.filters import Filters
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.analytics.tables import RowTable
from sidewalk_app.annotation import selectors
from sidewalk_app.annotation.evaluation import BenchmarkEvaluation
from sidewalk_app.annotation.labels import LabeledItem, build_truth_table
from sidewalk_app.annotation.models import Benchmark, Label, Task
from sidewalk_app.annotation.validation import get_layer_fields
from sidewalk_app.core.dataframes import read_frame
from sidewalk_app.studies.corrections import find_person
from sidewalk_app.studies.models import Person, Study

VIEW_MEASURES = ("count", *INDICES, "sitting_count", "in_group_count")
# The shares that one person's codes decide. The other activities depend on their companions.
CROP_MEASURES = (
    *(f"{stance}_share" for stance in STANCES),
    *(name for name in ACTIVITIES if name not in ("chatting", "resting", "other")),
    *FLAGS,
)
# The labeling task that can correct each measure.
TASKS_BY_MEASURE = dict.fromkeys(VIEW_MEASURES, Task.VIEW) | dict.fromkeys(CROP_MEASURES, Task.CROP)


@dataclass(frozen=True)
class ErrorModels:
    """The models that `item_count` labeled items support, by measure.

    `has_imported_views` is true if there are none because some views have no photo to label.
    """

    item_count: int = 0
    by_measure: dict[str, ErrorModel] = field(default_factory=dict)
    has_imported_views: bool = False


class LabelState(NamedTuple):
    """A benchmark's finished labels of one task. It differs after any of them changes."""

    benchmark_id: int
    item_count: int
    label_count: int
    last_update: datetime


@dataclass(frozen=True)
class _Items:
    """Labeled items as views, and by measure a mask of those whose label decides it."""

    predicted: Sample
    expected: Sample
    known_masks: dict[str, np.ndarray]
    population_size: int


def get_label_state(study: Study, task: str) -> LabelState | None:
    """Return the state of the benchmark with the most labeled items of `task`, or None."""
    totals = (
        _select_finished_labels(study)
        .filter(item__task=task)
        .values_list("item__benchmark")
        .annotate(
            item_count=Count("item", distinct=True),
            label_count=Count("pk"),
            last_update=Max("updated_at"),
        )
        .order_by("-item_count", "-item__benchmark_id")
        .first()
    )
    return LabelState(*totals) if totals else None


def has_benchmark_labels(study: Study) -> bool:
    """Return whether any item of the study's benchmarks has been labeled."""
    return _select_finished_labels(study).exists()


def get_error_models(selection: Selection, task: str) -> ErrorModels:
    """Return the models of the measures of `task`, for the selection's kind of photo.

    They are fitted to the whole study, whatever the other filters are.
    """
    state = get_label_state(selection.study, task)
    if state is None:
        return ErrorModels()
    kinds = selection.describe_kinds()
    filters = Filters(kind=kinds["shown"] if kinds else "")
    population = Selection(selection.study, filters)
    return population.snapshot.get_or_compute(
        ("error_models", task, filters, state),
        lambda: _fit_models(population, Benchmark.objects.get(pk=state.benchmark_id), task),
    )


def _select_finished_labels(study: Study) -> QuerySet[Label]:
    if study.simulated:
        return Label.objects.none()
    benchmarks = selectors.get_benchmarks(study)
    return Label.objects.filter(item__benchmark__in=benchmarks, state=Label.State.DONE)


def _fit_models(population: Selection, benchmark: Benchmark, task: str) -> ErrorModels:
    views_with_images = read_frame(selectors.get_views_with_images(population.study), "pk")["pk"]
    sideview_pks = pd.Index(population.get_column("pk"))
    if not sideview_pks.isin(views_with_images).all():
        return ErrorModels(has_imported_views=True)
    evaluation = BenchmarkEvaluation(benchmark)
    entries = evaluation.views if task == Task.VIEW else evaluation.crops
    entries = [entry for entry in entries if evaluation.get_sideview_pk(entry) in sideview_pks]
    if len(entries) < MIN_LABELED:
        return ErrorModels(len(entries))

    rows = sideview_pks.get_indexer(
        pd.Index([evaluation.get_sideview_pk(entry) for entry in entries])
    )
    labeled_views = population.sample.take(rows)
    if task == Task.VIEW:
        items = _compare_views(population, entries, labeled_views)
    else:
        items = _compare_crops(population, entries, rows, build_truth_table(benchmark, entries))
    weights = np.array([entry.item.weight for entry in entries])
    models = {}
    for measure, is_known in items.known_masks.items():
        if not population.sample.is_measured(measure).all():
            continue
        terms = LabeledTerms(
            predicted=_stack_terms(items.predicted, measure)[is_known],
            expected=_stack_terms(items.expected, measure)[is_known],
            weights=weights[is_known],
            photos=labeled_views.photo[is_known],
            visits=labeled_views.visit[is_known],
        )
        totals = _stack_terms(population.sample, measure).sum(axis=0)
        if model := fit_error_model(terms, totals, items.population_size, RANGES[measure]):
            models[measure] = model
    return ErrorModels(len(entries), models)


def _compare_views(population: Selection, views: list[LabeledItem], predicted: Sample) -> _Items:
    tallies = tally_scenes([view.truth["people"] for view in views])
    expected = Sample.from_tallies(predicted.photo, tallies)
    known_masks = dict.fromkeys(VIEW_MEASURES, np.ones(len(views), bool))
    return _Items(predicted, expected, known_masks, len(population.indices))


def _compare_crops(
    population: Selection, crops: list[LabeledItem], rows: np.ndarray, truth: pd.DataFrame
) -> _Items:
    """Tally each crop as a view of one person. `rows` are the crops' views in `population`."""
    table = RowTable(population, "persons", include_own_columns=False)
    people = table.read_rows(np.unique(population.indices[rows]))
    people_by_view = dict(list(people.groupby("sideview_id")))
    person_rows = {}
    for index, crop in enumerate(crops):
        view_people = people_by_view.get(crop.item.sideview_key, people.iloc[:0])
        if (row := find_person(crop.item.box or "", view_people)) is not None:
            person_rows[index] = row
    indices = np.arange(len(crops))
    predicted = people.loc[list(person_rows.values())].assign(sideview_id=list(person_rows))

    true_people = truth.rename(columns=CODE_COLUMNS).assign(sideview_id=indices, group_id="")
    true_people[BOX] = np.array([crop.item.box for crop in crops], float)
    is_person = is_counted(truth)
    expected = derive_behavior(true_people[is_person])
    known_masks = {}
    for measure in CROP_MEASURES:
        dimensions = [name for name in get_layer_fields(measure) if name in truth]
        known_masks[measure] = (~is_person | (truth[dimensions] != UNCLEAR).all(axis=1)).to_numpy()

    detections = Person.objects.filter(sideview__study=population.study).values("sideview_id")
    counts = read_frame(
        detections.annotate(person_count=Count("pk")), "sideview_id", "person_count"
    )
    is_selected = counts["sideview_id"].isin(population.get_column("pk"))
    return _Items(
        predicted=Sample.from_tallies(indices, tally(predicted, indices)),
        expected=Sample.from_tallies(indices, tally(expected, indices)),
        known_masks=known_masks,
        population_size=int(counts["person_count"][is_selected].sum()),
    )


def _stack_terms(sample: Sample, measure: str) -> np.ndarray:
    return np.column_stack(sample.get_ratio_terms(measure)).astype(float)
