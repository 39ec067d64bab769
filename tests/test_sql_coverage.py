"""The selection of the tests that CI repeats on PostGIS."""

from tests.support.sql_coverage import build_signatures, find_redundant_tests

INSERT = 'INSERT INTO "photo" ("file", "crashes") VALUES (%s, %s)'


def test_a_test_is_redundant_only_if_others_run_its_statements_with_like_parameters():
    signatures_by_test = {
        "one row": build_signatures(INSERT, ["a", 1]),
        "two rows": build_signatures(f"{INSERT}, (%s, %s)", ["a", 1, "b", 2]),
        "NUL": build_signatures(INSERT, ["\0", 1]),
        "overflow": build_signatures(INSERT, ["a", 2**40]),
        "NaN": build_signatures(INSERT, ["a", float("nan")]),
        "long": build_signatures(INSERT, ["a" * 99, 1]),
        "query": build_signatures('SELECT 1 FROM "photo"', None),
    }
    assert find_redundant_tests(signatures_by_test) == {"one row", "two rows"}
