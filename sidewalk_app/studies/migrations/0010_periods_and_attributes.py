"""Add a study's own periods, and the extra columns of a photo's metadata table."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = (("studies", "0009_parse_model_versions"),)
    operations = (
        migrations.AddField(
            model_name="study",
            name="periods",
            field=models.JSONField(
                blank=True, default=list, help_text="Its own periods, as Period.to_json gives them."
            ),
        ),
        migrations.AddField(
            model_name="photo",
            name="attributes",
            field=models.JSONField(
                default=dict, help_text="The extra columns of its metadata table, as text."
            ),
        ),
    )
