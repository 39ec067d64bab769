"""The JSON form of a study and its progress."""

from dataclasses import asdict
from typing import Any

from drf_spectacular.utils import inline_serializer
from rest_framework import serializers

from sidewalk_app.studies.models import Study
from sidewalk_app.studies.progress import Progress


class StudySummarySerializer(serializers.Serializer):
    """A study and the progress of its analysis."""

    name = serializers.CharField()
    simulated = serializers.BooleanField()
    problem = serializers.CharField(help_text="What stops the analysis, if anything.")
    revision = serializers.IntegerField(help_text="Rises whenever a view changes.")
    done = serializers.IntegerField(help_text="Photos analyzed.")
    skipped = serializers.IntegerField(
        help_text="Of those done, photos that could not be analyzed again and keep earlier results."
    )
    failed = serializers.IntegerField(help_text="Photos set aside.")
    pending = serializers.IntegerField()
    fetching = serializers.BooleanField(help_text="Whether photos are being downloaded.")
    seconds_left = serializers.FloatField(allow_null=True)
    progress = serializers.CharField(help_text="The same in words.")


class NewStudySerializer(serializers.Serializer):
    """The body that creates an empty study."""

    name = serializers.CharField(help_text="It must be unused, and cannot contain a slash.")


STUDY_PAGE_SCHEMA = inline_serializer(
    "StudyPage",
    {
        "count": serializers.IntegerField(),
        "next": serializers.URLField(allow_null=True),
        "previous": serializers.URLField(allow_null=True),
        "results": StudySummarySerializer(many=True),
    },
)


def serialize_study(study: Study, progress: Progress, *, is_fetching: bool) -> dict[str, Any]:
    """Return the fields of StudySummarySerializer."""
    values = vars(study) | asdict(progress) | {"progress": str(progress), "fetching": is_fetching}
    return dict(StudySummarySerializer(values).data)
