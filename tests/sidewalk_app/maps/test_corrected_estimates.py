"""Estimates that labels correct, on the map, in rankings, in comparisons and in exports."""

from datetime import date, timedelta

import pytest
from bs4 import BeautifulSoup

from sidewalk_app.analytics.selection import Selection
from sidewalk_app.annotation.models import Label
from sidewalk_app.exports.brief.content import build_document
from sidewalk_app.exports.brief.options import BriefOptions
from sidewalk_app.studies.models import Study
from tests.support.annotators import ADULT_CODES, STANDING_CODES
from tests.support.labeled_studies import create_labeled_benchmark
from tests.support.marks import PARIS, POSES

API_URL = "/api/studies/s/"
STUDY_URL = "/studies/s/"
BOX = [10, 10, 60, 110]
VIEW_COUNT = 96
TRUE_POSES = {"moving": "moving", "standing": "seated"}


def describe_view(index):
    """Return a view's cell, whether it is at a weekend, and the poses that the models report.

    The models find half of the people, and take those who sit for standing.
    """
    cell, is_weekend, level = index % 3, index // 3 % 2, index // 6 % 4
    person_count = 1 + cell + 2 * is_weekend + level % 2
    standing_count = min(person_count, level * cell)
    return (
        cell,
        is_weekend,
        ["standing"] * standing_count + ["moving"] * (person_count - standing_count),
    )


@pytest.fixture
def study(imported):
    rows = []
    for index in range(VIEW_COUNT):
        cell, is_weekend, poses = describe_view(index)
        day = date(2024, 1, 1) + timedelta(weeks=index // 6, days=5 if is_weekend else cell)
        view = {"sideview_id": f"v{index}", "lat": PARIS[0] + cell / 100, "lon": PARIS[1]}
        view |= {"side": "left", "captured_at": f"{day}T12:30"}
        for person_index, pose in enumerate(poses):
            box = dict(zip(("x1", "y1", "x2", "y2"), shift_box(person_index), strict=True))
            rows.append(view | box | POSES[pose] | {"person_id": person_index})
    imported(rows)


def shift_box(person_index):
    return [BOX[0] + 100 * person_index, BOX[1], BOX[2] + 100 * person_index, BOX[3]]


def label_views(view_count=VIEW_COUNT):
    labels = []
    for index in range(view_count):
        scene = [
            {"box": BOX, "group": "", "pose": TRUE_POSES[pose]} for pose in describe_view(index)[2]
        ]
        labels.append((f"v{index}", None, {"people": 2 * scene}))
    create_labeled_benchmark("s", labels)


def get_layer(client, layer, **parameters):
    return client.get(
        API_URL + "cells/", {"layer": layer, "estimates": "corrected", **parameters}
    ).json()


def test_places_and_rankings_are_corrected(study, client, table):
    raw_cells = table("cells")
    assert "sdi_corrected" not in raw_cells
    panel_url = f"{STUDY_URL}panels/zone/?hex_id={raw_cells['hex_id'][0]}"
    assert "Corrected by labels" not in client.get(panel_url).text
    label_views()

    cells = table("cells")
    assert cells[list(raw_cells)].equals(raw_cells)
    assert cells["count_corrected"].tolist() == pytest.approx((2 * cells["count"]).tolist())
    assert cells["sdi_corrected"].tolist() == pytest.approx((2 * cells["sdi"] - 1).tolist())
    layer = get_layer(client, "sdi", compact="true")
    assert [row["high"] for row in layer["cells"]] == pytest.approx(
        cells["sdi_corrected_high"].tolist()
    )
    assert layer["legend"]["correction"]["note"].startswith("Corrected by 96 labeled whole views.")
    assert "Corrected by labels" in client.get(panel_url).text
    ranking = client.get(STUDY_URL + "panels/places/?estimates=corrected").text
    ranked_cells = table("cells", "--estimates", "corrected")
    assert ranked_cells["sdi_corrected_shrunk"].max() < cells["sdi_corrected"].max()
    assert f"SDI {ranked_cells['sdi_corrected_shrunk'].max():.2f}" in ranking


@pytest.mark.sqlite_only
def test_a_comparison_is_corrected(study, client):
    label_views()
    rows = {row["measure"]: row for row in client.get(API_URL + "compare/").json()["overall"]}
    count = rows["count"]
    assert count["difference"] == pytest.approx(2, abs=0.05)
    assert count["corrected"] == pytest.approx(2 * count["difference"])
    assert count["corrected_high"] > 2 * count["high"]
    assert count["corrected_verdict"] == "higher"
    assert rows["decoupling"]["corrected"] is None
    page = BeautifulSoup(client.get(STUDY_URL + "compare/?measure=count").text, "html.parser")
    expected = f"{count['corrected']:+.2f}"
    assert expected in page.select_one("[data-corrected=count]").text
    assert f"Corrected by labels, that is {expected}" in page.select_one("#summary").text


@pytest.mark.sqlite_only
def test_a_brief_is_corrected(study, client):
    label_views()
    overall = client.get(API_URL + "findings/").json()["overall"]
    selection = Selection(Study.objects.get(), corrected=True)
    content = build_document(selection, 9, 9, BriefOptions(), include_appendix=False).content
    assert f"A view shows {2 * overall['count']:.1f} people" in content["findings"][0]
    assert f"against {overall['sdi_corrected']:.1f} for the whole study" in content["answer"][0]
    assert "Corrected by 96 labeled whole views" in content["limits"][0]


@pytest.mark.sqlite_only
def test_crops_correct_a_share(study, client):
    labels = []
    for index in range(VIEW_COUNT):
        for person_index, pose in enumerate(describe_view(index)[2]):
            # Half of the people whom the models take for standing are walking.
            is_standing = pose == "standing" and (index // 24 + person_index) % 2
            labels.append(
                (
                    f"v{index}",
                    shift_box(person_index),
                    STANDING_CODES if is_standing else ADULT_CODES,
                )
            )
    create_labeled_benchmark("s", labels)
    raw_cells = get_layer(client, "standing_share", estimates="raw")["cells"]
    cells = get_layer(client, "standing_share")["cells"]
    for raw_cell, cell in zip(raw_cells, cells, strict=True):
        assert cell["low"] <= raw_cell["value"] / 2 <= cell["high"]
        assert cell["value"] == pytest.approx(raw_cell["value"] / 2, abs=0.06)


@pytest.mark.sqlite_only
def test_a_layer_that_is_not_corrected_says_why_and_stays_raw(study, client):
    label_views(25)
    cases = [
        ("entropy", {}, "labels cannot correct this measure"),
        ("sitting_count", {}, "do not show that the models follow this measure"),
        ("child", {}, "0 labeled crops are too few"),
        ("count", {"cyclists": "exclude"}, "while cyclists are left out"),
    ]
    for name, parameters, expected_reason in cases:
        layer = get_layer(client, name, **parameters)
        assert expected_reason in layer["legend"]["correction"]["note"]
        assert not layer["legend"]["correction"]["applied"]
        assert layer["cells"] == get_layer(client, name, estimates="raw", **parameters)["cells"]
    assert get_layer(client, "count")["legend"]["correction"]["applied"]
    Label.objects.filter(pk__in=Label.objects.values("pk")[:10]).delete()
    assert (
        "15 labeled whole views are too few"
        in get_layer(client, "count")["legend"]["correction"]["note"]
    )
