"""Record whom each stored correction matches, and give each one a batch of its own."""

from typing import Any

import numpy as np
from django.db import migrations

from pipeline.imagery.boxes import compute_iou

MIN_IOU = 0.5


def find_person_key(reference: list[float] | str, people: Any) -> str:
    """Return the key of the referenced person among rows of (key, x1, y1, x2, y2), or ""."""
    if isinstance(reference, str):
        return reference
    boxes = np.array([person[1:] for person in people], float).reshape(-1, 4)
    overlaps = np.nan_to_num(compute_iou(np.array([reference], float), boxes)[0])
    return people[overlaps.argmax()][0] if overlaps.max(initial=0) >= MIN_IOU else ""


def match_corrections(apps: Any, schema_editor: Any) -> None:
    alias = schema_editor.connection.alias
    persons = apps.get_model("studies", "Person").objects.using(alias)
    for correction in apps.get_model("studies", "Correction").objects.using(alias).filter(batch=""):
        view_persons = persons.filter(
            sideview__study=correction.study_id, sideview__key=correction.sideview_key
        )
        people = list(view_persons.values_list("key", "x1", "y1", "x2", "y2"))
        correction.person_key = find_person_key(correction.who, people)
        correction.batch = f"{correction.pk:032x}"
        correction.save(using=alias, update_fields=["person_key", "batch"])


class Migration(migrations.Migration):
    dependencies = [("studies", "0012_correction_history")]

    operations = [migrations.RunPython(match_corrections, migrations.RunPython.noop)]
