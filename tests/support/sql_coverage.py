"""A pytest plugin that selects the tests to repeat on another database, by the SQL that they run.

`--record-sql DIRECTORY` writes each test's distinct statements. `--cover-sql DIRECTORY` deselects
the recorded tests that add nothing to those selected. Every statement still runs, with each kind
of parameter that databases treat differently. A test always stays selected if it skipped, if it
starts processes of the product, or if its module uses threads or the database connection.
Modules without a test of the database are not imported again, since some of them load torch.
"""

import json
import os
import re
from pathlib import Path

import pytest
from django.db.backends.utils import CursorWrapper

# SQLite accepts longer text and larger integers than their columns declare, and PostgreSQL not.
MAX_SHORT_TEXT_LENGTH = 32
MAX_SMALL_INTEGER = 2**15 - 1
# The statements of a test with such a fixture or import do not show all that it checks.
ALWAYS_REPEATED_NAMES = {"site", "threading", "ThreadPoolExecutor", "connection", "connections"}
# These vary with the number of rows, not with the code that runs.
_LITERAL = re.compile(r"\b\d+\b|\"s\d+_x\d+\"")
_REPETITION = re.compile(r"(\((?:%s|NULL|, )+\)|%s)(?:, (?:\((?:%s|NULL|, )+\)|%s))*")
_OTHER_MODULES_FILE_NAME = "other_modules.txt"
_COLLECTED_TESTS = pytest.StashKey[list]()
_HAS_PASSED = pytest.StashKey[bool]()


def pytest_addoption(parser):
    parser.addoption("--record-sql", type=Path, metavar="DIRECTORY")
    parser.addoption("--cover-sql", type=Path, metavar="DIRECTORY")


def classify_parameter(value):
    """Return the names of the properties of `value` on which databases can disagree."""
    if isinstance(value, list | tuple):
        return set().union(*map(classify_parameter, value))
    if isinstance(value, str):
        checks = {
            "NUL": "\0" in value or "\\u0000" in value,
            "non-ASCII": not value.isascii(),
            "long": len(value) > MAX_SHORT_TEXT_LENGTH,
        }
        return {name for name, is_true in checks.items() if is_true}
    if isinstance(value, int | float) and not abs(value) <= MAX_SMALL_INTEGER:
        return {f"large or NaN {type(value).__name__}"}
    return {"NULL"} if value is None else set()


def build_signatures(sql, parameters):
    """Return the shape of `sql`, alone and with each property of its `parameters`."""
    shape = _REPETITION.sub("?", _LITERAL.sub("0", sql))
    return {shape, *(f"{name}: {shape}" for name in classify_parameter(parameters))}


def find_redundant_tests(signatures_by_test):
    """Return the tests outside a greedy set cover of all signatures."""
    redundant = dict(sorted(signatures_by_test.items()))
    uncovered = set().union(*redundant.values())
    while uncovered:
        uncovered -= redundant.pop(
            max(redundant, key=lambda test: len(redundant[test] & uncovered))
        )
    return set(redundant)


@pytest.fixture(autouse=True)
def record_sql(request):
    """Record the statements of a test and of its function-scoped fixtures."""
    directory = request.config.getoption("--record-sql")
    test = request.node
    names = {*request.fixturenames, *vars(request.module)}
    if not directory or not test.get_closest_marker("data") or names & ALWAYS_REPEATED_NAMES:
        yield
        return
    signatures = set()
    execute = CursorWrapper._execute_with_wrappers

    def record_statement(cursor, sql, parameters, *arguments, **options):
        signatures.update(build_signatures(sql, parameters))
        return execute(cursor, sql, parameters, *arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(CursorWrapper, "_execute_with_wrappers", record_statement)
        yield
    if test.stash.get(_HAS_PASSED, False):
        directory.mkdir(parents=True, exist_ok=True)
        with (directory / f"{os.getpid()}.jsonl").open("a") as file:
            print(json.dumps([test.nodeid, list(signatures)]), file=file)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    # A test that fails or skips raises here.
    result = yield
    item.stash[_HAS_PASSED] = True
    return result


def pytest_itemcollected(item):
    # Unlike `session.items`, this includes the tests that `-k` deselects.
    item.session.stash.setdefault(_COLLECTED_TESTS, []).append(item)


def pytest_collection_finish(session):
    directory = session.config.getoption("--record-sql")
    if not directory or os.environ.get("PYTEST_XDIST_WORKER", "gw0") != "gw0":
        return
    tests = session.stash.get(_COLLECTED_TESTS, [])
    data_paths = {test.path for test in tests if test.get_closest_marker("data")}
    other_paths = {str(test.path) for test in tests if test.path not in data_paths}
    directory.mkdir(parents=True, exist_ok=True)
    (directory / _OTHER_MODULES_FILE_NAME).write_text("\n".join(other_paths))


def pytest_ignore_collect(collection_path, config):
    directory = config.getoption("--cover-sql")
    if not directory:
        return None
    other_paths = (directory / _OTHER_MODULES_FILE_NAME).read_text().splitlines()
    # False would override the other reasons to ignore a path.
    return str(collection_path) in other_paths or None


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    directory = config.getoption("--cover-sql")
    if not directory:
        return
    lines = [line for path in directory.glob("*.jsonl") for line in path.read_text().splitlines()]
    records = {test: set(signatures) for test, signatures in map(json.loads, lines)}
    redundant = find_redundant_tests(records)
    config.hook.pytest_deselected(items=[item for item in items if item.nodeid in redundant])
    items[:] = [item for item in items if item.nodeid not in redundant]
