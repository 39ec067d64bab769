"""The form of the Brief page."""

from typing import Any

from django import forms
from django.http import QueryDict

from sidewalk_app.analytics.filters import ParameterError
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.exports.brief.options import (
    MAX_NOTES_LENGTH,
    MAX_TITLE_LENGTH,
    PAPER_SIZES,
    BriefOptions,
    build_default_title,
    parse_comparison,
    parse_shortlist,
)
from sidewalk_app.maps.comparisons.compare import Comparison
from sidewalk_app.maps.comparisons.impact import Impact
from sidewalk_app.maps.forms import QueryForm
from sidewalk_app.maps.seats.shortlist import ShortlistOptions
from sidewalk_app.maps.unit_types import choose_unit_name, list_unit_choices

_COMPARISON_PRESETS = {
    "": "None",
    "a_period=weekday_midday&b_period=weekend_midday": "Weekday against weekend, at midday",
    "a_period=weekday_midday&b_period=weekday_evening": "Midday against evening, on weekdays",
}


class NotesField(forms.CharField):
    """Text in which a line break counts as one character, as it does in the browser."""

    def to_python(self, value: Any) -> str:
        return str(super().to_python(value)).replace("\r\n", "\n")


class BriefForm(QueryForm):
    """The fields of BriefOptions, and the type of place that the brief names."""

    title = forms.CharField(required=False, max_length=MAX_TITLE_LENGTH)
    notes = NotesField(
        label="Your notes, for the second page",
        required=False,
        max_length=MAX_NOTES_LENGTH,
        widget=forms.Textarea({"rows": 4}),
    )
    unit = forms.ChoiceField(label="Places")
    comparison = forms.CharField(required=False, widget=forms.Select)
    shortlist = forms.CharField(required=False, widget=forms.HiddenInput)
    paper = forms.ChoiceField(choices=list(PAPER_SIZES.items()))

    def __init__(self, parameters: QueryDict, selection: Selection, resolution: int) -> None:
        self._study = selection.study
        defaults = {"unit": choose_unit_name(selection), "paper": BriefOptions.paper}
        super().__init__(parameters, defaults)
        unit_field: Any = self.fields["unit"]
        unit_field.choices = list_unit_choices(self._study, resolution)
        self.fields["title"].widget.attrs["placeholder"] = build_default_title(self._study)
        choices = dict(_COMPARISON_PRESETS)
        choices.setdefault(parameters.get("comparison", ""), "The one that you chose")
        self.fields["comparison"].widget.choices = list(choices.items())

    def clean_comparison(self) -> Comparison | Impact | None:
        address = self.cleaned_data["comparison"]
        try:
            return parse_comparison(self._study, address) if address else None
        except ParameterError as error:
            raise forms.ValidationError(error.reason) from error

    def clean_shortlist(self) -> ShortlistOptions:
        return parse_shortlist(self.cleaned_data["shortlist"])

    def build_options(self) -> BriefOptions:
        """Return the options of a valid form."""
        names = ("title", "notes", "paper", "comparison", "shortlist")
        return BriefOptions(**{name: self.cleaned_data[name] for name in names})
