"""Filters on the columns of the `persons` table. They select people, and change no measure."""

from collections.abc import Mapping
from typing import Any

from django.db.models import Exists, OuterRef, Q

from pipeline.models.escalation import CORE_DIMENSIONS
from pipeline.taxonomy import (
    ACTIVITIES,
    CODE_DIMENSIONS,
    DIMENSIONS,
    FLAGS,
    LIST_SEPARATOR,
    UNCLEAR,
)
from sidewalk_app.analytics.filters import ParameterError
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.studies.models import Flag

# The value of the filter `objects` that matches people who carry nothing.
NO_OBJECTS = "none"
_CODE_VALUES = {name: (*dimension.values, UNCLEAR) for name, dimension in DIMENSIONS.items()}
# The values that each filter accepts. A person must have one of the values of every filter.
PERSON_FILTER_VALUES: dict[str, tuple[str, ...]] = {
    **_CODE_VALUES,
    "objects": (*_CODE_VALUES["objects"], NO_OBJECTS),
    "coded_locomotion": _CODE_VALUES["locomotion"],
    "activity": ACTIVITIES,
    "grouping_weight": ("1", "2", "3"),
    "dwelling_weight": ("1", "2", "3"),
    "flag": FLAGS,
}
_LOOKUPS = {
    "locomotion": "behavior__group__locomotion",
    **{name: f"behavior__{name}" for name in ("activity", "grouping_weight", "dwelling_weight")},
}
type PersonFilters = Mapping[str, tuple[str, ...]]


def get_person_filters(query: Mapping[str, Any]) -> PersonFilters:
    """Return the person filters among validated parameters."""
    return {name: query[name] for name in PERSON_FILTER_VALUES if name in query}


def build_person_condition(selection: Selection, filters: PersonFilters) -> Q:
    """Return the condition on Person that all of `filters` hold.

    Raises ParameterError for a value that is not measured, since no match would then read as zero.
    """
    condition = Q()
    for name, values in filters.items():
        _check_measured(selection, name, values)
        if name == "flag":
            condition &= Q(Exists(Flag.objects.filter(person=OuterRef("pk"), name__in=values)))
        elif name == "objects":
            condition &= _match_objects(values)
        else:
            condition &= Q((f"{_LOOKUPS.get(name, name)}__in", values))
    return condition


def _match_objects(values: tuple[str, ...]) -> Q:
    condition = Q()
    for value in values:
        if value == NO_OBJECTS:
            condition |= Q(object_list="")
        else:
            condition |= (
                Q(object_list=value)
                | Q(object_list__startswith=value + LIST_SEPARATOR)
                | Q(object_list__endswith=LIST_SEPARATOR + value)
                | Q(object_list__contains=LIST_SEPARATOR + value + LIST_SEPARATOR)
            )
    return condition


def _check_measured(selection: Selection, name: str, values: tuple[str, ...]) -> None:
    if name == "perceived_sex" and not selection.study.codes_perceived_sex:
        raise ParameterError(name, "This study does not code it.")
    unmeasured = selection.describe_unmeasured()
    dimension = CODE_DIMENSIONS.get(name, name)
    if name in ("activity", "flag"):
        unmeasured_values = set(unmeasured["measures"]) & set(PERSON_FILTER_VALUES[name])
    else:
        unmeasured_values = set(unmeasured["codes"].get(dimension, ()))
    if unmeasured_values and dimension not in CORE_DIMENSIONS:
        # The table shows an unmeasured value as one of these, so they do not mean what they say.
        unmeasured_values |= {UNCLEAR, NO_OBJECTS, "other"}
    if rejected_values := unmeasured_values.intersection(values):
        reason = f"This study's coder does not measure {min(rejected_values)!r}."
        raise ParameterError(name, reason)
