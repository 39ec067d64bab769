"""Say in plain words how far a study's SDI can be trusted, from its labeled whole views."""

from functools import lru_cache
from typing import Any

import numpy as np
from django.db.models import Sum

from pipeline.evaluation.prediction_powered import MIN_LABELED
from pipeline.evaluation.whole_views import compute_scene_sdi
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.annotation import selectors
from sidewalk_app.annotation.error_models import LabelState, get_label_state
from sidewalk_app.annotation.estimates import compute_corrected_estimates
from sidewalk_app.annotation.evaluation import BenchmarkEvaluation
from sidewalk_app.annotation.models import Benchmark, Label, Task
from sidewalk_app.studies.models import Study

# Correlations between the models' and the labels' SDI of a view.
CLOSE_CORRELATION = 0.7
LOOSE_CORRELATION = 0.4
# A check is outdated once the study has this many times the views that it was drawn from.
MAX_GROWTH = 1.1
MAX_SKIPPED_SHARE = 0.05
# A check labels too few views of any one place: see benchmarks.quick_check_rankings.
RANKING_TEXT = "This check does not confirm which places rank highest."
UNCHECKED_TEXT = "Nobody has checked this study by hand, so how far its numbers are off is unknown."


def describe_trust(study: Study) -> str:
    """Return a few sentences, from the benchmark with the most labeled whole views."""
    if study.simulated:
        return "This study is simulated, so there is nothing to check."
    if label_state := get_label_state(study, Task.VIEW):
        return _describe_cached(label_state, study.revision)
    if selectors.get_views_with_images(study).exists():
        return UNCHECKED_TEXT
    return "This study has no analyzed photos to check its numbers against."


@lru_cache(maxsize=16)
def _describe_cached(label_state: LabelState, study_revision: int) -> str:
    """`study_revision` only keys the cache."""
    benchmarks = Benchmark.objects.select_related("study")
    return describe_check(benchmarks.get(pk=label_state.benchmark_id))


def describe_check(benchmark: Benchmark) -> str:
    """Return what the labeled whole views of `benchmark` say of its study's SDI."""
    evaluation = BenchmarkEvaluation(benchmark, apply_corrections=True)
    view_count = len(evaluation.views)
    checked_text = f"{view_count:,} view{'' if view_count == 1 else 's'} checked by hand"
    if view_count < MIN_LABELED:
        return (
            f"With {checked_text}, it is too early to say how far to trust this study. "
            f"That takes {MIN_LABELED}."
        )
    estimates = compute_corrected_estimates(evaluation)
    sdi = next(row for row in estimates if row["measure"] == "sdi")
    if np.isnan([sdi["raw"], sdi["corrected"]]).any():
        return f"The {checked_text} have too few people to say how far to trust this study's SDI."
    subject = "this study's SDI"
    # Pages show one kind of photo at first, whose SDI differs from this one.
    if Selection(benchmark.study).describe_kinds():
        subject += " over flat photos and panoramas together"
    sentences = [
        (
            f"From {checked_text}, {subject} is probably {sdi['corrected']:.2f} "
            f"({sdi['low']:.2f} to {sdi['high']:.2f}), {_describe_level(sdi)}."
        ),
        _describe_agreement(evaluation),
        _describe_skips(benchmark, view_count),
        _describe_growth(benchmark),
    ]
    return " ".join(sentence for sentence in sentences if sentence)


def _describe_level(sdi: dict[str, Any]) -> str:
    raw_text = f"the models' {sdi['raw']:.2f}"
    if sdi["raw"] < sdi["low"]:
        return f"so {raw_text} is too low"
    if sdi["raw"] > sdi["high"]:
        return f"so {raw_text} is too high"
    return f"and {raw_text} is within that range"


def _describe_agreement(evaluation: BenchmarkEvaluation) -> str:
    """Describe the weighted correlation between the models' and the labels' SDI of a view."""
    true_scenes = [view.truth["people"] for view in evaluation.views]
    values = np.array([compute_scene_sdi(evaluation.scenes), compute_scene_sdi(true_scenes)])
    is_known = ~np.isnan(values).any(axis=0)
    values = values[:, is_known]
    if is_known.sum() < MIN_LABELED or np.ptp(values[1]) == 0:
        return RANKING_TEXT
    weights = np.array([view.item.weight for view in evaluation.views])[is_known]
    covariance = np.cov(values, aweights=weights)
    correlation = 0.0
    if np.ptp(values[0]) > 0:
        correlation = covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])
    if correlation >= CLOSE_CORRELATION:
        return f"View by view, the models agree closely with the labels. {RANKING_TEXT}"
    if correlation >= LOOSE_CORRELATION:
        return f"View by view, the models agree only loosely with the labels. {RANKING_TEXT}"
    return "View by view, the models agree poorly with the labels, so do not rank places by them."


def _describe_skips(benchmark: Benchmark, labeled_count: int) -> str:
    """Warn of skipped views: they tend to be the hard ones, so the rest is no random sample."""
    items = benchmark.items.filter(task=Task.VIEW, labels__state=Label.State.SKIPPED)
    skipped_count = items.exclude(labels__state=Label.State.DONE).distinct().count()
    if skipped_count > MAX_SKIPPED_SHARE * (labeled_count + skipped_count):
        return f"Another {skipped_count:,} views were skipped, which may bias the estimate."
    return ""


def _describe_growth(benchmark: Benchmark) -> str:
    # The weights of a sample add up to the number of views that it was drawn from.
    population_size = benchmark.items.filter(task=Task.VIEW).aggregate(total=Sum("weight"))["total"]
    if selectors.get_views_with_images(benchmark.study).count() > MAX_GROWTH * population_size:
        return "Photos added since then have not been checked."
    return ""
