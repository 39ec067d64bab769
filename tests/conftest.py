"""Fixtures for all tests. Helpers that are not fixtures are in tests/support."""

import io
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from django.core.management import call_command
from django.db.models.signals import post_migrate
from hypothesis import HealthCheck, settings

from sidewalk_app.core.garbage_collection import pause_garbage_collection
from tests.support.dependencies import require_dependency
from tests.support.marks import MARK_PROFILE
from tests.support.sites import Site

pytest_plugins = ["tests.support.sql_coverage"]

DATABASE_FIXTURES = {"db", "transactional_db", "site"}
TEXT_COLUMNS = ("sideview_id", "person_id", "group_id", "hex_id", "file")
# The headless shell comes first, because it uses a quarter less processor time.
BROWSER_NAMES = ("chromium-headless-shell", "chromium", "google-chrome")
# WebGL runs on an emulated GPU. Compositing and antialiasing there would double its cost.
BROWSER_ARGUMENTS = [
    "--disable-background-networking",
    "--disable-gpu",
    "--enable-unsafe-swiftshader",
    "--webgl-antialiasing-mode=none",
]

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


def pytest_configure():
    """Do not create Django's unused permissions again whenever a test empties the database."""
    post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    with pause_garbage_collection():
        return (yield)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Add the marker `data`, which selects the tests for PostGIS, and order the tests."""
    for item in items:
        uses_database = not DATABASE_FIXTURES.isdisjoint(item.fixturenames)
        if uses_database and not item.get_closest_marker("sqlite_only"):
            item.add_marker("data")
    # These are the longest tests. At the end of a parallel run, they would leave a core idle.
    items.sort(
        key=lambda item: not item.name.startswith(("test_faults_change", "test_schemathesis"))
    )


@pytest.fixture(scope="session")
def shared():
    """The directory of real photos, which is outside the repository."""
    directory = Path(__file__).parents[2] / "shared" / "data"
    require_dependency(directory.is_dir(), "The real photos in ../shared/data are missing.")
    return directory


@pytest.fixture
def sidewalk(transactional_db):
    """A function that runs a command in this process, and returns its standard output."""

    def run_command(*arguments):
        stdout = io.StringIO()
        call_command(*map(str, arguments), stdout=stdout)
        return stdout.getvalue()

    return run_command


@pytest.fixture
def table(sidewalk, tmp_path):
    """A function that exports a table as CSV, and returns it as a DataFrame."""

    def export_table(name, *options, study="s"):
        path = tmp_path / "exported" / f"{name}.csv"
        sidewalk("export", "--study", study, "--table", name, "--output", path, *options)
        dtypes = dict.fromkeys(TEXT_COLUMNS, "str")
        return pd.read_csv(path, dtype=dtypes, keep_default_na=False, na_values=[""])

    return export_table


@pytest.fixture
def imported(sidewalk, tmp_path):
    """A function that imports a persons table, given as a list of dicts or as CSV text."""

    def import_rows(rows, *options, study="s", encoding="utf-8"):
        path = tmp_path / "people.csv"
        text = rows if isinstance(rows, str) else pd.DataFrame(rows).to_csv(index=False)
        path.write_bytes(text.encode(encoding))
        return sidewalk("import", path, "--study", study, *options)

    return import_rows


@pytest.fixture
def photos(tmp_path):
    """An empty directory for photos."""
    directory = tmp_path / "photos"
    directory.mkdir()
    return directory


@pytest.fixture
def analyze(sidewalk, photos, monkeypatch):
    """A function that analyzes `photos` with the models of tests.support.marks."""
    monkeypatch.setattr("sidewalk_app.studies.analysis.load_profile", lambda **_: MARK_PROFILE)

    def analyze_photos(*options, study="s"):
        return sidewalk("analyze", photos, "--study", study, *options)

    return analyze_photos


@pytest.fixture(scope="session")
def database_template(tmp_path_factory):
    """The path of a migrated SQLite database. Copying it saves each site two seconds."""
    with Site(tmp_path_factory.mktemp("template") / "data", DATABASE_URL="") as template_site:
        template_site.run("migrate")
    return template_site.database_path


@pytest.fixture
def site(tmp_path, database_template):
    """An empty installation, whose commands run in separate processes."""
    with Site(tmp_path / "data", database_template) as new_site:
        yield new_site


@pytest.fixture(scope="session")
def browser():
    """A headless Chromium."""
    # Deferred for start-up time: most tests need no browser.
    from playwright.sync_api import sync_playwright

    path = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, BROWSER_NAMES)), None)
    require_dependency(path, "Chromium is not on PATH, or named in CHROMIUM.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=BROWSER_ARGUMENTS)


@pytest.fixture
def page(browser):
    """A page that fails the test on a script error.

    Requests to other hosts are aborted, and their URLs are listed in `page.outside`.
    """
    context = browser.new_context(viewport={"width": 1280, "height": 800}, reduced_motion="reduce")
    page = context.new_page()
    page.outside = []
    script_errors = []

    def is_external(url):
        return not url.startswith(("http://127.0.0.1", "http://localhost", "file:"))

    def abort_request(route):
        page.outside.append(route.request.url)
        route.abort()

    context.route(is_external, abort_request)
    page.on("pageerror", lambda error: script_errors.append(error))
    yield page
    context.close()
    assert not script_errors
