"""Restart the unfinished runs of the retired SigLIP coder, so that no run mixes two coders."""

from typing import Any

from django.db import migrations

NEW_CODER_KINDS = {"siglip": "dinov2", "siglip-cuda": "dinov2-cuda", "cascade": "cascade"}


def restart_runs(apps: Any, schema_editor: Any) -> None:
    """A finished run keeps its answers and its name, which is its coder's version."""
    runs = apps.get_model("annotation", "Run").objects.using(schema_editor.connection.alias)
    for old_kind, new_kind in NEW_CODER_KINDS.items():
        unfinished_runs = runs.filter(coder=old_kind).exclude(status="done")
        unfinished_runs.update(coder=new_kind, name=new_kind, answers={})


class Migration(migrations.Migration):
    dependencies = (("annotation", "0006_refit_report"),)
    operations = (migrations.RunPython(restart_runs, migrations.RunPython.noop),)
