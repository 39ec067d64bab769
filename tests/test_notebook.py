"""The `sidewalk` package, as a notebook uses it."""

import subprocess
import sys
from datetime import date
from pathlib import Path

import pytest

import sidewalk as sidewalk_package
from tests.support.docs import DOCS_DIRECTORY, read_code_blocks
from tests.support.marks import build_view_rows
from tests.support.sites import ROOT

pytestmark = pytest.mark.sqlite_only

# A kernel runs each cell inside an event loop.
KERNEL_SCRIPT = """
import asyncio, sys, time
import sidewalk

async def run_cell():
    print(sidewalk.list_studies(sys.argv[1]), time.tzname[0], "torch" in sys.modules)

asyncio.run(run_cell())
"""


def test_the_documented_example_runs_and_agrees_with_the_exports(
    sidewalk, table, tmp_path, monkeypatch
):
    sidewalk("simulate", "--study", "Example", "--views", 1500)
    monkeypatch.chdir(tmp_path)
    variables = {}
    for code in read_code_blocks(DOCS_DIRECTORY / "developer/notebooks.md", "python"):
        exec(code, variables)

    cells = variables["cells"]
    expected = table("cells", "--resolution", 8, "--period", "weekday_midday", study="Example")
    assert list(cells) == [*expected, "geometry"]
    assert cells["sdi"].tolist() == pytest.approx(expected["sdi"].tolist(), nan_ok=True)
    assert cells.crs == "EPSG:4326"
    assert set(variables["seated"]["posture"]) == {"sitting"}
    assert variables["figure"]._repr_png_().startswith(b"\x89PNG")
    impact = variables["impact"]
    assert f"{abs(impact.loc['sdi', 'estimate']):.2f}" in impact.attrs["summary"]
    assert Path("cells.xlsx").exists()


def test_python_values_filter_and_mistakes_are_named(imported):
    rows = build_view_rows("a", [(1, "moving")], captured_at="2025-05-05T12:30:00+02:00")
    imported(rows + build_view_rows("b", [], captured_at="2025-05-10T12:30:00+02:00"))
    study = sidewalk_package.open_study("s")
    periods = ["weekday_midday", "weekend_midday"]
    views = study.get_table("sideviews", period=periods, date_from=date(2025, 5, 6))
    assert views["sideview_id"].tolist() == ["b"]
    assert views.geometry.x.tolist() == views["lon"].tolist()
    assert study.get_table("hours")["views"].sum() == 2
    assert study.get_table("areas").empty
    for filters, message in [
        ({"perod": "x"}, "perod: There is no"),
        ({"period": []}, "empty list"),
    ]:
        with pytest.raises(sidewalk_package.SidewalkError, match=message):
            study.get_table("cells", **filters)
    with pytest.raises(sidewalk_package.SidewalkError, match=r"Studies: s\."):
        sidewalk_package.open_study("t")


def test_it_sets_itself_up_in_an_event_loop_and_keeps_the_time_zone(tmp_path):
    command = [sys.executable, "-c", KERNEL_SCRIPT, str(tmp_path)]
    result = subprocess.run(command, env={"TZ": "JST-9"}, cwd=ROOT, capture_output=True, text=True)
    assert result.stdout == "[] JST False\n", result.stderr
