"""The form that adds a period."""

from typing import Any

from django import forms

from pipeline.errors import SidewalkError
from pipeline.imagery.periods import WEEKDAY_NAMES, HourRange, parse_hours
from sidewalk_app.studies.models import Study
from sidewalk_app.studies.periods import MAX_TITLE_LENGTH


class PeriodForm(forms.Form):
    """The arguments of `add_period`. The study's weekdays are ticked at first."""

    title = forms.CharField(
        label="Name",
        max_length=MAX_TITLE_LENGTH,
        widget=forms.TextInput({"placeholder": "School run"}),
        error_messages={"required": "Give the period a name."},
    )
    hours = forms.CharField(
        label="Hours, on the 24-hour clock",
        widget=forms.TextInput({"placeholder": "7:45-8:45, 14:30-15:30"}),
        error_messages={"required": "Give its hours, such as 7-9."},
    )
    weekdays = forms.TypedMultipleChoiceField(
        label="Days",
        choices=[(index, name[:3]) for index, name in enumerate(WEEKDAY_NAMES)],
        coerce=int,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one day."},
    )

    def __init__(self, study: Study, data: Any = None) -> None:
        weekdays = [day for day in range(len(WEEKDAY_NAMES)) if day not in study.weekend]
        super().__init__(data, initial={"weekdays": weekdays})

    def clean_hours(self) -> tuple[HourRange, ...]:
        try:
            return parse_hours(self.cleaned_data["hours"])
        except SidewalkError as error:
            raise forms.ValidationError(str(error)) from error

    def clean_weekdays(self) -> tuple[int, ...]:
        return tuple(sorted(set(self.cleaned_data["weekdays"])))
