"""The choices that the map's filter controls offer."""

from typing import Any

import numpy as np
import pandas as pd

from pipeline.imagery.periods import MONTH_NAMES, WEEKDAY_NAMES
from pipeline.tables.table import parse_numbers
from sidewalk_app.analytics.conditions import EQUALS, Condition
from sidewalk_app.analytics.snapshot import StudySnapshot
from sidewalk_app.studies.models import Study
from sidewalk_app.studies.periods import get_period_choices

# A column with more distinct values is not listed value by value.
MAX_LISTED_VALUES = 30


def build_filter_options(study: Study, snapshot: StudySnapshot) -> dict[str, Any]:
    """Return the context of maps/parts/filters.html."""
    table = snapshot.attribute_table
    return {
        "period_choices": get_period_choices(study).values(),
        "weekday_names": WEEKDAY_NAMES,
        "month_names": MONTH_NAMES,
        "sources": sorted(snapshot.sources),
        "column_conditions": [(name, _suggest_conditions(name, table[name])) for name in table],
    }


def _suggest_conditions(column: str, cells: pd.Series) -> list[Condition]:
    """Return an equality for each of few values, or a split of many numbers at their middle one."""
    values = cells.cat.categories
    known_values = values[values != ""]
    if len(known_values) <= MAX_LISTED_VALUES:
        unknown_values = values[values == ""]
        return [Condition(column, EQUALS, value) for value in (*known_values, *unknown_values)]
    numbers = np.sort(parse_numbers(known_values.to_series()).dropna())
    if len(numbers) < len(known_values):
        return []
    threshold = f"{numbers[len(numbers) // 2]:.10g}"
    return [Condition(column, operator, threshold) for operator in ("<", ">=")]
