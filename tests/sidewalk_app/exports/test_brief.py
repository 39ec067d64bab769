"""The PDF brief, through the command and its page."""

import json

import pytest
import shapely
from django.core.management import CommandError

from sidewalk_app.analytics.selection import Selection
from sidewalk_app.exports.brief.content import build_document
from sidewalk_app.exports.brief.options import MAX_NOTES_LENGTH, MAX_TITLE_LENGTH, BriefOptions
from sidewalk_app.studies.models import Study
from tests.support.documents import read_pdf_pages
from tests.support.marks import build_view_rows

pytestmark = pytest.mark.sqlite_only

BRIEF_URL = "/studies/s/brief/"
MARKUP = '#read("content.json") *b* $x$ <i> @ref \\'
STREET_COUNT = 12


def build_street_rows():
    """Return ten visits to each street. People sit together on street 3, and crowd street 7."""
    groups_by_street = {3: [(3, "seated"), (1, "moving")], 7: [(1, "moving")] * 9}
    rows = []
    for street in range(STREET_COUNT):
        for day in range(1, 11):
            groups = groups_by_street.get(street, [(2, "moving"), (1 + day % 2, "standing")])
            rows += build_view_rows(
                f"{street}-{day}",
                groups,
                at=(48.85 + street / 200, 2.35),
                captured_at=f"2025-05-{day:02}T12:30:00+02:00",
                heading=0,
                side="left",
            )
    return rows


@pytest.fixture
def streets(imported, sidewalk, tmp_path):
    """The study `s`, with named streets that run from west to east, inside one area."""
    imported(build_street_rows())
    shapes = {
        f"Rue {street}": shapely.LineString([(lon, 48.85 + street / 200) for lon in (2.349, 2.351)])
        for street in range(STREET_COUNT)
    }
    shapes[f"Quartier {MARKUP}"] = shapely.box(2.3, 48.8, 2.4, 49)
    features = [
        {
            "type": "Feature",
            "geometry": shapely.geometry.mapping(shape),
            "properties": {"name": name},
        }
        for name, shape in shapes.items()
    ]
    path = tmp_path / "streets.geojson"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    sidewalk("layer", path, "--study", "s")


def test_the_brief_names_the_streets_and_fits_two_pages(streets, sidewalk, table, tmp_path):
    title = f"{MARKUP} {'Wide words ' * 20}"[:MAX_TITLE_LENGTH]
    notes = f"{MARKUP}\n{'A long note.\n' * 100}"[:MAX_NOTES_LENGTH]
    comparison = (
        "http://127.0.0.1:8000/studies/s/compare/?by=dates&a_to=2025-05-05&b_from=2025-05-06"
    )
    options = ["--title", title, "--notes", notes, "--comparison", comparison, "--paper", "letter"]
    path = tmp_path / "brief.pdf"
    sidewalk("export", "--study", "s", "--table", "brief", "--output", path, *options)

    first, second, *appendix_pages = read_pdf_pages(path)
    assert first.startswith(MARKUP)
    assert "120 views from 120 photos, taken on 10 days from 1 May 2025 to 10 May 2025" in first
    assert "number 1 on the map: Rue 3, north side. It scores 7.0" in first
    assert "mostly pass 2 Rue 7, north side" in first
    assert "Like for like" in first
    assert MARKUP in second
    assert "How far to trust this" in second
    for term in ("linger", "traffic", "shrunk", "h3", "rho", "decoupling"):
        assert term not in f"{first} {second}".lower()

    assert appendix_pages[0].startswith("Appendix")
    appendix = " ".join(appendix_pages)
    area = table("areas").iloc[0]
    assert f"120 {area['count']:.1f}" in appendix
    assert f"{area['sdi']:.2f} ({area['sdi_low']:.2f} to" in appendix
    for paper_value in ("102,514", "0.168", "0.264", "0.24", "0.998", "4.22", "88.5%", "80.64%"):
        assert paper_value in appendix


def test_a_brief_on_one_view_claims_no_ranking(imported, client):
    imported(build_view_rows("v", [(2, "seated")]))
    response = client.get(BRIEF_URL, {"download": "pdf"})
    first, second, *_ = read_pdf_pages(b"".join(response.streaming_content))
    assert "too few photos to say where people gather" in first
    assert "1 view has no date" in first
    assert "rests on 1 visit" in second

    response = client.get(BRIEF_URL, {"period": "weekend_midday"})
    assert "There is nothing to report yet." in response.text


def test_a_simulated_brief_is_marked_on_every_page(sidewalk, client):
    sidewalk("simulate", "--study", "s", "--views", 200)
    parameters = {"table": "brief", "format": "pdf", "date_to": "2000-01-01"}
    response = client.get("/api/studies/s/export/", parameters)
    pages = read_pdf_pages(b"".join(response.streaming_content))
    assert len(pages) == 2
    assert all("SIMULATED DATA" in page for page in pages)


def test_invalid_options_are_named_and_the_form_keeps_its_text(
    imported, client, sidewalk, tmp_path
):
    imported(build_view_rows("v", [(1, "moving")]))
    parameters = {"notes": "My notes", "comparison": "treated=area:9&date=2025-01-01"}
    response = client.get(BRIEF_URL, parameters | {"download": "pdf"})
    assert response.status_code == 400
    assert "My notes" in response.text
    assert "The study has no area" in response.text

    path = tmp_path / "brief.pdf"
    options = ["--study", "s", "--table", "brief", "--output", path]
    with pytest.raises(CommandError, match=r"title: .* 120 characters"):
        sidewalk("export", *options, "--title", "x" * (MAX_TITLE_LENGTH + 1))
    with pytest.raises(CommandError, match="has no streets"):
        sidewalk("export", *options, "--unit", "segments")
    assert not path.exists()


def test_the_map_of_distant_cities_shows_the_first_place_up_close(imported):
    imported(
        build_view_rows("paris", [(3, "seated")])
        + build_view_rows("lyon", [(1, "moving")], at=(45.76, 4.84))
    )
    content = build_document(
        Selection(Study.objects.get()), 9, 9, BriefOptions(), include_appendix=False
    ).content
    assert [marker["marker"] for marker in content["map"]["markers"]] == ["1"]
    assert "only those around 1" in content["map"]["legend"]["note"]
