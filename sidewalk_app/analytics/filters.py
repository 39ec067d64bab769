"""The filters that pages, endpoints and exports share."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from datetime import date
from typing import Any, Self

import numpy as np

from pipeline.errors import SidewalkError
from pipeline.imagery import periods
from pipeline.imagery.clock import EPOCH
from pipeline.imagery.periods import MONTH_NAMES, WEEKDAY_NAMES, HourRange
from pipeline.taxonomy import PERIODS
from sidewalk_app.analytics.conditions import Condition, match_conditions
from sidewalk_app.analytics.kinds import (
    ALL_KINDS,
    KIND_TITLES,
    MAIN_KIND,
    SIDES_BY_KIND,
    find_main_kind,
)
from sidewalk_app.analytics.snapshot import StudySnapshot
from sidewalk_app.studies.models import Study
from sidewalk_app.studies.periods import PeriodChoice, get_period_choices

EXCLUDE = "exclude"
_NAMES_BY_FILTER = {"weekday": WEEKDAY_NAMES, "month": MONTH_NAMES}


class ParameterError(SidewalkError):
    """The value of `parameter` is invalid. `reason` says why, without naming the parameter."""

    def __init__(self, parameter: str, reason: str) -> None:
        super().__init__(f"{parameter}: {reason}")
        self.parameter = parameter
        self.reason = reason


@dataclass(frozen=True)
class Filters:
    """Conditions that a view must all meet. An empty field matches every view.

    Dates are local and inclusive. `weekday` and `month` hold indices from 0. `kind` is a key of
    SIDES_BY_KIND or, until `resolve` is called, MAIN_KIND or ALL_KINDS. If `cyclists` is EXCLUDE,
    they are removed from every view. `period_choices` is no filter: it describes the periods.
    """

    period: tuple[str, ...] = ()
    date_from: date | None = None
    date_to: date | None = None
    source: tuple[str, ...] = ()
    side: tuple[str, ...] = ()
    kind: str = ""
    hour: tuple[HourRange, ...] = ()
    weekday: tuple[int, ...] = ()
    month: tuple[int, ...] = ()
    where: tuple[Condition, ...] = ()
    cyclists: str = ""
    period_choices: Mapping[str, PeriodChoice] = field(default_factory=dict, compare=False)

    @classmethod
    def from_query(cls, query: Mapping[str, Any]) -> Self:
        """Build filters from validated parameters, ignoring those that are not filters."""
        return cls(**{name: query[name] for name in FILTER_NAMES if name in query})

    def resolve(self, study: Study, snapshot: StudySnapshot) -> Self:
        """Return a copy with the study's `period_choices`, and a concrete or empty `kind`."""
        kind = self.kind
        if kind == MAIN_KIND and not self.side:
            kind = find_main_kind(snapshot)
        if kind in (MAIN_KIND, ALL_KINDS):
            kind = ""
        return replace(self, kind=kind, period_choices=get_period_choices(study))

    def compute_mask(self, snapshot: StudySnapshot) -> np.ndarray:
        """Return a mask of the snapshot's views that match.

        Raises ParameterError for a period, a source or an extra column that the study lacks.
        """
        _check_values("period", self.period, [*PERIODS, *snapshot.own_periods])
        _check_values("source", self.source, list(snapshot.sources))
        mask = np.ones(len(snapshot), bool)
        for condition_mask in self._iter_masks(snapshot):
            mask &= condition_mask
        return mask

    def to_parameters(self) -> dict[str, str]:
        """Return the filters that are set, as query string parameters."""
        parameters = {}
        for name in FILTER_NAMES:
            value = getattr(self, name)
            if not value:
                continue
            if name in _NAMES_BY_FILTER:
                parameters[name] = periods.format_name_list(value, _NAMES_BY_FILTER[name])
            elif isinstance(value, tuple):
                parameters[name] = ",".join(map(str, value))
            else:
                parameters[name] = str(value)
        return parameters

    def __str__(self) -> str:
        period_labels = [str(self.period_choices.get(name, name)) for name in self.period]
        phrases = [
            " or ".join(period_labels),
            periods.format_hours(self.hour),
            periods.format_name_ranges(self.weekday, WEEKDAY_NAMES),
            periods.format_name_ranges(self.month, MONTH_NAMES),
            f"from {self.date_from}" if self.date_from else "",
            f"to {self.date_to}" if self.date_to else "",
            f"source {', '.join(self.source)}" if self.source else "",
            f"side {', '.join(self.side)}" if self.side else "",
            f"{KIND_TITLES[self.kind].lower()} only" if self.kind in KIND_TITLES else "",
            ", ".join(condition.describe() for condition in self.where),
            "without cyclists" if self.cyclists == EXCLUDE else "",
        ]
        return "; ".join(filter(None, phrases)) or "all views"

    def _iter_masks(self, snapshot: StudySnapshot) -> Iterator[np.ndarray]:
        if self.period:
            yield snapshot.match_periods(self.period)
        if self.source:
            yield snapshot.match_values("source", self.source)
        if self.side:
            yield snapshot.match_values("side", self.side)
        if self.kind in SIDES_BY_KIND:
            yield snapshot.match_values("side", SIDES_BY_KIND[self.kind])
        if self.date_from:
            yield snapshot["day"] >= (self.date_from - EPOCH).days
        if self.date_to:
            yield snapshot["day"] <= (self.date_to - EPOCH).days
        if self.hour:
            yield np.any(
                [hours.match_times(snapshot.trusted_second) for hours in self.hour], axis=0
            )
        if self.weekday:
            yield periods.match_indices(snapshot.weekday, self.weekday)
        if self.month:
            yield periods.match_indices(snapshot.month, self.month)
        if self.where:
            try:
                yield match_conditions(snapshot, self.where)
            except SidewalkError as error:
                raise ParameterError("where", str(error)) from error


FILTER_NAMES = tuple(field.name for field in fields(Filters) if field.compare)


def _check_values(parameter: str, values: tuple[str, ...], known_values: list[str]) -> None:
    if unknown_values := set(values) - set(known_values):
        reason = f"{min(unknown_values)!r} is not one of {', '.join(known_values)}."
        raise ParameterError(parameter, reason)
