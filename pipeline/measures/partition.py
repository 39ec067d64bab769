"""Rows grouped by integer keys, for repeated sums."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Partition:
    """`labels` holds each row's part as an index, and `first_rows` each part's first row."""

    labels: np.ndarray
    first_rows: np.ndarray

    @classmethod
    def from_keys(cls, *keys: np.ndarray) -> "Partition":
        """Give one part to the rows that are equal in all `keys`, which hold 32-bit integers."""
        # The views of a visit are mostly adjacent, so each run of equal rows is hashed only once.
        starts_run = np.zeros(len(keys[0]), bool)
        starts_run[:1] = True
        for key in keys:
            starts_run[1:] |= key[1:] != key[:-1]
        run_starts = np.flatnonzero(starts_run)

        labels = np.zeros(len(run_starts), np.int64)
        for index, key in enumerate(keys):
            values = key[run_starts]
            labels = labels * (int(values.max(initial=0)) - int(values.min(initial=0)) + 1) + values
            if index > 0 or len(keys) == 1:
                labels = pd.factorize(labels)[0]
        # Parts are numbered in order of appearance, so a new part is a new maximum.
        first_runs = np.flatnonzero(np.diff(np.maximum.accumulate(labels), prepend=-1) > 0)
        run_lengths = np.diff(run_starts, append=len(starts_run))
        return cls(np.repeat(labels, run_lengths), run_starts[first_runs])

    def __len__(self) -> int:
        return len(self.first_rows)

    def sum_rows(self, values: np.ndarray | None = None) -> np.ndarray:
        """Sum one value for each row by part. Without `values`, count the rows."""
        return np.bincount(self.labels, values, len(self))
