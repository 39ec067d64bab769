"""Writers of CSV and zip files that work on one chunk at a time."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from pipeline.tables.reading import FORMULA_START

# Panorama ids may begin with a minus sign. Such an id cannot execute as a formula, and is left
# unescaped so that it still works as a join key.
_PLAIN_ID_PATTERN = r"-[\w-]*[A-Za-z_][\w-]*(\.\w+)?"


def encode_csv(chunks: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    """Yield a UTF-8 CSV file: the first chunk's header, then the rows of every chunk.

    Text that a spreadsheet would evaluate as a formula gets a leading apostrophe.
    """
    options = pyarrow.csv.WriteOptions(include_header=False)
    for index, frame in enumerate(chunks):
        if index == 0:
            yield _encode_header(frame.columns)
        escaped = frame.copy(deep=False)
        for name in frame.columns[frame.dtypes == "str"]:
            escaped[name] = _escape_text(frame[name])
        buffer = io.BytesIO()
        pyarrow.csv.write_csv(convert_to_arrow(escaped), buffer, options)
        yield buffer.getvalue()


def write_zip(members: Iterable[tuple[str, Iterable[bytes]]], path: Path) -> None:
    """Write a zip file to `path`, given each member's name and chunks."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, chunks in members:
            with archive.open(name, "w", force_zip64=True) as member:
                for chunk in chunks:
                    member.write(chunk)


def convert_to_arrow(frame: pd.DataFrame) -> pa.Table:
    """Return `frame` as an Arrow table without its index or pandas' metadata."""
    return pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()


def _encode_header(names: pd.Index) -> bytes:
    """Quote and escape the `names` that need it, since users name some of the columns."""
    buffer = io.StringIO()
    escaped_names = _escape_text(pd.Series(names, dtype="str")).fillna("")
    csv.writer(buffer, lineterminator="\n").writerow(escaped_names)
    return buffer.getvalue().encode()


def _escape_text(text: pd.Series) -> pd.Series:
    """Escape formulas, and replace empty strings by NA so that they are written as empty cells."""
    first_characters = pyarrow.compute.utf8_slice_codeunits(pa.array(text), 0, 1).unique()
    starts = first_characters.drop_null().to_pylist()
    if any(re.match(FORMULA_START, start) for start in starts):
        is_formula = text.str.match(FORMULA_START) & ~text.str.fullmatch(_PLAIN_ID_PATTERN)
        text = text.mask(is_formula, "'" + text)
    return text.mask(text == "") if "" in starts else text
