"""The request bodies of the upload API."""

from typing import Any

from rest_framework import serializers

from sidewalk_app.core.api import QuerySerializer


class UploadFilesSerializer(serializers.Serializer):
    """One batch of an upload's files, or one part of a large file."""

    file = serializers.ListField(child=serializers.FileField(allow_empty_file=True), max_length=100)
    path = serializers.ListField(
        child=serializers.CharField(), default=list, help_text="Each file's name within its folder."
    )
    key = serializers.ListField(
        child=serializers.CharField(max_length=1100),
        default=list,
        max_length=100,
        help_text="A name for each file's version. GET lists the bytes `received` by key.",
    )
    size = serializers.IntegerField(
        required=False, min_value=1, help_text="For one part of a file: the whole file's bytes."
    )
    offset = serializers.IntegerField(
        default=0, min_value=0, help_text="For one part of a file: the index of its first byte."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "size" in attrs and len(attrs["file"]) != 1:
            raise serializers.ValidationError({"file": ["Send one part in each request."]})
        return attrs


class SurveySerializer(QuerySerializer):
    """How to place an upload's videos and photos. Its track files are used without a position."""

    table = serializers.CharField(default="", allow_blank=True, help_text="The metadata table.")
    position = serializers.CharField(required=False, help_text="A fixed camera's LAT,LON.")
    time_step = serializers.FloatField(
        required=False, help_text="Seconds between a fixed camera's frames."
    )
    spacing = serializers.FloatField(
        required=False, help_text="Meters between a moving camera's frames. The default is 20."
    )
    clock_shift = serializers.FloatField(
        required=False, help_text="Seconds to add to the camera's clock."
    )


class UploadConfirmationSerializer(SurveySerializer):
    """How to add an upload's photos to the study."""

    thin = serializers.BooleanField(default=False, help_text="Apply the study's spacing.")
