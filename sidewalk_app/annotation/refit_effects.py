"""A sample of a study's views, and how a refit would change its figures."""

from typing import Any

import numpy as np
import pandas as pd
from django.db.models import Exists, OuterRef, QuerySet

from pipeline.analysis.steps import apply_rules
from pipeline.measures.basic_counts import MAIN_COLUMNS
from pipeline.measures.people import ID_COLUMNS
from pipeline.measures.views import indices, tally
from pipeline.models.coding.answers import is_usable_evidence, unpack_evidence
from pipeline.models.profiles import SMALL_CODER_KINDS
from pipeline.models.protocols import Floats
from pipeline.models.weights import ModelWeights
from sidewalk_app.studies import recoding, store
from sidewalk_app.studies.models import ModelSet, Person, Sideview, Study

MAX_VIEWS = 200
MAX_ANCHORS = 2000
# By the name that the page shows, the tally's column.
_COUNT_COLUMNS = {"people": "count", **{name: name for name in MAIN_COLUMNS}}


def sample_anchors(study: Study) -> Floats:
    """Return the evidence of up to MAX_ANCHORS of the study's detections, counted or not."""
    model_sets = ModelSet.objects.filter(coder_kind__in=(*SMALL_CODER_KINDS, "cascade"))
    people = store.read_people([view.pk for view in _sample_views(study, model_sets)])
    rows = [row for row in people.table["embedding"] if is_usable_evidence(row)]
    row_indices = np.linspace(0, len(rows) - 1, min(len(rows), MAX_ANCHORS)).astype(int)
    return unpack_evidence([rows[index] for index in row_indices])


def measure_effect(study: Study, weights: ModelWeights) -> dict[str, Any] | None:
    """Compare the shipped weights with `weights`, or return None if no view would be recoded.

    It uses a sample of views, without users' corrections. `person_count` counts those who are
    people under either weights, and `changed_count` those whose two index weights differ.
    """
    views = _sample_views(study, recoding.get_recodable_model_sets())
    people = store.read_people([view.pk for view in views])
    if not len(people):
        return None
    before = apply_rules(recoding.recode_people(study, views, people, ModelWeights.load()))
    after = apply_rules(recoding.recode_people(study, views, people, weights))
    differences = _get_index_weights(before).sub(_get_index_weights(after), fill_value=0)
    tallies_before = tally(before, [view.key for view in views])
    tallies_after = tally(after, [view.key for view in views])
    return {
        "view_count": len(views),
        "person_count": len(differences),
        "changed_count": int((differences != 0).any(axis=1).sum()),
        "counts": [
            {
                "name": name,
                "before": int(tallies_before[column].sum()),
                "after": int(tallies_after[column].sum()),
            }
            for name, column in _COUNT_COLUMNS.items()
        ],
        "sdi": {"before": _compute_sdi(tallies_before), "after": _compute_sdi(tallies_after)},
    }


def _sample_views(study: Study, model_sets: QuerySet[ModelSet]) -> list[Sideview]:
    """Return up to MAX_VIEWS views of `model_sets` that have a detection."""
    has_detections = Exists(Person.objects.filter(sideview=OuterRef("pk")))
    views = study.sideviews.filter(has_detections, model_set__in=model_sets)
    # A key starts with its photo's digest, so this order is effectively random.
    return list(views.order_by("key")[:MAX_VIEWS])


def _get_index_weights(persons: pd.DataFrame) -> pd.DataFrame:
    """Return each person's grouping and dwelling weight, with 0 for an unknown one."""
    weights = persons.set_index(list(ID_COLUMNS))[["grouping_weight", "dwelling_weight"]]
    return weights.fillna(0).astype(int)


def _compute_sdi(tallies: pd.DataFrame) -> float | None:
    """Return the mean SDI of the views, or None if none has one."""
    sdi = indices(tallies)["sdi"].mean()
    return None if np.isnan(sdi) else float(sdi)
