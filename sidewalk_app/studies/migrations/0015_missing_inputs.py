"""Record what each imported table lacked, so that the measures that need it are unknown."""

from typing import Any

from django.db import migrations, models
from django.db.models import Count, Q

# The field of Person that holds each dimension.
FIELDS = {
    "posture": "posture",
    "locomotion": "coded_locomotion",
    "conveyance": "conveyance",
    "support_surface": "support_surface",
    "age_group": "age_group",
    "objects": "object_list",
    "attention": "attention",
    "zone": "zone",
}


def record_missing_inputs(apps: Any, schema_editor: Any) -> None:
    """A missing `group_id` cannot be told from an empty one, so it is never recorded."""
    alias = schema_editor.connection.alias
    model_sets = apps.get_model("studies", "ModelSet").objects.using(alias)
    views = apps.get_model("studies", "Sideview").objects.using(alias)
    persons = apps.get_model("studies", "Person").objects.using(alias)
    known_counts = {
        f"known_{name}": Count("pk", filter=~Q(**{field: "unclear"}))
        for name, field in FIELDS.items()
    }
    known_counts["known_box"] = Count("x1")
    for model_set in list(model_sets.filter(coder__startswith="imported from ")):
        imported = persons.filter(sideview__model_set=model_set, uncorrected__isnull=True)
        for row in list(imported.values("sideview__study").annotate(**known_counts).order_by()):
            missing_inputs = [key.removeprefix("known_") for key in known_counts if not row[key]]
            if not missing_inputs:
                continue
            new_set, _ = model_sets.get_or_create(
                detector=model_set.detector,
                distance=model_set.distance,
                coder=f"{model_set.coder}, without {', '.join(missing_inputs)}",
                judge=model_set.judge,
                defaults={"missing_inputs": missing_inputs},
            )
            study_views = views.filter(study=row["sideview__study"], model_set=model_set)
            study_views.update(model_set=new_set)


class Migration(migrations.Migration):
    dependencies = [
        ("studies", "0014_excluded_photos"),
    ]

    operations = [
        migrations.AddField(
            model_name="modelset",
            name="missing_inputs",
            field=models.JSONField(
                default=list, help_text="What an imported table lacks, as in Coverage."
            ),
        ),
        migrations.RunPython(record_missing_inputs, migrations.RunPython.noop),
    ]
