"""Append the basic counts to each view's tally."""

from typing import Any

import numpy as np
from django.db import migrations
from django.db.models import Case, Count, F, Q, Value, When

# Sideview.tally is an array of little-endian uint16, of this many bytes before this migration.
OLD_TALLY_BYTES = 66
BATCH_SIZE = 5000
STANCE = Case(
    When(person__conveyance="bicycle", then=Value("cycling")),
    When(
        ~Q(person__conveyance__in=["none", "unclear"]) | Q(person__posture="carried"),
        then=Value("other"),
    ),
    When(person__posture__in=["sitting", "lying"], then=Value("sitting")),
    When(group__locomotion="moving", then=Value("walking")),
    When(group__locomotion="stationary", then=Value("standing")),
    When(person__posture__in=["walking", "running"], then=Value("walking")),
    When(person__posture__in=["standing", "leaning", "crouching"], then=Value("standing")),
    default=Value("unclear"),
)
# One condition on Behavior for each appended column, in order.
CONDITIONS = (
    *(Q(stance=stance) for stance in ("walking", "standing", "sitting", "cycling")),
    Q(grouping_weight__gt=1),
    *(
        Q(stance="sitting", person__support_surface=seat)
        for seat in ("bench", "chair", "steps", "ledge", "wall", "ground")
    ),
    ~Q(stance="unclear"),
    Q(stance="standing", activity="other"),
)


def append_basic_counts(apps: Any, schema_editor: Any) -> None:
    """Count the stored people of each view that has a tally."""
    connection = schema_editor.connection
    sideview_model = apps.get_model("studies", "Sideview")
    views = sideview_model.objects.using(connection.alias).exclude(tally=None).order_by("pk")
    behaviors = apps.get_model("studies", "Behavior").objects.using(connection.alias)
    aggregates = {
        f"count_{index}": Count("pk", filter=condition)
        for index, condition in enumerate(CONDITIONS)
    }
    last_pk = -1
    while batch := list(views.filter(pk__gt=last_pk).values_list("pk", "tally")[:BATCH_SIZE]):
        last_pk = batch[-1][0]
        rows = (
            behaviors.filter(person__sideview__id__range=(batch[0][0], last_pk))
            .alias(stance=STANCE)
            .values_list(F("person__sideview_id"))
            .annotate(**aggregates)
        )
        counts_by_pk = {pk: counts for pk, *counts in rows}
        parameters = []
        for pk, tally in batch:
            counts = np.array(counts_by_pk.get(pk, [0] * len(CONDITIONS)), "<u2")
            parameters.append((bytes(tally)[:OLD_TALLY_BYTES] + counts.tobytes(), pk))
        with connection.cursor() as cursor:
            cursor.executemany(
                f"UPDATE {sideview_model._meta.db_table} SET tally = %s WHERE id = %s", parameters
            )


class Migration(migrations.Migration):
    dependencies = (("studies", "0010_periods_and_attributes"),)
    operations = (migrations.RunPython(append_basic_counts, migrations.RunPython.noop),)
