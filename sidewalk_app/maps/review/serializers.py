"""The parameters of the review grid."""

from typing import Any

from rest_framework import serializers

from pipeline.taxonomy import DIMENSIONS, UNCLEAR
from sidewalk_app.annotation.corrections.serializers import MAX_REVIEWS
from sidewalk_app.core.api import ChoiceField
from sidewalk_app.maps.serializers import RowListSerializer

GRID_SIZE = 40


class ReviewQuerySerializer(RowListSerializer):
    """Filters, a place, and the code to review: by default, the posture sitting."""

    dimension = ChoiceField(list(DIMENSIONS), default="posture")
    value = serializers.CharField(default="sitting")
    limit = serializers.IntegerField(min_value=1, max_value=MAX_REVIEWS, default=GRID_SIZE)

    def validate(self, data: dict[str, Any]) -> dict[str, Any]:
        dimension = DIMENSIONS[data["dimension"]]
        if data["value"] not in (*dimension.values, UNCLEAR):
            message = f"{data['value']!r} is not a value of {dimension.name}."
            raise serializers.ValidationError({"value": [message]})
        return super().validate(data)
