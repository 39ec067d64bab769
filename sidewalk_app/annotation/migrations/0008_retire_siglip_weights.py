"""Retire the SigLIP coder of releases up to 0.3.0. Its results stay, with the models' names."""

from typing import Any

from django.db import migrations

NEW_CODER_KINDS = {"siglip": "dinov2", "siglip-cuda": "dinov2-cuda"}


def retire_siglip(apps: Any, schema_editor: Any) -> None:
    """Rename the coder in profiles, and drop the weights and thresholds that were fitted to it."""
    alias = schema_editor.connection.alias
    model_sets = apps.get_model("studies", "ModelSet").objects.using(alias)
    cascades = model_sets.filter(coder_kind="cascade", coder__contains="siglip")
    cascades.update(coder_kind="siglip-cascade")

    studies = apps.get_model("studies", "Study").objects.using(alias)
    studies.update(weights=None, recoding=False)
    for pk, profile in list(studies.values_list("pk", "profile")):
        profile.pop("thresholds", None)
        if profile.get("coder") in NEW_CODER_KINDS:
            profile["coder"] = NEW_CODER_KINDS[profile["coder"]]
        studies.filter(pk=pk).update(profile=profile)


class Migration(migrations.Migration):
    dependencies = (
        ("annotation", "0007_retire_siglip_runs"),
        ("studies", "0013_match_corrections"),
    )
    operations = (migrations.RunPython(retire_siglip, migrations.RunPython.noop),)
