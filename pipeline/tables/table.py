"""A table's cells as text, with conversions that report the row and column of a bad value."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from pipeline.errors import TableError
from pipeline.tables.headers import split_qualifier

MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "nat", "undef", "-")
_MAX_MISSING_LENGTH = max(map(len, MISSING))
# PostgreSQL's index entries hold 2,704 bytes, and a character takes up to four.
MAX_ID_LENGTH = 500
_BOOLEANS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True)
_BOOLEANS |= dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False)
_COMMA_GROUPED = r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?"
_POINT_GROUPED = r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?"
_MAY_BE_GROUPED = r"\d\D\d{3}"
_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"


@dataclass(frozen=True)
class InputTable:
    """Cells as stripped text under their standard names, indexed by row number in the file.

    `name` is the file's name. `headers` maps each standard name to the file's header, and `unread`
    lists the other headers, except those of `extra_cells`: the columns that are kept as they are.
    `skipped_row_count` counts the rows that have values, but none in the columns of `cells`.
    """

    name: str
    cells: pd.DataFrame
    headers: dict[str, str]
    unread: tuple[str, ...] = ()
    extra_cells: pd.DataFrame = field(default_factory=pd.DataFrame)
    skipped_row_count: int = 0

    def describe_unread_columns(self) -> str:
        """Return a sentence that names every unread column, or empty text if there is none."""
        return format_unread_columns(self.name, self.unread)

    def drop_columns(self, *columns: str) -> "InputTable":
        """Return a copy in which `columns` are unread. Absent columns are ignored."""
        dropped = [column for column in columns if column in self.headers]
        return replace(
            self,
            cells=self.cells.drop(columns=dropped),
            headers={name: text for name, text in self.headers.items() if name not in dropped},
            unread=(*self.unread, *(self.headers[column] for column in dropped)),
        )

    def rename_column(self, source: str, target: str) -> "InputTable":
        """Return a copy that reads `source` as `target`. An existing `target` becomes unread."""
        table = self.drop_columns(target)
        headers = {target if name == source else name: text for name, text in table.headers.items()}
        return replace(table, cells=table.cells.rename(columns={source: target}), headers=headers)

    def get_qualifier(self, column: str) -> str:
        """Return the unit or note in a column's header: "UTC" for "Time (UTC)"."""
        return split_qualifier(self.headers.get(column, ""))[1]

    def get_text(self, column: str) -> pd.Series:
        """Return the cells of `column`, which are all empty if the table lacks it."""
        if column in self.cells:
            return self.cells[column]
        return pd.Series("", self.cells.index, dtype="str")

    def get_known_text(self, column: str) -> pd.Series:
        """Return the cells of `column`, with each spelling in MISSING replaced by empty text."""
        text = self.get_text(column)
        short_text = text[text.str.len().between(1, _MAX_MISSING_LENGTH)]
        spellings = [cell for cell in short_text.unique().tolist() if cell.lower() in MISSING]
        return text.mask(text.isin(spellings), "") if spellings else text

    def reject_rows(self, is_invalid: pd.Series, column: str, problem: str) -> None:
        """Raise TableError for the first row where `is_invalid` is true, if there is one.

        `problem` continues a sentence whose subject is the cell's value: "is not a number".
        """
        if not is_invalid.any():
            return
        row_number = is_invalid.idxmax()
        header = self.headers.get(column, column)
        value = self.get_text(column)[row_number]
        subject = repr(value[:80]) if value else "an empty cell"
        message = f"{self.name}, row {row_number}, column {header}: {subject} {problem}."
        other_count = int(is_invalid.sum()) - 1
        if other_count:
            noun = "row" if other_count == 1 else "rows"
            message += f" The same goes for {other_count:,} more {noun}."
        raise TableError(message)

    def check_id_lengths(self, *columns: str) -> None:
        """Raise TableError if a cell of `columns` is longer than MAX_ID_LENGTH characters."""
        for column in columns:
            too_long = self.get_text(column).str.len() > MAX_ID_LENGTH
            self.reject_rows(too_long, column, f"is longer than {MAX_ID_LENGTH} characters")

    def read_numbers(self, column: str, low: float, high: float) -> pd.Series:
        """Return `column` as floats from `low` to `high`, with NaN for unknown."""
        text = self.get_known_text(column)
        if high >= 1000 and text.drop_duplicates().str.contains(_MAY_BE_GROUPED).any():
            text = self._remove_thousands_separators(column, text)
        numbers = parse_numbers(text)
        self.reject_rows(numbers.isna() & (text != ""), column, "is not a number")
        self.check_range(numbers, column, low, high)
        return numbers

    def check_range(self, numbers: pd.Series, column: str, low: float, high: float) -> None:
        """Raise TableError if any of `numbers`, read from `column`, is outside the range."""
        self.reject_rows(
            (numbers < low) | (numbers > high), column, f"is outside {low:g} to {high:g}"
        )

    def read_booleans(self, column: str) -> pd.Series:
        """Return `column` as True and False, with NaN for unknown."""
        text = self.get_known_text(column).str.lower()
        self.reject_rows(~text.isin([*_BOOLEANS, ""]), column, "is neither true nor false")
        return map_distinct(text, lambda cells: cells.map(_BOOLEANS).astype(object))

    def _remove_thousands_separators(self, column: str, text: pd.Series) -> pd.Series:
        """Tell 1,250 and 1.250 from decimals by the other cells. An ambiguous 1,250 is an error."""
        text = text.str.replace("(\\d)[ '\u2019\u00a0\u202f](\\d{3})", r"\1\2", regex=True)
        comma_grouped = text.str.fullmatch(_COMMA_GROUPED)
        point_grouped = text.str.fullmatch(_POINT_GROUPED)
        if not (comma_grouped | point_grouped).any():
            return text
        has_decimal_point = (text.str.contains(".", regex=False) & ~point_grouped).any()
        if has_decimal_point:
            return text.mask(comma_grouped, text.str.replace(",", ""))
        if self._has_decimal_comma():
            return text.mask(point_grouped, text.str.replace(".", ""))
        problem = "may have a decimal comma or a thousands separator; write it without a comma"
        self.reject_rows(comma_grouped, column, problem)
        return text

    def _has_decimal_comma(self) -> bool:
        """Return whether any cell is a number whose comma cannot be a thousands separator."""
        for _, text in self.cells.items():
            candidates = text[text.str.fullmatch(r"[+-]?[\d.]+,\d+")]
            if not candidates.str.fullmatch(_COMMA_GROUPED).all():
                return True
        return False


def format_unread_columns(table_name: str, headers: tuple[str, ...]) -> str:
    """Return a sentence that names the unread `headers`, or empty text if there is none."""
    if not headers:
        return ""
    return f"{table_name}: these columns were not read: {', '.join(headers)}."


def parse_numbers(text: pd.Series) -> pd.Series:
    """Parse decimals with a point or a comma. Any other cell gives NaN."""
    return map_distinct(text, _parse_decimals)


def map_distinct(text: pd.Series, convert: Callable[[pd.Series], pd.Series]) -> pd.Series:
    """Return `convert(text)` for a `convert` that works cell by cell, from each distinct cell."""
    indices, distinct_cells = pd.factorize(text, use_na_sentinel=False)
    return convert(pd.Series(distinct_cells)).take(indices).set_axis(text.index)


def _parse_decimals(text: pd.Series) -> pd.Series:
    text = text.str.replace(",", ".").str.replace("\N{MINUS SIGN}", "-").str.rstrip("° ")
    valid = text.where(text.str.fullmatch(_NUMBER))
    return pd.Series(valid.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan), text.index)
