"""Finding the evidence from which today's small coder codes a labeled crop."""

from pipeline.models.coding.answers import is_usable_evidence
from sidewalk_app.annotation import selectors
from sidewalk_app.annotation.labels import LabeledItem
from sidewalk_app.annotation.models import Item
from sidewalk_app.core.dataframes import split_into_batches
from sidewalk_app.studies import store
from sidewalk_app.studies.corrections import find_person
from sidewalk_app.studies.models import Study


def find_evidence(study: Study, crops: list[LabeledItem]) -> tuple[list[LabeledItem], list[bytes]]:
    """Return those of `crops` that have usable evidence, and the packed evidence of each.

    A crop that another coder saw takes the evidence of the person whom the study now has in its
    box. So labels serve again once their photos have been analyzed again.
    """
    evidence_by_item = {crop.item.pk: crop.item.embedding for crop in crops}
    other_items = [crop.item for crop in crops if not is_usable_evidence(crop.item.embedding)]
    for batch in split_into_batches(other_items):
        evidence_by_item |= _read_current_evidence(study, list(batch))
    usable_crops = [crop for crop in crops if is_usable_evidence(evidence_by_item[crop.item.pk])]
    return usable_crops, [bytes(evidence_by_item[crop.item.pk] or b"") for crop in usable_crops]


def _read_current_evidence(study: Study, items: list[Item]) -> dict[int, bytes]:
    """Return, by item id, the stored evidence of the detection that matches the item's box."""
    keys = {item.sideview_key for item in items}
    sideviews = selectors.get_views_with_images(study).filter(key__in=keys)
    sideviews_by_key = {sideview.key: sideview for sideview in sideviews.select_related("photo")}
    people = store.read_people([sideview.pk for sideview in sideviews_by_key.values()])
    people_by_view = dict(list(people.table.groupby("sideview_id")))
    evidence_by_item = {}
    for item in items:
        view_people = people_by_view.get(item.sideview_key)
        if view_people is None or not item.has_framing_of(
            sideviews_by_key[item.sideview_key].photo
        ):
            continue
        index = find_person(item.box or "", view_people)
        if index is not None:
            evidence_by_item[item.pk] = view_people.at[index, "embedding"]
    return evidence_by_item
