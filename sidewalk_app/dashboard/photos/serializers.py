"""The parameters, bodies and responses of the photo list's API."""

from datetime import datetime
from typing import Any

import pandas as pd
from rest_framework import serializers

from pipeline.errors import SidewalkError
from pipeline.imagery.clock import FIRST_YEAR, is_in_future
from sidewalk_app.core.api import ChoiceField, ParsedField, QuerySerializer
from sidewalk_app.dashboard.forms import MAX_PHOTO_ID
from sidewalk_app.dashboard.photos.selectors import STATUS_FILTERS
from sidewalk_app.studies.clocks import MAX_SHIFT_HOURS

PHOTOS_PER_PAGE = 50
MAX_ID_COUNT = 10_000
# The fields that each action needs.
ACTION_FIELDS = {
    "exclude": (),
    "restore": (),
    "delete": (),
    "move": ("lat", "lon"),
    "set_time": ("captured_at",),
    "shift": ("hours",),
}


def _parse_capture_time(text: str) -> datetime:
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        time = None
    if time is None or ":" not in text:
        raise SidewalkError(f"{text!r} is not a date and time, as in 2024-07-09T12:30.")
    if time.year < FIRST_YEAR or is_in_future(time):
        raise SidewalkError(f"{text} is before {FIRST_YEAR} or in the future.")
    return time


class PhotoFilterSerializer(QuerySerializer):
    """Which photos to list or change."""

    search = serializers.CharField(
        default="", allow_blank=True, max_length=200, help_text="Words of the name, time or camera."
    )
    status = ChoiceField(list(STATUS_FILTERS), default="", allow_blank=True)


class PhotoPageQuerySerializer(PhotoFilterSerializer):
    """One page of the matching photos."""

    limit = serializers.IntegerField(min_value=1, max_value=1000, default=PHOTOS_PER_PAGE)
    offset = serializers.IntegerField(min_value=0, max_value=10**9, default=0)


class PhotoActionSerializer(PhotoFilterSerializer):
    """An action on the photos `ids`, or with `all` on every one that matches the filters."""

    action = ChoiceField(list(ACTION_FIELDS))
    ids = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=MAX_PHOTO_ID),
        max_length=MAX_ID_COUNT,
        default=list,
    )
    all = serializers.BooleanField(default=False)
    lat = serializers.FloatField(required=False, min_value=-90, max_value=90)
    lon = serializers.FloatField(required=False, min_value=-180, max_value=180)
    captured_at = ParsedField(
        _parse_capture_time, required=False, help_text="ISO 8601. Without an offset, it is local."
    )
    hours = serializers.FloatField(
        required=False,
        min_value=-MAX_SHIFT_HOURS,
        max_value=MAX_SHIFT_HOURS,
        help_text="To add to the current times.",
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        # A misspelled filter would otherwise select every photo.
        unknown_names = self.initial_data.keys() - self.fields.keys()
        errors = {name: ["There is no such field."] for name in unknown_names}
        if bool(attrs["ids"]) == attrs["all"]:
            errors["ids"] = ["Give either ids, or all as true."]
        for name in ACTION_FIELDS[attrs["action"]]:
            if name not in attrs or pd.isna(attrs[name]):
                errors[name] = [f"The action {attrs['action']} needs it."]
        if errors:
            raise serializers.ValidationError(errors)
        return attrs


class PhotoSerializer(serializers.Serializer):
    """One photo or video frame."""

    id = serializers.IntegerField()
    file = serializers.CharField()
    status = serializers.CharField(help_text="pending, done, failed or excluded.")
    problem = serializers.CharField()
    captured_at = serializers.CharField(allow_null=True)
    time_doubt = serializers.CharField(help_text="Why its time may be wrong, if it may.")
    shifted_hours = serializers.FloatField()
    lat = serializers.FloatField(allow_null=True)
    lon = serializers.FloatField(allow_null=True)
    count = serializers.IntegerField(allow_null=True, help_text="People in all of its views.")
    thumbnail = serializers.CharField(allow_null=True)


class PhotoPageSerializer(serializers.Serializer):
    """One page of photos."""

    count = serializers.IntegerField()
    next = serializers.URLField(allow_null=True)
    previous = serializers.URLField(allow_null=True)
    results = PhotoSerializer(many=True)


class PhotoActionResultSerializer(serializers.Serializer):
    """The outcome of an action."""

    changed = serializers.IntegerField(help_text="The number of photos that it changed.")
    message = serializers.CharField()
