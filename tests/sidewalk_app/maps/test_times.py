"""Own periods, the filters by time, and the measures by hour, through each interface."""

import json

import pytest
from bs4 import BeautifulSoup
from django.core.management import CommandError

from sidewalk_app.studies.models import Sideview, Study
from sidewalk_app.studies.periods import MAX_OWN_PERIODS
from tests.support.marks import build_view_rows

API_URL = "/api/studies/s/"
TIMES_URL = "/studies/s/times/"
# Each view's local time in Paris and its number of people. 3 June 2024 was a Monday.
VIEWS = {
    "monday-early": ("2024-06-03T07:44:59", 1),
    "monday-school": ("2024-06-03T07:45:00", 3),
    "monday-late": ("2024-06-03T08:45:00", 4),
    "friday-school": ("2024-12-06T14:00:00Z", 5),
    "friday-midday": ("2024-12-06T12:30:00", 6),
    "saturday-night": ("2024-12-07T01:00:00", 7),
    "saturday-morning": ("2024-12-07T08:00:00", 8),
    "sunday-date": ("2024-06-09", 9),
    "undated": ("", 10),
}
SCHOOL_RUN = {"title": "School run", "weekday": "mon-fri", "hour": "7:45-8:45, 14:30-15:30"}
SCHOOL_RUN_SCHEDULE = "Mon-Fri 07:45-08:45 and 14:30-15:30".replace("-", "\N{EN DASH}")


@pytest.fixture
def study(imported, client):
    imported(
        [
            row
            for name, (time, count) in VIEWS.items()
            for row in build_view_rows(name, [(count, "moving")], captured_at=time)
        ]
    )
    assert client.post(API_URL + "periods/", SCHOOL_RUN, "application/json").status_code == 201


def list_views(client, query):
    response = client.get(f"{API_URL}sideviews/?{query}")
    assert response.status_code == 200, response.text
    return {row["sideview_id"] for row in response.json()["results"]}


def test_time_filters_select_by_local_time(study, client, sidewalk):
    sidewalk("period", "Night out", "--study", "s", "--weekday", "fri", "--hour", "22-2")
    expected_views = {
        "period=school_run": {"monday-school", "friday-school"},
        "period=night_out": {"saturday-night"},
        "period=night_out,weekday_midday": {"saturday-night", "friday-midday"},
        "period=night_out&period=unknown": {"saturday-night", "sunday-date", "undated"},
        "hour=7": {"monday-early", "monday-school"},
        "hour=23-2,15": {"saturday-night", "friday-school"},
        "weekday=sat-sun": {"saturday-night", "saturday-morning", "sunday-date"},
        "month=6&weekday=sun": {"sunday-date"},
        "month=nov-feb&hour=8-13": {"friday-midday", "saturday-morning"},
    }
    assert {query: list_views(client, query) for query in expected_views} == expected_views


@pytest.mark.sqlite_only
def test_a_doubtful_clock_gives_no_hour_or_weekday(study, client):
    Sideview.objects.filter(key="monday-school").update(period="unknown", revision=100)
    Study.objects.update(revision=100)
    for query in ("period=school_run", "hour=0-24", "weekday=mon"):
        assert "monday-school" not in list_views(client, query), query


@pytest.mark.sqlite_only
def test_exports_take_the_filters_and_name_own_periods(study, table, tmp_path):
    views = table("sideviews", "--hour", "7-9", "--weekday", "mon", "--month", "jun")
    assert views["own_periods"].fillna("").tolist() == ["", "school_run", ""]
    assert set(views["period"]) == {"other"}
    about = json.loads((tmp_path / "exported" / "sideviews.about.json").read_text())
    assert about["filters"] == {"hour": "07:00-09:00", "weekday": "mon", "month": "jun"}
    assert about["periods"]["school_run"] == SCHOOL_RUN_SCHEDULE
    assert table("cells", "--period", "school_run")["people"].tolist() == [8]


@pytest.mark.sqlite_only
def test_an_hour_without_photos_is_unknown(study, client, table):
    hours = table("hours").set_index("hour")
    assert hours["count"].dropna().to_dict() == {1: 7, 7: 2, 8: 6, 12: 6, 15: 5}
    api_hours = client.get(API_URL + "hours/?weekday=sat").json()["hours"]
    assert [row["count"] for row in api_hours[:3]] == [None, 7, None]
    page = BeautifulSoup(client.get(TIMES_URL).text, "html.parser")
    assert len(page.select(".hour-chart .dot")) == 5
    assert "Left out for lack of a trusted time: 2 views." in page.text


@pytest.mark.sqlite_only
def test_every_page_that_names_a_period_shows_its_hours(study, client):
    (cell,) = client.get(API_URL + "cells/").json()["cells"]
    paths = (
        "panels/setup/",
        "times/",
        "compare/",
        "findings/?period=school_run",
        f"panels/zone/?hex_id={cell['hex_id']}",
    )
    for path in paths:
        assert SCHOOL_RUN_SCHEDULE in client.get(f"/studies/s/{path}").text, path
    Study.objects.update(weekend=[4, 5])
    schedules = {
        row["name"]: row["schedule"] for row in client.get(API_URL + "periods/").json()["periods"]
    }
    assert schedules["weekday_midday"] == "Mon-Thu, Sun 12:00-14:00".replace("-", "\N{EN DASH}")


@pytest.mark.sqlite_only
def test_invalid_filters_are_refused_by_name(study, client, table):
    for name, value in {"hour": "25", "weekday": "1", "month": "13", "period": "brunch"}.items():
        response = client.get(API_URL + "cells/", {name: value})
        assert response.status_code == 400
        assert f"'{value}' is not" in response.json()[name][0]
    with pytest.raises(CommandError, match=r"'brunch' is not one of .*school_run"):
        table("cells", "--period", "brunch")


def test_a_period_is_added_once_and_never_redefined(study, client):
    def post_period(**changes):
        return client.post(API_URL + "periods/", SCHOOL_RUN | changes, "application/json")

    assert post_period().status_code == 201
    for changes in ({"hour": "9-10"}, {"title": "Weekday midday"}, {"title": "Other hours"}):
        assert "There is already a period named" in post_period(**changes).text
    assert "needs a letter or a digit" in post_period(title="!?").text
    responses = [post_period(title=f"Period {index}") for index in range(MAX_OWN_PERIODS)]
    assert [response.status_code for response in responses[-2:]] == [201, 400]
    assert client.delete(API_URL + "periods/school_run/").status_code == 204
    assert client.delete(API_URL + "periods/weekday_midday/").status_code == 404
    assert client.get(API_URL + "cells/?period=school_run").status_code == 400


@pytest.mark.sqlite_only
def test_the_page_adds_and_removes_periods(study, client):
    fields = {"title": "<b>Märkt</b>", "weekdays": [5], "hours": "7am"}
    response = client.post(TIMES_URL, fields)
    assert response.status_code == 400
    assert 'value="7am"' in response.text
    page = client.post(TIMES_URL, fields | {"hours": "8-9"}, follow=True).text
    assert "Added &lt;b&gt;Märkt&lt;/b&gt;" in page
    assert list_views(client, "period=bmärktb") == {"saturday-morning"}
    response = client.post(TIMES_URL + "?period=school_run,other", {"delete": "school_run"})
    assert response.url == TIMES_URL + "?period=other"


@pytest.mark.sqlite_only
def test_a_stale_form_leads_somewhere(imported, client):
    imported("sideview_id,lat,lon\nv,48,2\n")
    assert "no period of its own" in client.post(TIMES_URL, {"delete": "gone"}, follow=True).text
    client.handler.enforce_csrf_checks = True
    response = client.post(TIMES_URL, {"delete": "gone"})
    assert (response.status_code, "Nothing was saved" in response.text) == (403, True)
