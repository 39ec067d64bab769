"""The forms of the Compare and Findings pages. Both are submitted with GET."""

from collections.abc import Iterable, Mapping
from typing import Any

from django import forms
from django.http import QueryDict

from pipeline.measures.views import PAPER_WEIGHTS
from sidewalk_app.maps.findings import MAX_WEIGHT, WEIGHT_COUNT, WEIGHT_RANGE_MESSAGE


class QueryForm(forms.Form):
    """A form that is always bound to a query string, with defaults for absent or empty fields."""

    use_required_attribute = False

    def __init__(self, parameters: QueryDict, defaults: Mapping[str, Any]) -> None:
        submitted = {name: parameters[name] for name in self.base_fields if parameters.get(name)}
        super().__init__({**defaults, **submitted})

    @classmethod
    def remove_fields(cls, parameters: QueryDict) -> QueryDict:
        """Return a copy of `parameters` without this form's fields, which leaves the filters."""
        remaining = parameters.copy()
        for name in cls.base_fields:
            remaining.pop(name, None)
        return remaining


class IsoDateField(forms.DateField):
    """An optional date as YYYY-MM-DD. Other formats are rejected as ambiguous."""

    def __init__(self, label: str) -> None:
        super().__init__(
            label=label,
            required=False,
            input_formats=["%Y-%m-%d"],
            widget=forms.DateInput({"type": "date"}, format="%Y-%m-%d"),
            error_messages={"invalid": "Enter a date as YYYY-MM-DD."},
        )


class WeightListField(forms.CharField):
    """Comma-separated index weights, cleaned to a tuple of WEIGHT_COUNT floats."""

    def clean(self, value: Any) -> tuple[float, ...]:
        texts = super().clean(value).split(",")
        if len(texts) != WEIGHT_COUNT:
            raise forms.ValidationError(f"Enter {WEIGHT_COUNT} numbers, separated by commas.")
        try:
            weights = tuple(float(text) for text in texts)
        except ValueError as error:
            raise forms.ValidationError(WEIGHT_RANGE_MESSAGE) from error
        if not all(0 <= weight <= MAX_WEIGHT for weight in weights):
            raise forms.ValidationError(WEIGHT_RANGE_MESSAGE)
        return weights


class WeightsForm(QueryForm):
    """The index weights to try in the sensitivity table."""

    grouping = WeightListField(label="Grouping weights")
    dwelling = WeightListField(label="Dwelling weights")

    def __init__(self, parameters: QueryDict) -> None:
        defaults = {
            "grouping": format_weights(PAPER_WEIGHTS.grouping),
            "dwelling": format_weights(PAPER_WEIGHTS.dwelling),
        }
        super().__init__(parameters, defaults)


def format_weights(weights: Iterable[float]) -> str:
    """Format index weights as WeightListField parses them, such as "1, 2, 3"."""
    return ", ".join(f"{weight:g}" for weight in weights)
