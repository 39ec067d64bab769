"""Keep the training pool's labels of corrected people equal to their corrections."""

from collections import defaultdict
from typing import Any

import pandas as pd

from pipeline.measures.grouping import assign_groups
from pipeline.taxonomy import BOX, CODE_DIMENSIONS
from sidewalk_app.annotation.benchmarks import add_items
from sidewalk_app.annotation.labels import LabeledItem
from sidewalk_app.annotation.models import Benchmark, Item, Label
from sidewalk_app.annotation.pool import get_or_create_pool
from sidewalk_app.studies import store
from sidewalk_app.studies.models import Correction, Sideview, Study

# The annotator name of the label that holds a person's corrections.
CORRECTION_ANNOTATOR = "correction"
# A view's key and a `person_id`.
type PersonKey = tuple[str, str]


def update_pool(study: Study, views: list[Sideview], person_keys: set[PersonKey]) -> None:
    """Write or delete the pool's label of each of `person_keys`, who are in `views`.

    An imported view has no image, and a drawn person no features, so neither gets a label.
    """
    views_by_key = {view.key: view for view in views if view.width is not None}
    if not views_by_key:
        return
    pool = get_or_create_pool(study)
    sideview_pks = [view.pk for view in views_by_key.values()]
    detections = {
        (row["sideview_id"], row["person_id"]): row
        for row in store.read_people(sideview_pks).table.to_dict("records")
        if (row["sideview_id"], row["person_id"]) in person_keys
    }
    corrections = defaultdict(list)
    for correction in study.corrections.filter(sideview_key__in=views_by_key).order_by("pk"):
        corrections[correction.sideview_key, correction.person_key].append(correction)
    counted_people = assign_groups(store.read_people(sideview_pks, corrected=True))

    for key, item in _get_or_create_items(pool, views_by_key, detections).items():
        answers = _merge_corrections(corrections[key], key, counted_people)
        _save_answers(item, answers)


def _get_or_create_items(
    pool: Benchmark, views_by_key: dict[str, Sideview], detections: dict[PersonKey, dict[Any, Any]]
) -> dict[PersonKey, Item]:
    stored_items = {
        (item.sideview_key, *item.box): item
        for item in pool.items.filter(sideview_key__in=views_by_key)
        if item.box and item.has_framing_of(views_by_key[item.sideview_key].photo)
    }
    items = {}
    new_rows = []
    for key, row in detections.items():
        if item := stored_items.get((row["sideview_id"], *(row[edge] for edge in BOX))):
            items[key] = item
        else:
            new_rows.append({"sideview_pk": row["sideview_pk"], "person_id": row["person_id"]})
    for item in add_items(pool, pd.DataFrame(new_rows).assign(annotator_count=0)):
        items[item.sideview_key, item.person_key] = item
    return items


def _merge_corrections(
    corrections: list[Correction], key: PersonKey, counted_people: pd.DataFrame
) -> dict[str, Any]:
    """Return the codes by dimension, and `pairs` if the person's group was corrected."""
    answers: dict[str, Any] = {}
    for correction in corrections:
        answers |= {CODE_DIMENSIONS[column]: code for column, code in correction.codes.items()}
    if any("group" in correction.list_changed_columns() for correction in corrections):
        sideview_key, person_id = key
        view_people = counted_people[counted_people["sideview_id"] == sideview_key]
        is_person = view_people["person_id"] == person_id
        if is_person.any():
            group_id = view_people["group_id"][is_person].iloc[0]
            answers["pairs"] = [
                [[other[edge] for edge in BOX], other["group_id"] == group_id]
                for other in view_people[~is_person].to_dict("records")
            ]
    return answers


def _save_answers(item: Item, answers: dict[str, Any]) -> None:
    """Replace the item's correction label. `answers` override those of its annotators."""
    item.labels.filter(annotator=CORRECTION_ANNOTATOR, is_adjudication=True).delete()
    if not answers:
        if not item.annotator_count:
            item.delete()
        return
    labels = list(item.labels.filter(state=Label.State.DONE))
    previous_answers = LabeledItem.from_labels(labels).truth if labels else {}
    item.labels.create(
        annotator=CORRECTION_ANNOTATOR,
        is_adjudication=True,
        answers=previous_answers | answers,
        state=Label.State.DONE,
    )
