"""Describe how well the fields behind a map layer were validated."""

from functools import lru_cache
from typing import Any

import numpy as np
from django.db.models import Count, Max

from pipeline.evaluation.prediction_powered import MIN_LABELED
from pipeline.evaluation.scores import score_dimensions
from pipeline.measures.basic_counts import MAIN_MEASURES, OTHER_PARTS, SEAT_MEASURES
from pipeline.taxonomy import CONTEXT_FLAGS
from sidewalk_app.annotation.evaluation import BenchmarkEvaluation
from sidewalk_app.annotation.models import Benchmark, Label
from sidewalk_app.annotation.scoring import score_whole_views
from sidewalk_app.studies.models import Study

_DWELLING_FIELDS = ("locomotion", "posture", "conveyance")
# What each layer depends on: dimensions, `people` for detection, and `pairs` for grouping.
FIELDS_BY_LAYER: dict[str, tuple[str, ...]] = {
    "count": ("people",),
    "wgi": ("pairs",),
    "wdi": _DWELLING_FIELDS,
    "coverage": (),
    **dict.fromkeys(("sdi", "spots"), ("pairs", *_DWELLING_FIELDS)),
    **dict.fromkeys(("decoupling", "count_sdi"), ("people", "pairs", *_DWELLING_FIELDS)),
    **dict.fromkeys(("entropy", "entropy_corrected"), ("objects", "zone", *_DWELLING_FIELDS)),
    **dict.fromkeys(("resting", "passing", "other", *OTHER_PARTS), ("objects", *_DWELLING_FIELDS)),
    **dict.fromkeys(CONTEXT_FLAGS, ("zone",)),
    **dict.fromkeys(("infant", "child", "older_adult"), ("age_group",)),
    **dict.fromkeys(MAIN_MEASURES, ("people", *_DWELLING_FIELDS)),
    **dict.fromkeys(("cycling_count", "cycling_share"), ("people", "conveyance")),
    **dict.fromkeys(("in_group_count", "in_group_share"), ("people", "pairs")),
    **dict.fromkeys(SEAT_MEASURES, ("people", "posture", "support_surface")),
    "chatting": ("pairs", *_DWELLING_FIELDS),
    "exercising": ("objects", "posture"),
    "shopping": ("objects", "attention"),
    "wheelchair_user": ("conveyance", "posture"),
}
_DEFAULT_FIELDS = ("objects",)
_FIELD_TITLES = {"people": "detection", "pairs": "groups"}


def get_layer_fields(layer: str) -> tuple[str, ...]:
    """Return what `layer` depends on, as in FIELDS_BY_LAYER."""
    return FIELDS_BY_LAYER.get(layer, _DEFAULT_FIELDS)


def describe_validation(study: Study, layer: str) -> str:
    """Return a sentence on the accuracy of the fields behind `layer`, or "" if it has none.

    It uses the study's benchmark with the most finished labels.
    """
    fields = get_layer_fields(layer)
    if not fields:
        return ""
    if study.simulated:
        return "Simulated, so there is nothing to validate."
    descriptions = _get_field_descriptions(study)
    validated = [descriptions[name] for name in fields if name in descriptions]
    if not validated:
        return "Not validated on this study."
    text = f"Validated here: {'; '.join(validated)}."
    unvalidated = [_format_field(name) for name in fields if name not in descriptions]
    if unvalidated:
        text += f" Not validated: {', '.join(unvalidated)}."
    return text


def _format_field(name: str) -> str:
    return _FIELD_TITLES.get(name, name.replace("_", " "))


def _get_field_descriptions(study: Study) -> dict[str, str]:
    finished_labels = Label.objects.filter(
        item__benchmark__study=study, item__benchmark__is_pool=False, state=Label.State.DONE
    )
    totals = (
        finished_labels.values("item__benchmark")
        .annotate(label_count=Count("pk"), last_update=Max("updated_at"))
        .order_by("-label_count")
        .first()
    )
    if totals is None:
        return {}
    cache_version = (totals["label_count"], totals["last_update"], study.revision)
    return _describe_fields(totals["item__benchmark"], cache_version)


@lru_cache(maxsize=16)
def _describe_fields(benchmark_id: int, cache_version: tuple[Any, ...]) -> dict[str, str]:
    """Describe the score of each field with enough labels. `cache_version` only keys the cache."""
    evaluation = BenchmarkEvaluation(Benchmark.objects.get(pk=benchmark_id))
    descriptions = {}
    for row in score_dimensions(evaluation.truth, evaluation.answers).to_dict("records"):
        if row["n"] >= MIN_LABELED:
            descriptions[row["dimension"]] = (
                f"{_format_field(row['dimension'])} {row['accuracy']:.0%} right "
                f"(guessing {row['majority_baseline']:.0%})"
            )
    if len(evaluation.views) >= MIN_LABELED:
        view_scores = score_whole_views(evaluation.views, evaluation.scenes)
        if not np.isnan(view_scores["recall"]):
            descriptions["people"] = f"{view_scores['recall']:.0%} of people found"
        if not np.isnan(view_scores["pair_f1"]):
            descriptions["pairs"] = f"groups F1 {view_scores['pair_f1']:.2f}"
    return descriptions
