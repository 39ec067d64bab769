"""The bodies of the corrections API's requests."""

from typing import Any

from rest_framework import serializers

from pipeline.evaluation.whole_views import POSES
from pipeline.taxonomy import DIMENSIONS
from sidewalk_app.annotation.answers import MAX_PEOPLE, normalize_code
from sidewalk_app.annotation.corrections.services import Review
from sidewalk_app.annotation.serializers import BoxField, CodesField, DrawnPersonSerializer
from sidewalk_app.core.api import ChoiceField, CommaListField, QuerySerializer

MAX_REVIEWS = 200


def _build_view_field(**options: Any) -> serializers.IntegerField:
    return serializers.IntegerField(
        min_value=1, max_value=2**62, help_text="As in evidence.", **options
    )


class CorrectionSerializer(serializers.Serializer):
    """New codes for one person, and optionally the `person_id` of each companion."""

    view = _build_view_field()
    person_id = serializers.CharField()
    codes = CodesField(default=dict)
    companions = serializers.ListField(
        child=serializers.CharField(), required=False, max_length=MAX_PEOPLE
    )


class ScenePersonSerializer(DrawnPersonSerializer):
    """One counted person of a view."""

    id = serializers.CharField(required=False, help_text="The person_id. Omit it to add a person.")
    pose = ChoiceField(list(POSES))


class SceneSerializer(serializers.Serializer):
    """All the counted people of a view. Whoever is left out is struck."""

    revision = serializers.IntegerField(help_text="As the scene was read with.")
    people = serializers.ListField(child=ScenePersonSerializer(), max_length=MAX_PEOPLE)


class ReviewedPersonSerializer(serializers.Serializer):
    """One person as the list gave them, with their true `code`."""

    view = _build_view_field()
    person_id = serializers.CharField()
    box = BoxField()
    code = serializers.CharField(allow_blank=True)
    previous_code = serializers.CharField(
        allow_blank=True,
        required=False,
        help_text="As listed. A change gives status 409.",
    )


class ReviewsSerializer(serializers.Serializer):
    """The true code of several people in one dimension."""

    dimension = ChoiceField(list(DIMENSIONS))
    people = serializers.ListField(
        child=ReviewedPersonSerializer(), min_length=1, max_length=MAX_REVIEWS
    )

    def validate(self, data: dict[str, Any]) -> dict[str, Any]:
        dimension = data["dimension"]
        reviews = [
            Review(**person | {"code": normalize_code(dimension, person["code"])})
            for person in data["people"]
        ]
        return {"dimension": dimension, "reviews": reviews}


class UndoSerializer(QuerySerializer):
    """Restricts an undo to one view."""

    view = _build_view_field(required=False)


class CropSerializer(QuerySerializer):
    """The box of a crop's person, and whether to cut it from the original photo (slower)."""

    box = CommaListField(serializers.FloatField(), 4)
    original = serializers.BooleanField(default=False)
