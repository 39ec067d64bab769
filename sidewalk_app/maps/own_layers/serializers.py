"""The parameters and request bodies of the pages and endpoints about layers."""

from rest_framework import serializers

from sidewalk_app.core.api import ChoiceField, PaginationSerializer, QuerySerializer
from sidewalk_app.maps.own_layers.grouping import MEASURES, PHOTOS
from sidewalk_app.maps.own_layers.outside_counts import COUNT_MEASURES, RADII_METERS
from sidewalk_app.maps.places.services import LINE_KINDS
from sidewalk_app.maps.serializers import FilterSerializer

_KEY_HELP = "A layer's key, such as points:benches.csv."
_CSV_HELP = "Gives all the rows as a CSV file."


class NewLayerSerializer(serializers.Serializer):
    """A file of points, lines or polygons."""

    file = serializers.FileField(
        allow_empty_file=True,
        help_text="GeoJSON, KML, KMZ, a GeoPackage, a zipped shapefile, CSV or a workbook.",
    )
    id_column = serializers.CharField(default="", allow_blank=True)
    name_column = serializers.CharField(default="", allow_blank=True)
    lines_as = ChoiceField(
        LINE_KINDS,
        default="",
        allow_blank=True,
        help_text="Default: streets, unless the study has streets from another file.",
    )


class LayerKeySerializer(QuerySerializer):
    """One layer."""

    layer = serializers.CharField(help_text=_KEY_HELP)


class FeatureListSerializer(LayerKeySerializer, FilterSerializer, PaginationSerializer):
    """The parameters of a page of one layer's features."""

    sort = serializers.CharField(default="-views", help_text="A column; after a minus, descending.")
    limit = serializers.IntegerField(min_value=1, max_value=20_000, default=50)
    csv = serializers.BooleanField(default=False, help_text=_CSV_HELP)


class GroupingSerializer(FilterSerializer):
    """Filters, a measure, and the column to group it by."""

    by = serializers.CharField(
        default="",
        help_text=f"A layer's key or {PHOTOS}, a slash and a column: areas:lots.gpkg/land_use. "
        "Without the column, the views that the layer has are set against the others.",
    )
    measure = ChoiceField(MEASURES, default="sdi")
    each_value = serializers.BooleanField(default=False, help_text="Never divides at quartiles.")
    csv = serializers.BooleanField(default=False, help_text=_CSV_HELP)


class CountCheckSerializer(LayerKeySerializer, FilterSerializer):
    """Filters, a layer's column of counts, and what to set against it."""

    column = serializers.CharField(default="", help_text="The layer's column of counts.")
    measure = ChoiceField(COUNT_MEASURES, default="count")
    radius = ChoiceField(RADII_METERS, default=RADII_METERS[0], help_text="Meters around a site.")
    zeros = serializers.BooleanField(default=False, help_text="Takes 0 as a count, not as none.")
    csv = serializers.BooleanField(default=False, help_text=_CSV_HELP)
