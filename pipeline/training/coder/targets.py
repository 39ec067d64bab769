"""The coder's training targets: one column for each value of each dimension, NaN if unknown."""

import numpy as np
import pandas as pd

from pipeline.taxonomy import HEAD_DIMENSIONS, LIST_SEPARATOR, UNCLEAR

TARGET_COLUMNS = [
    f"{name}.{value}" for name, dimension in HEAD_DIMENSIONS.items() for value in dimension.values
]
# A posture in the label files: on their feet, but either walking or standing.
ON_FEET = "upright"


def get_columns(dimension: str) -> slice:
    """Return the indices of a dimension's columns in TARGET_COLUMNS."""
    indices = [i for i, name in enumerate(TARGET_COLUMNS) if name.startswith(f"{dimension}.")]
    return slice(indices[0], indices[-1] + 1)


def encode_labels(labels: pd.DataFrame) -> pd.DataFrame:
    """Return TARGET_COLUMNS for a table with a column for some of the dimensions."""
    targets = pd.DataFrame(np.nan, labels.index, TARGET_COLUMNS)
    for name in HEAD_DIMENSIONS.keys() & set(labels):
        codes = labels[name].fillna(UNCLEAR)
        is_known = codes != UNCLEAR
        code_lists = codes[is_known].replace(ON_FEET, "walking|standing").str.split(LIST_SEPARATOR)
        values = HEAD_DIMENSIONS[name].values
        rows = np.array([[value in row for value in values] for row in code_lists], float)
        rows = rows.reshape(-1, len(values))
        if not HEAD_DIMENSIONS[name].multiple:
            rows /= rows.sum(axis=1, keepdims=True)
        targets.loc[is_known, TARGET_COLUMNS[get_columns(name)]] = rows
    return targets
