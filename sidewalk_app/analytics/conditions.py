"""Conditions on the extra columns of metadata tables, such as "weather=rain"."""

import csv
import operator
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pipeline.errors import SidewalkError
from pipeline.tables.feature_columns import parse_grouped_numbers
from pipeline.tables.table import parse_numbers
from sidewalk_app.analytics.snapshot import StudySnapshot

MAX_CONDITIONS = 100
EQUALS = "="
_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_CONDITION = re.compile(r"([^<>=]+)(<=|>=|<|>|=)(.*)", re.DOTALL)
_LISTED_VALUE_COUNT = 12


@dataclass(frozen=True)
class Condition:
    """A test of one column. EQUALS compares text in any case, and the others compare numbers.

    An empty `value` equals the cells that are unknown.
    """

    column: str
    operator: str
    value: str

    def __str__(self) -> str:
        """Return the condition as `parse_conditions` reads it: as one field of a CSV row."""
        text = self.column + self.operator + self.value
        if re.search(r'[,"\r\n]', text):
            return '"' + text.replace('"', '""') + '"'
        return text

    def describe(self) -> str:
        """Return the condition for a reader."""
        verb = "is" if self.operator == EQUALS else self.operator
        return f"{self.column} {verb} {self.value or 'unknown'}"


def parse_conditions(text: str) -> tuple[Condition, ...]:
    """Parse a CSV row such as `weather=rain,temperature>=20`. Raises SidewalkError."""
    try:
        items = next(csv.reader([text], skipinitialspace=True))
    except csv.Error as error:
        raise SidewalkError(f"The conditions cannot be read: {error}.") from error
    if len(items) > MAX_CONDITIONS:
        raise SidewalkError(f"There are {len(items):,} conditions. The limit is {MAX_CONDITIONS}.")
    return tuple(dict.fromkeys(_parse_condition(item) for item in items))


def match_conditions(snapshot: StudySnapshot, conditions: Iterable[Condition]) -> np.ndarray:
    """Return a mask of the views that meet every comparison, and one equality for each column.

    Raises SidewalkError for a column, or a value of an equality, that the study does not have.
    """
    table = snapshot.attribute_table
    mask = np.ones(len(table), bool)
    equality_masks: dict[str, list[np.ndarray]] = defaultdict(list)
    for condition in conditions:
        column = _find_column(table, condition.column)
        is_match = _match_values(table[column].cat.categories, condition)
        row_mask = is_match.take(table[column].cat.codes.to_numpy())
        if condition.operator == EQUALS:
            equality_masks[column].append(row_mask)
        else:
            mask &= row_mask
    for alternatives in equality_masks.values():
        mask &= np.any(alternatives, axis=0)
    return mask.take(snapshot.attribute_rows)


def _parse_condition(text: str) -> Condition:
    match = _CONDITION.fullmatch(text)
    if match is None:
        raise SidewalkError(
            f"{text[:40]!r} is not a condition, such as weather=rain or temperature>=20. "
            "Put double quotes around a condition that holds a comma."
        )
    condition = Condition(match[1].strip(), match[2], match[3].strip())
    if condition.operator != EQUALS and np.isnan(_parse_number(condition.value)):
        raise SidewalkError(f"{text[:40]!r} needs a number after {condition.operator}.")
    return condition


def _parse_number(text: str) -> float:
    return parse_numbers(pd.Series([text], dtype="str")).item()


def _find_column(table: pd.DataFrame, name: str) -> str:
    for column in table.columns:
        if column.casefold() == name.casefold():
            return column
    columns = ", ".join(table.columns) or "none"
    raise SidewalkError(f"{name[:40]!r} is no extra column of this study. Its columns: {columns}.")


def _match_values(values: pd.Index, condition: Condition) -> np.ndarray:
    """Return which of a column's distinct `values` meet `condition`."""
    if condition.operator == EQUALS:
        is_match = np.asarray(values.str.casefold() == condition.value.casefold())
        if condition.value and not is_match.any():
            examples = ", ".join(values[values != ""][:_LISTED_VALUE_COUNT])
            raise SidewalkError(
                f"No photo has {condition.value[:40]!r} as its {condition.column}. "
                f"Its values include: {examples}."
            )
        return is_match
    numbers = parse_grouped_numbers(pd.Series(values, dtype="str")).to_numpy()
    if np.isnan(numbers).all():
        raise SidewalkError(f"The column {condition.column} holds no numbers.")
    return _COMPARISONS[condition.operator](numbers, _parse_number(condition.value))
