"""Find the people who have a code that nobody has reviewed yet."""

from typing import Any, NamedTuple

import numpy as np
from django.db.models import Exists, F, FloatField, OuterRef, QuerySet
from django.db.models.fields.json import KT
from django.db.models.functions import Cast
from django.urls import reverse

from pipeline.taxonomy import BOX, CODE_COLUMNS, COUNTED_VALIDITY, DIMENSIONS, NO_RIDER
from sidewalk_app.annotation.images import compute_window
from sidewalk_app.core.dataframes import read_frame
from sidewalk_app.studies.models import Person, Status, Study
from sidewalk_app.studies.store import PERSON_FIELDS

# Up to this many views are selected in SQL, and more are filtered after reading.
MAX_VIEWS_IN_QUERY = 500


class ReviewPage(NamedTuple):
    """The first `people` to review, of `person_count` in all."""

    people: list[dict[str, Any]]
    person_count: int


def find_unreviewed_people(
    study: Study, sideview_pks: np.ndarray, dimension: str, value: str, page: slice
) -> ReviewPage:
    """Return the people of `sideview_pks` with `value` in `dimension`, least certain first.

    Those whose code a user has confirmed or corrected are left out, as are views without a photo.
    """
    persons = _select_unreviewed(study, dimension, value)
    if len(sideview_pks) <= MAX_VIEWS_IN_QUERY:
        persons = persons.filter(sideview__in=sideview_pks.tolist())
    persons = persons.annotate(certainty=Cast(KT(f"confidence__{dimension}"), FloatField()))
    ordered = read_frame(
        persons.order_by(F("certainty").asc(nulls_last=True), "sideview_id", "key"),
        "pk",
        "sideview_id",
    )
    pks = ordered["pk"][np.isin(ordered["sideview_id"], sideview_pks)].tolist()
    page_persons = persons.select_related("sideview__photo").defer("embedding").in_bulk(pks[page])
    people = [
        _serialize_person(study, page_persons[pk], dimension)
        for pk in pks[page]
        if pk in page_persons
    ]
    return ReviewPage(people, len(pks))


def _select_unreviewed(study: Study, dimension: str, value: str) -> QuerySet[Person]:
    column = CODE_COLUMNS[dimension]
    field = PERSON_FIELDS[column]
    reviews = study.corrections.filter(
        sideview_key=OuterRef("sideview__key"), person_key=OuterRef("key"), codes__has_key=column
    )
    persons = Person.objects.filter(
        ~Exists(reviews),
        sideview__study=study,
        sideview__status=Status.DONE,
        sideview__width__isnull=False,
    )
    if dimension != "validity":
        persons = persons.filter(validity__in=COUNTED_VALIDITY)
    if DIMENSIONS[dimension].multiple:
        # No value of the codebook contains another.
        return persons.filter(**{f"{field}__contains": value})
    return persons.filter(**{field: value})


def _serialize_person(study: Study, person: Any, dimension: str) -> dict[str, Any]:
    view = person.sideview
    box = [getattr(person, edge) for edge in BOX]
    query = {"box": ",".join(map(str, box))}
    return {
        "view": view.pk,
        "person_id": person.key,
        "box": box,
        "code": getattr(person, PERSON_FIELDS[CODE_COLUMNS[dimension]]),
        "rides": None if person.conveyance in NO_RIDER else person.conveyance,
        "certainty": person.certainty,
        "window": compute_window(box, view.width, view.height),
        "crop": reverse("view-crop", args=[study.name, view.pk], query=query),
        "credit": ", ".join(part for part in (view.photo.credit, view.photo.license) if part),
    }
