"""What a coder does not measure is empty in every output, and never zero or false."""

import io
import zipfile
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from django.apps import apps
from django.db import connection

from pipeline.measures.coverage import Coverage
from pipeline.models import coverage
from pipeline.taxonomy import ENTROPY_BINS
from sidewalk_app.maps.legends import NO_VALUE
from sidewalk_app.studies.model_sets import register_origin
from sidewalk_app.studies.models import ModelSet, Sideview
from tests.support.marks import PARIS

pytestmark = pytest.mark.sqlite_only
API_URL = "/api/studies/s/"
LYON = (45.76, 4.84)
WALKER = {"posture": "walking", "locomotion": "moving", "age_group": "adult", "zone": "sidewalk"}
PEOPLE = [
    WALKER,
    WALKER | {"age_group": "child"},
    WALKER | {"objects": "phone"},
    WALKER | {"objects": "dog|luggage"},
    WALKER | {"posture": "sitting", "locomotion": "stationary", "support_surface": "bench"},
]


@pytest.fixture
def coded_by(imported, monkeypatch):
    """A function that stores PEOPLE in one view of Paris and one of Lyon, by kinds of coder."""
    partial_coverage = Coverage.from_values({"objects": ["dog"], "age_group": ["child"]})
    monkeypatch.setitem(coverage._COVERAGES, "partial", partial_coverage)

    def import_views(paris_kind, lyon_kind):
        views = {"paris": (PARIS, paris_kind), "lyon": (LYON, lyon_kind)}
        imported(
            [
                {"sideview_id": key, "lat": at[0], "lon": at[1], "person_id": str(index)}
                | {"captured_at": "2024-07-09T12:30:00+02:00", "objects": ""}
                | {"x1": 100 * index, "y1": 0, "x2": 100 * index + 40, "y2": 100}
                | codes
                for key, (at, _) in views.items()
                for index, codes in enumerate(PEOPLE)
            ]
        )
        for key, (_, kind) in views.items():
            model_set, _ = ModelSet.objects.get_or_create(coder=kind, coder_kind=kind)
            Sideview.objects.filter(key=key).update(model_set=model_set)

    return import_views


def get_layer(client, layer):
    """Return the cells from south to north, and the legend."""
    body = client.get(API_URL + "cells/", {"layer": layer}).json()
    return sorted(body["cells"], key=lambda cell: cell["lat"]), body["legend"]


def test_layers_and_pages_say_not_measured(coded_by, client):
    coded_by("siglip", "siglip")
    for layer in ("child", "using_phone", "entropy", "entropy_corrected", "sitting_bench_count"):
        cells, legend = get_layer(client, layer)
        assert [(cell["value"], cell["shade"]) for cell in cells] == [(None, NO_VALUE)] * 2
        assert (legend["measured"], legend["classes"]) == (False, [])
        assert legend["no_value"] == "Not measured"
        assert legend["caution"].startswith("Not measured")
    cells, legend = get_layer(client, "resting")
    assert ([cell["value"] for cell in cells], legend["measured"]) == ([0.2, 0.2], True)

    cell = client.get(f"{API_URL}cells/{cells[0]['hex_id']}/").json()
    assert cell["shares"]["child"]["value"] is None
    assert {"child", "entropy"} <= set(cell["unmeasured"])
    panel = client.get("/studies/s/panels/zone/", {"hex_id": cell["hex_id"]}).text
    assert panel.count(">Not measured<") == 2

    (ages,) = client.get(API_URL + "findings/").json()["activities_by_age_group"]
    assert (ages["value"], ages["using_phone"], ages["other"]) == ("unclear", None, 4)
    page = client.get("/studies/s/findings/").text
    assert "Not measured by this coder: vending, performing" in page
    query = {"table": "map", "layer": "child", "format": "png"}
    assert client.get(API_URL + "export/", query).status_code == 200


def test_exported_columns_stay_empty(coded_by, table, sidewalk, tmp_path):
    coded_by("siglip", "siglip")
    cells = table("cells")
    empty_columns = ["entropy", "entropy_corrected", "using_phone", "sitting_bench_share"]
    assert cells[[*empty_columns, "crosswalk"]].isna().all(axis=None)
    assert (
        cells[["people", "passing", "resting", "other"]].to_numpy().tolist() == [[5, 2, 1, 2]] * 2
    )
    assert table("sideviews")["sitting_bench_count"].isna().all()

    persons = table("persons")
    assert persons[["child", "older_adult", "crosswalk"]].isna().all(axis=None)
    assert (persons[["age_group", "objects", "support_surface"]] == "unclear").all(axis=None)
    assert persons["plaza_or_park"].notna().all()
    assert set(persons["activity"]) == {"passing", "resting", "other"}

    sidewalk("export", "--study", "s", "--table", "pldp", "--output", tmp_path / "pldp.zip")
    with zipfile.ZipFile(tmp_path / "pldp.zip") as archive:
        activities = pd.read_csv(io.BytesIO(archive.read("survey_activity.csv")))
        assert b'"child"' in archive.read("about.json")
    assert activities["activity_electronic_engagement"].isna().all()
    assert activities["activity_recreation_passive"].sum() == 2


def test_a_mixed_study_measures_where_it_can(coded_by, client, table):
    coded_by("partial", "vllm")
    (lyon, paris), legend = get_layer(client, "child")
    assert (lyon["value"], paris["value"]) == (0.2, None)
    assert "1 of 2 views" in legend["caution"]

    # Both places have the same people, so entropy must not differ by coder.
    (lyon, paris), legend = get_layer(client, "entropy")
    shares = np.array([2, 1, 1, 1]) / 5
    assert lyon["value"] == paris["value"] == pytest.approx(-shares @ np.log2(shares))
    assert "leaves out dog walking" in legend["caution"]

    cells = table("cells").sort_values("lat")
    assert cells["dog_walking"].fillna(-1).tolist() == [1, -1]
    objects = table("persons").query("person_id == '3'").set_index("sideview_id")["objects"]
    assert objects.to_dict() == {"paris": "luggage", "lyon": "dog|luggage"}


def test_a_correction_shows_for_its_person_but_makes_no_share(coded_by, client, table):
    coded_by("siglip", "siglip")
    body = {
        "view": Sideview.objects.get(key="paris").pk,
        "person_id": "0",
        "codes": {"age_group": "child", "objects": "dog"},
    }
    assert client.post(API_URL + "corrections/", body, "application/json").status_code == 200
    (person,) = table("persons").dropna(subset="child").to_dict("records")
    assert (person["age_group"], person["child"]) == ("child", True)
    assert (person["objects"], person["activity"]) == ("dog", "dog_walking")
    assert [cell["value"] for cell in get_layer(client, "child")[0]] == [None, None]


def test_entropy_needs_half_of_the_activities():
    objects = ["goods_for_sale", "instrument", "tools", "food_or_drink", "dog", "phone"]
    assert Coverage.from_values({"objects": objects}).measures("entropy")
    assert not Coverage.from_values({"objects": [*objects, "shopping_bag"]}).measures("entropy")


def test_a_misspelled_value_is_rejected():
    with pytest.raises(ValueError, match="objects has no value 'stroller'"):
        Coverage.from_values({"objects": ["stroller"]})


def test_a_filter_on_what_is_not_measured_is_refused_and_not_empty(coded_by, client):
    coded_by("partial", "partial")
    for query in ("age_group=child", "age_group=unclear", "flag=child", "activity=dog_walking"):
        response = client.get(f"{API_URL}persons/?{query}")
        assert (response.status_code, "does not measure" in response.text) == (400, True), query
    assert client.get(f"{API_URL}persons/?objects=phone").json()["count"] == 2


def test_an_import_measures_only_what_its_columns_give(imported, client, table):
    person = {"sideview_id": "v", "lat": PARIS[0], "lon": PARIS[1], "person_id": "1"}
    box = {"x1": 0, "y1": 0, "x2": 40, "y2": 100}
    layers = ("child", "dog_walking", "crosswalk", "sitting_count", "cycling_count", "passing")
    layers += ("in_group_share", "entropy")
    cases = [
        ({"age_group": "child"}, {}),
        ({"age_group": "child", "zone": "unclear"} | box, {"child": 1}),
        ({"objects": "", "group_id": ""}, {"dog_walking": 0, "in_group_share": 0, "entropy": 0}),
        (WALKER, {"crosswalk": 0, "sitting_count": 0, "passing": 1, "entropy": 0}),
    ]
    for columns, expected in cases:
        imported([person | columns])
        values = {layer: get_layer(client, layer)[0][0]["value"] for layer in layers}
        assert values == dict.fromkeys(layers) | expected, columns
    assert "imported table lacks" in get_layer(client, "child")[1]["caution"]
    assert "everyone counts as alone in the SDI" in get_layer(client, "sdi")[1]["caution"]
    assert table("persons")["child"].isna().all()
    assert table("sideviews")[["cycling_count", "in_group_count"]].isna().all(axis=None)
    assert client.get("/studies/s/findings/").status_code == 200


@pytest.mark.parametrize("kind", ["dinov2", "siglip", "vllm"])
def test_importing_an_export_keeps_what_is_unmeasured(coded_by, imported, table, kind):
    coded_by(kind, kind)
    expected = table("cells")[list(ENTROPY_BINS)]
    assert expected["using_phone"].isna().all() == (kind != "vllm")
    imported(table("persons").to_csv(index=False), study="copy")
    actual = table("cells", study="copy")[list(ENTROPY_BINS)]
    pd.testing.assert_frame_equal(actual.isna(), expected.isna())


def test_the_upgrade_records_what_a_stored_import_lacks(imported):
    imported([{"sideview_id": "v", "lat": PARIS[0], "lon": PARIS[1], "group_id": "g"} | WALKER])
    expected = Sideview.objects.get().model_set
    stored_set = register_origin(expected.detector)
    Sideview.objects.update(model_set=stored_set)
    expected.delete()
    migration = import_module("sidewalk_app.studies.migrations.0015_missing_inputs")
    migration.record_missing_inputs(apps, SimpleNamespace(connection=connection))
    model_set = Sideview.objects.get().model_set
    assert (model_set.coder, model_set.missing_inputs) == (expected.coder, expected.missing_inputs)
    assert "box" in model_set.missing_inputs
