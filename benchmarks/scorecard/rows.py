"""The scorecard's rows, their JSON files and the printed table."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd


class Row(NamedTuple):
    """One measured figure. `name` identifies it across runs, and `sample` gives its size."""

    name: str
    value: float
    sample: str
    target: float | None = None
    is_lower_better: bool = False

    @property
    def meets_target(self) -> bool:
        """Whether `value` reaches `target`. It is false without a target, and for NaN."""
        if self.target is None:
            return False
        if self.is_lower_better:
            return bool(self.value <= self.target)
        return bool(self.value >= self.target)


def compute_share(is_true: pd.Series, weights: pd.Series) -> float:
    """Return the weighted share of true values in `is_true`, or NaN if it is empty."""
    return float(np.average(is_true, weights=weights)) if len(is_true) else np.nan


def write_rows(path: Path, rows: Sequence[Row], versions: dict[str, str]) -> None:
    """Write `rows` as JSON, with the `versions` of the models that were measured."""
    content = {"versions": versions, "rows": [row._asdict() for row in rows]}
    path.write_text(json.dumps(content, indent=2))


def read_rows(path: Path) -> list[Row]:
    """Read the rows that `write_rows` wrote."""
    return [Row(**row) for row in json.loads(path.read_text())["rows"]]


def format_table(rows: Sequence[Row], before_rows: Sequence[Row] = ()) -> str:
    """Return a Markdown table. A row's earlier sample is shown where it differs."""
    before_by_name = {row.name: row for row in before_rows}
    lines = ["| | Before | Now | Target | Met | Sample |", "|---|---|---|---|---|---|"]
    for row in rows:
        before_value = ""
        sample = row.sample
        if before := before_by_name.get(row.name):
            before_value = f"{before.value:.3f}"
            if before.sample != row.sample:
                sample += f" (before: {before.sample})"
        target = ""
        verdict = ""
        if row.target is not None:
            target = f"{row.target:.2f}"
            verdict = "yes" if row.meets_target else "no"
        cells = [row.name, before_value, f"{row.value:.3f}", target, verdict, sample]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)
