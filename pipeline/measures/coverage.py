"""Which measures a coder's codes support. One that it cannot see is unknown, never zero."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipeline.measures.basic_counts import BASIC_MEASURES
from pipeline.measures.stances import CYCLIST_CONVEYANCE, SEAT_COLUMNS, SEATS
from pipeline.measures.views import TALLY_COLUMNS
from pipeline.taxonomy import ACTIVITIES, CONTEXT_FLAGS, DIMENSIONS, FLAGS

# A dimension's name and one of its values.
Code = tuple[str, str]

ENTROPY_MEASURES = ("entropy", "entropy_corrected")
# Entropy needs half of the twelve named activities. With fewer it only restates dwelling.
MIN_ENTROPY_ACTIVITIES = 6
# By tally column, the codes through which the rules mostly reach it. One of them must be measured.
# A rare alternative, such as a pushed wheelchair for `caregiving`, is not sufficient by itself.
_REQUIRED_CODES: dict[str, tuple[Code, ...]] = {
    "vending": (("objects", "goods_for_sale"),),
    "performing": (("objects", "instrument"),),
    "working": (("objects", "tools"),),
    "eating_drinking": (("objects", "food_or_drink"),),
    "dog_walking": (("objects", "dog"),),
    "caregiving": (("objects", "pushed_stroller"),),
    "using_phone": (("objects", "phone"),),
    "exercising": (("objects", "sports_gear"), ("posture", "running")),
    "shopping": (("objects", "shopping_bag"),),
    "chatting": (("posture", "sitting"),),
    "resting": (("posture", "sitting"),),
    **{flag: (("zone", flag),) for flag in CONTEXT_FLAGS},
    "infant": (("age_group", "infant"),),
    "child": (("age_group", "child"),),
    "wheelchair_user": (("conveyance", "wheelchair"),),
    "walker_user": (("objects", "walker"),),
    "older_adult": (("age_group", "older_adult"),),
    "cycling": (("conveyance", CYCLIST_CONVEYANCE),),
    **{
        column: (("support_surface", seat),)
        for column, seat in zip(SEAT_COLUMNS, SEATS, strict=True)
    },
}
# What an imported table can lack besides a dimension.
BOX_INPUT = "box"
GROUP_INPUT = "group_id"
# By tally column, the alternative sets of inputs through which the rules reach it.
_REQUIRED_INPUTS: dict[str, tuple[set[str], ...]] = {
    **{column: tuple({name} for name, _ in codes) for column, codes in _REQUIRED_CODES.items()},
    "shopping": ({"objects"}, {"attention"}),
    "passing": ({"locomotion"},),
    "infant": ({"age_group", "conveyance", BOX_INPUT}, {"age_group", "posture", BOX_INPUT}),
    "child": ({"age_group", BOX_INPUT},),
    "wheelchair_user": ({"conveyance", "posture", BOX_INPUT},),
    "walker_user": ({"objects", "posture", BOX_INPUT},),
    "older_adult": ({"age_group", BOX_INPUT},),
    "walking": ({"locomotion"}, {"posture"}),
    # Without a posture, someone who is stationary may as well be sitting.
    **dict.fromkeys(("standing", "only_standing", "sitting"), ({"posture"},)),
    **dict.fromkeys(SEAT_COLUMNS, ({"posture", "support_surface"},)),
    "in_group": ({GROUP_INPUT},),
}
_OTHER_ROW = TALLY_COLUMNS.index("other")


@dataclass(frozen=True)
class Coverage:
    """The codes that a coder does not measure, and the measures that are unknown as a result.

    `missing_inputs` holds the dimensions, BOX_INPUT and GROUP_INPUT that an imported table lacks,
    and the TALLY_COLUMNS that the coder of an exported table did not measure.
    """

    unmeasured_codes: frozenset[Code] = frozenset()
    missing_inputs: frozenset[str] = frozenset()

    @classmethod
    def from_values(cls, values_by_dimension: Mapping[str, Collection[str]]) -> "Coverage":
        """Build a coverage from the unmeasured values. Raises ValueError for an unknown one."""
        codes = {(name, value) for name, values in values_by_dimension.items() for value in values}
        for name, value in codes:
            if value not in DIMENSIONS[name].values:
                raise ValueError(f"The dimension {name} has no value {value!r}.")
        return cls(frozenset(codes))

    @classmethod
    def intersect(cls, coverages: Iterable["Coverage"]) -> "Coverage":
        """Return the coverage of the codes that all of `coverages` measure."""
        unmeasured_codes: frozenset[Code] = frozenset()
        missing_inputs: frozenset[str] = frozenset()
        for coverage in coverages:
            unmeasured_codes |= coverage.unmeasured_codes
            missing_inputs |= coverage.missing_inputs
        return cls(unmeasured_codes, missing_inputs)

    def get_unmeasured_values(self, dimension: str) -> list[str]:
        """Return the unmeasured values of `dimension`, in the codebook's order."""
        values = DIMENSIONS[dimension].values
        if dimension in self.missing_inputs:
            return list(values)
        return [value for value in values if (dimension, value) in self.unmeasured_codes]

    def measures_dimension(self, dimension: str) -> bool:
        """Return whether the coder tells any value of `dimension` from the others."""
        definition = DIMENSIONS[dimension]
        measured_count = len(definition.values) - len(self.get_unmeasured_values(dimension))
        return measured_count >= (1 if definition.multiple else 2)

    @cached_property
    def unmeasured_columns(self) -> tuple[str, ...]:
        """The TALLY_COLUMNS that are not measured: activities, flags and basic counts."""
        return tuple(
            column
            for column, input_sets in _REQUIRED_INPUTS.items()
            if self._lacks_codes(column)
            or column in self.missing_inputs
            or all(inputs & self.missing_inputs for inputs in input_sets)
        )

    @cached_property
    def unmeasured_activities(self) -> tuple[str, ...]:
        """The ACTIVITIES that are not measured."""
        return tuple(name for name in self.unmeasured_columns if name in ACTIVITIES)

    @cached_property
    def unmeasured_measures(self) -> tuple[str, ...]:
        """The names of the unknown measures, as tables and layers have them."""
        columns = self.unmeasured_columns
        names = [name for name in columns if name in (*ACTIVITIES, *FLAGS)]
        names += [name for name, measure in BASIC_MEASURES.items() if measure.numerator in columns]
        named_activities = set(ACTIVITIES) - {"other"}
        coded_count = sum(not self._lacks_codes(name) for name in named_activities)
        # An import has the entropy of the activities that its table can give, if there are any.
        if coded_count < MIN_ENTROPY_ACTIVITIES or named_activities.issubset(columns):
            names += ENTROPY_MEASURES
        return tuple(names)

    def measures(self, name: str) -> bool:
        """Return whether a measure, or one of TALLY_COLUMNS, is measured."""
        return name not in self.unmeasured_measures and name not in self.unmeasured_columns

    def restrict_tallies(self, tallies: np.ndarray) -> np.ndarray:
        """Return a copy of `tallies`, a row for each of TALLY_COLUMNS, with no unmeasured counts.

        People with an unmeasured activity move to `other`, so the activities still sum to `count`.
        """
        restricted = tallies.copy()
        for column in self.unmeasured_columns:
            row = TALLY_COLUMNS.index(column)
            if column in ACTIVITIES:
                restricted[_OTHER_ROW] += restricted[row]
            restricted[row] = 0
        return restricted

    def _lacks_codes(self, column: str) -> bool:
        codes = _REQUIRED_CODES.get(column)
        return codes is not None and self.unmeasured_codes.issuperset(codes)


FULL_COVERAGE = Coverage()
