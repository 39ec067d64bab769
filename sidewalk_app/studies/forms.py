"""Forms for a study's sampling settings, shared by the pages and the commands."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from django import forms

from pipeline.imagery.sampling import DAYLIGHT, FOUR_PERIODS, Sampling
from sidewalk_app.studies.models import Study
from sidewalk_app.studies.periods import get_period_choices

# The index of each name is its value in `Study.weekend`.
DAY_NAMES = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
COMMON_PERIODS = (*FOUR_PERIODS, DAYLIGHT)
ALL_PERIODS = (*COMMON_PERIODS, "other", "unknown")
MAX_SPACING_METERS = 10_000


def split_comma_lists(values: str | Iterable[str] | None) -> list[str]:
    """Return the items of one comma-separated string, or of several, in order."""
    if isinstance(values, str):
        values = [values]
    items = []
    for value in filter(None, values or ()):
        items += [item.strip() for item in str(value).split(",")]
    return items


class MultipleNameField(forms.MultipleChoiceField):
    """A list of `names`, given as ticked checkboxes or as one comma-separated string."""

    widget = forms.CheckboxSelectMultiple

    def __init__(self, names: Iterable[str], **options: Any) -> None:
        choices = [(name, name.capitalize()) for name in names]
        super().__init__(choices=choices, required=False, **options)
        allowed_names = ", ".join(name for name, _ in choices)
        self.error_messages["invalid_choice"] = f"'%(value)s' is not one of {allowed_names}."

    def to_python(self, value: Any) -> list[str]:
        return split_comma_lists(value)


class IsoDateField(forms.DateField):
    """An optional ISO 8601 date. Forms such as 01/02/2024 are ambiguous, and are rejected."""

    def __init__(self, **options: Any) -> None:
        super().__init__(
            required=False,
            input_formats=["%Y-%m-%d", "%Y%m%d"],
            widget=forms.DateInput({"type": "date"}),
            error_messages={"invalid": "Enter a date as YYYY-MM-DD."},
            **options,
        )


class PartialSamplingForm(forms.Form):
    """Changes to some of a study's sampling settings. An omitted setting keeps its value."""

    spacing = forms.IntegerField(
        label="Meters between photos", required=False, min_value=0, max_value=MAX_SPACING_METERS
    )
    periods = MultipleNameField(ALL_PERIODS)
    date_from = IsoDateField(label="From")
    date_to = IsoDateField(label="To")
    flat = forms.BooleanField(
        label="Flat photos too", required=False, widget=forms.CheckboxInput({"value": "true"})
    )
    weekend = MultipleNameField(DAY_NAMES)

    def __init__(self, study: Study, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.study = study

    def clean(self) -> dict[str, Any] | None:
        sampling = self._build_sampling()
        date_from = sampling.get("date_from")
        date_to = sampling.get("date_to")
        has_valid_dates = not (self.has_error("date_from") or self.has_error("date_to"))
        if has_valid_dates and date_from and date_to and date_from > date_to:
            message = f"The last date ({date_to}) is before the first date ({date_from})."
            self.add_error("date_to", message)
        return super().clean()

    def assign_settings(self) -> None:
        """Assign the validated settings to the study in memory. `save_settings` stores them."""
        self.study.sampling = self._build_sampling()
        if day_names := self.cleaned_data["weekend"]:
            self.study.weekend = sorted({DAY_NAMES.index(name) for name in day_names})

    def _get_retained_sampling(self) -> dict[str, Any]:
        """Return the values that apply to the settings that the form's data omits."""
        return self.study.sampling

    def _build_sampling(self) -> dict[str, Any]:
        """Return the new `Study.sampling`, as JSON values."""
        sampling = dict(self._get_retained_sampling())
        values = self.cleaned_data
        if values.get("spacing") is not None:
            sampling["spacing"] = values["spacing"]
        if values.get("periods"):
            sampling["periods"] = values["periods"]
        for name in ("date_from", "date_to"):
            if values.get(name):
                sampling[name] = values[name].isoformat()
        # A BooleanField is False also if it is omitted.
        if "flat" in self.data:
            sampling["flat"] = values["flat"]
        return sampling


class SamplingForm(PartialSamplingForm):
    """All of a study's sampling settings, on a page. An omitted setting returns to its default."""

    def __init__(self, study: Study, *args: Any, **kwargs: Any) -> None:
        super().__init__(study, *args, **kwargs)
        sampling = Sampling(**study.sampling)
        self.initial.update(asdict(sampling))
        self.initial["weekend"] = [DAY_NAMES[index] for index in study.weekend]
        self._require_field("periods", "Choose at least one period.")
        self._require_field("weekend", "Choose at least one day for the weekend.")
        self.fields["spacing"].widget.attrs["required"] = True
        # Any other period that a command has chosen gets a checkbox too, or saving would drop it.
        periods = dict.fromkeys([*COMMON_PERIODS, *sampling.periods])
        labels = {DAYLIGHT: "All daylight hours"} | get_period_choices(study)
        self.fields["periods"].widget.choices = [
            (period, str(labels[period])) for period in periods
        ]

    def _require_field(self, name: str, message: str) -> None:
        self.fields[name].required = True
        self.fields[name].error_messages["required"] = message

    def _get_retained_sampling(self) -> dict[str, Any]:
        return {}
