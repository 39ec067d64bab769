"""Store the weights that each refit started from, and its cross-validation."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = (("annotation", "0005_quick_checks_and_revisions"),)
    operations = (
        migrations.AddField(
            model_name="refit",
            name="base_digest",
            field=models.TextField(
                blank=True, default="", help_text="Of the shipped weights that it started from."
            ),
        ),
        migrations.AddField(
            model_name="refit",
            name="report",
            field=models.JSONField(
                default=dict, help_text="Its cross-validation, and its effect on the study."
            ),
        ),
    )
