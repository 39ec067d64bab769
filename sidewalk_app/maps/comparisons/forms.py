"""The forms of the Compare and Impact pages. Both are submitted with GET."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.http import QueryDict

from sidewalk_app.analytics.filters import ParameterError
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.maps.comparisons import places
from sidewalk_app.maps.comparisons.compare import (
    MODES,
    SIDE_PAIRS,
    ComparisonOptions,
    suggest_date_ranges,
)
from sidewalk_app.maps.comparisons.groups import MEASURES
from sidewalk_app.maps.forms import IsoDateField, QueryForm
from sidewalk_app.maps.legends import get_display_name
from sidewalk_app.maps.places.storage import AREAS
from sidewalk_app.maps.unit_types import CELLS, choose_unit_name, list_unit_choices

# The id of the page's form element, which the plan's fields belong to from further down the page.
FORM_ID = "question"


class PlaceField(forms.Field):
    """The id of a place or, if `multiple`, a list of ids. `find_labels` sets `chosen_places`.

    `placeholder` says what an empty field stands for.
    """

    widget = forms.MultipleHiddenInput

    def __init__(self, label: str, placeholder: str, *, multiple: bool = False) -> None:
        super().__init__(label=label, required=False)
        self.placeholder = placeholder
        self.multiple = multiple
        self.chosen_places: dict[str, str] = {}
        self._is_valid = True

    def find_labels(self, selection: Selection, place_ids: Iterable[str]) -> None:
        """Look up `place_ids`. One that the study lacks is dropped, and makes the field invalid."""
        self.chosen_places = {}
        for place_id in place_ids:
            if place_id in ("", places.REST):
                continue
            try:
                self.chosen_places[place_id] = places.find_place(selection, [place_id], "").label
            except ParameterError:
                self._is_valid = False

    def clean(self, value: Any) -> list[str] | str:
        if not self._is_valid:
            raise forms.ValidationError("That place no longer exists. Choose another.")
        if self.required and not self.chosen_places:
            raise forms.ValidationError("Choose at least one place.")
        place_ids = list(self.chosen_places)
        return place_ids if self.multiple else next(iter(place_ids), "")


class PlanForm(QueryForm):
    """The measure in focus, the change that further photos should detect, and a type of place."""

    measure = forms.ChoiceField(
        label="Measure",
        choices=[(measure, get_display_name(measure)) for measure in MEASURES],
        widget=forms.Select({"form": FORM_ID}),
    )
    change = forms.FloatField(
        label="Change to detect", required=False, widget=forms.NumberInput({"form": FORM_ID})
    )
    unit = forms.ChoiceField(label="Places", widget=forms.Select({"form": FORM_ID}))

    def get_query(self) -> QueryDict:
        """Return the valid fields as the parameters of an endpoint."""
        query = QueryDict(mutable=True)
        for name, value in self.cleaned_data.items():
            if value is not None:
                query.setlist(name, value if isinstance(value, list) else [str(value)])
        return query

    def set_choices(self, name: str, choices: list[Any]) -> None:
        """Set the choices of the field `name`."""
        field: Any = self.fields[name]
        field.choices = choices
        field.error_messages["invalid_choice"] = "The study has no “%(value)s”. Choose another."

    def set_places(self, name: str, selection: Selection, place_ids: Iterable[str]) -> None:
        """Set the places of the PlaceField `name`."""
        field: Any = self.fields[name]
        field.find_labels(selection, place_ids)


class ComparisonForm(PlanForm):
    """The fields of `ComparisonOptions` except the resolution."""

    by = forms.ChoiceField(label="What to compare", choices=MODES, widget=forms.RadioSelect)
    a_period = forms.ChoiceField(label="First")
    b_period = forms.ChoiceField(label="Second")
    a_from = IsoDateField("Before, from")
    a_to = IsoDateField("to")
    b_from = IsoDateField("After, from")
    b_to = IsoDateField("to")
    a_place = PlaceField("First place", places.REST_LABEL)
    b_place = PlaceField("Second place", "Type a street or an area")
    sides = forms.ChoiceField(label="Sides", choices=SIDE_PAIRS)
    within = PlaceField("Within", "The whole study")
    places = forms.ChoiceField(
        label="Match places", choices=[("shared", "Each with itself"), ("all", "No, pool them")]
    )

    def __init__(self, parameters: QueryDict, selection: Selection, resolution: int) -> None:
        names = ("by", "a_period", "b_period", "sides", "places")
        defaults = {name: getattr(ComparisonOptions, name) for name in names} | {"measure": "sdi"}
        defaults["unit"] = choose_unit_name(selection)
        if defaults["unit"] == CELLS and selection.study.areas.exists():
            defaults["unit"] = AREAS
        # Dates are only suggested while they are unused: in a comparison, an empty one means an
        # open-ended range.
        has_dates = any(parameters.get(name) for name in ("a_from", "a_to", "b_from", "b_to"))
        if not has_dates and parameters.get("by") != "dates":
            defaults |= suggest_date_ranges(selection.snapshot)
        super().__init__(parameters, defaults)

        periods = [(name, str(choice)) for name, choice in selection.filters.period_choices.items()]
        self.set_choices("a_period", periods)
        self.set_choices("b_period", periods)
        for name in ("a_place", "b_place", "within"):
            self.set_places(name, selection, [parameters.get(name, "")])
        self.set_choices("unit", list_unit_choices(selection.study, resolution))

    def clean_a_place(self) -> str:
        return self.cleaned_data["a_place"] or places.REST


class ImpactForm(PlanForm):
    """The places and the dates of an impact."""

    treated = PlaceField("Places that changed", "Type a street or an area", multiple=True)
    control = PlaceField("Control places", places.REST_LABEL, multiple=True)
    date = IsoDateField("Date of the change")
    finished = IsoDateField("Works ended (optional)")

    def __init__(self, parameters: QueryDict, selection: Selection, resolution: int) -> None:
        super().__init__(parameters, {"measure": "sdi", "unit": choose_unit_name(selection)})
        for name in ("treated", "control"):
            self.set_places(name, selection, ",".join(parameters.getlist(name)).split(","))
        self.fields["treated"].required = True
        self.fields["date"].required = True
        self.fields["date"].error_messages["required"] = "Enter the date of the change."
        self.set_choices("unit", list_unit_choices(selection.study, resolution))
