"""A rectangular table is parsed by Arrow, and must give the table that the csv module gives."""

from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.errors import TableError
from pipeline.tables import delimited
from pipeline.tables.reading import read_table

CELLS = [
    "",
    " ",
    "a",
    " é ",
    "'=1",
    '"a,b"',
    '"a""b"',
    '"a\r\nb"',
    '"a"b"',
    '5"',
    '"',
    ' "a"',
    "id",
]
ROWS = st.lists(st.sampled_from(CELLS), min_size=3, max_size=3).map(",".join) | st.just("")


def read_or_describe_error(path):
    try:
        table = read_table(path, {"id": ()}, keep_extra=True)
    except TableError as error:
        return str(error)
    return table.cells.to_dict(), table.extra_cells.to_dict(), table.unread, table.skipped_row_count


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    header=st.sampled_from(["id,note,", "id,note,other", "Title,,\nid,,note"]),
    rows=st.lists(ROWS, max_size=4),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_both_parsers_give_the_same_table(tmp_path_factory, header, rows, line_end):
    path = tmp_path_factory.getbasetemp() / "parsers.csv"
    path.write_text(line_end.join([header, *rows]), newline="")
    with mock.patch.object(delimited, "read_rectangle", return_value=None):
        expected = read_or_describe_error(path)
    assert read_or_describe_error(path) == expected


def test_a_regular_table_is_a_rectangle():
    table = delimited.read_rectangle('id,note\r\n\r\n1,"a\nb"', ",", 2)
    assert table.to_pydict() == {"0": ["id", "", "1"], "1": ["note", "", "a\nb"]}
