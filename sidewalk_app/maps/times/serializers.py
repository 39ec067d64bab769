"""The parameters of the tables by time, and the body that adds a period."""

from rest_framework import serializers

from pipeline.imagery.periods import parse_hours, parse_weekdays
from sidewalk_app.core.api import ChoiceField, ParsedField
from sidewalk_app.maps.serializers import ScopeSerializer
from sidewalk_app.maps.times.tables import TIME_MEASURES


class TimesPageSerializer(ScopeSerializer):
    """Filters, an optional place, and the measure to chart."""

    measure = ChoiceField(TIME_MEASURES, default=TIME_MEASURES[0])


class NewPeriodSerializer(serializers.Serializer):
    """The arguments of `add_period`."""

    title = serializers.CharField(help_text="Such as School run, whose name is then school_run.")
    weekday = ParsedField(parse_weekdays, help_text="Such as mon-fri.")
    hour = ParsedField(parse_hours, help_text="Such as 7:45-8:45,14:30-15:30.")
