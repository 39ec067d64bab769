"""The layers that users add to a study: areas, streets, other lines and points."""

from uuid import uuid4

import shapely
from django.contrib.gis.db import models
from django.utils import timezone

from sidewalk_app.studies.models import Study


class Area(models.Model):
    """A neighborhood or drawn shape to measure. It keeps its id when its file is replaced."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="areas")
    layer = models.TextField(help_text="The file it came from, or Drawn.")
    name = models.TextField()
    boundary = models.MultiPolygonField(spatial_index=False)
    feature_id = models.TextField(default="", help_text="The user's own id, if the file has one.")
    own_columns = models.JSONField(default=list, help_text="Pairs of a header and a value.")
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ("pk",)

    @property
    def shape(self) -> shapely.Geometry:
        """The boundary in WGS 84 longitude and latitude."""
        return shapely.from_wkb(bytes(self.boundary.wkb))


class FeatureLayer(models.Model):
    """The lines or the points of one file. They are only read together, so they are one value."""

    class Kind(models.TextChoices):
        STREETS = "streets"
        LINES = "lines"
        POINTS = "points"

    study = models.ForeignKey(Study, models.CASCADE, related_name="feature_layers")
    name = models.TextField(help_text="The file it came from.")
    kind = models.CharField(max_length=10, choices=Kind)
    feature_count = models.PositiveIntegerField()
    content = models.BinaryField(help_text="The features, as `places.storage` encodes them.")
    version = models.UUIDField(default=uuid4, help_text="Changes whenever `content` does.")
    credit = models.TextField(default="", help_text="The attribution that its license requires.")

    class Meta:
        ordering = ("pk",)
        constraints = (
            models.UniqueConstraint(
                fields=["study"], condition=models.Q(kind="streets"), name="one_street_network"
            ),
            models.UniqueConstraint(fields=["study", "name", "kind"], name="unique_feature_layer"),
        )
