"""The template tag that says when a study's results are not from the shipped models."""

from typing import Any

import numpy as np
from django import template

from sidewalk_app.analytics.snapshot import StudySnapshot, get_snapshot
from sidewalk_app.studies.models import ModelSet, Status, Study
from sidewalk_app.studies.reanalysis import get_retired_model_sets

register = template.Library()


@register.inclusion_tag("profiles/model_notices.html", takes_context=True)
def model_notices(context: Any, study: Study) -> dict[str, Any]:
    """Render the notices of an adopted refit and of views that retired models analyzed."""
    snapshot = get_snapshot(study)
    model_sets, view_count = snapshot.get_or_compute(
        "retired_models", lambda: _find_retired_models(snapshot)
    )
    is_reanalyzing = False
    if view_count:
        is_reanalyzing = study.photos.filter(
            status=Status.PENDING, sideviews__is_stale=True
        ).exists()
    return {
        "study": study,
        "csrf_token": context.get("csrf_token"),
        "retired_model_sets": model_sets,
        "retired_view_count": view_count,
        "is_reanalyzing": is_reanalyzing,
    }


def _find_retired_models(snapshot: StudySnapshot) -> tuple[list[ModelSet], int]:
    """Return the retired model sets whose results the study holds, and their number of views."""
    view_counts = {
        model_set: int(np.count_nonzero(snapshot["model_set_id"] == model_set.pk))
        for model_set in get_retired_model_sets()
    }
    used_sets = [model_set for model_set, count in view_counts.items() if count]
    return used_sets, sum(view_counts.values())
