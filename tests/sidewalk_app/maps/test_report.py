"""What the findings and the PNG may say about a place."""

import io

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_rgb
from PIL import Image

from pipeline.measures.findings import rank_corridor_cells
from sidewalk_app.maps import legends
from sidewalk_app.maps.map_frame import MapFrame
from tests.support.marks import build_view_rows

pytestmark = pytest.mark.sqlite_only
API_URL = "/api/studies/s/"
MAP_BACKGROUND = "#eef0ef"


def add_area(client, name, bounds):
    body = {"name": name, "geometry": shapely.geometry.mapping(shapely.box(*bounds))}
    assert client.post(f"{API_URL}areas/", body, "application/json").status_code == 201


def test_a_busy_place_near_the_mean_is_no_corridor():
    cells = pd.DataFrame(
        {"name": ["passing", "near the mean", "social"], "sdi": [1.2, 1.8, 3], "count": [9, 9, 1]}
    )
    decoupling = cells["sdi"] - 2
    cells = cells.assign(views=10, thin=False, decoupling=decoupling, decoupling_shrunk=decoupling)
    assert rank_corridor_cells(cells)["name"].tolist() == ["passing"]


def test_cells_have_distinct_labels_and_an_area_has_its_own_figure(sidewalk, client):
    sidewalk("simulate", "--study", "s", "--views", 3000)
    add_area(client, "Downtown", (-75, 40, -73, 41))
    findings = client.get(f"{API_URL}findings/?resolution=8").json()
    labels = [row["place_label"] for row in findings["lingering"] + findings["corridors"]]
    assert len(set(labels)) == len(labels) > 1
    assert all(label.startswith("A cell in Downtown") for label in labels)
    (area,) = client.get("/studies/s/findings/").context["areas"]["rows"]
    assert (area["place_label"], area["sdi"]) == ("Downtown", findings["overall"]["sdi"])


def test_a_flat_photo_is_never_paired_with_a_sideview(imported, client):
    scenes = [
        ("flat", [(4, "seated")]),
        ("left", [(1, "moving")] * 4),
        ("right", [(2, "moving")] * 2),
        ("left", [(1, "moving")] * 30),
    ]
    rows = []
    for index, (side, groups) in enumerate(scenes):
        rows += build_view_rows(index, groups, at=(48 + index / 10, 2), side=side)
    imported(rows)
    (pair,) = client.get(f"{API_URL}findings/?kind=all").json()["contrasts"]
    assert [view["side"] for view in pair] == ["left", "right"]


def test_the_png_shows_the_requested_bbox_or_else_the_areas_with_views(imported, client):
    imported(build_view_rows("v", [(2, "moving")], at=(48, 2)))
    add_area(client, "Seen", (1.99, 47.99, 2.01, 48.01))
    add_area(client, "Far", (10, 40, 12, 42))

    def count_colored_pixels(**parameters):
        parameters |= {"table": "map", "format": "png", "unit": "areas", "layer": "coverage"}
        image = Image.open(io.BytesIO(client.get(f"{API_URL}export/", parameters).getvalue()))
        pixels = np.asarray(image.convert("RGB"), int)[200:1000, 100:1100]
        return (np.ptp(pixels, axis=2) > 15).mean()

    assert count_colored_pixels() > 0.4
    assert count_colored_pixels(bbox="9,39,13,43") < 0.01


def test_no_middle_or_zero_class_has_the_color_of_the_background():
    decoupling_classes = legends.build_classes("decoupling", [-3, -2, -1, 1, 2, 3])
    colors = [entry["color"] for entry in (*decoupling_classes, *legends.build_spot_classes())]
    for color in (*colors, *legends.BIVARIATE_COLORS, legends.ZERO_COLOR):
        assert np.abs(np.subtract(to_rgb(color), to_rgb(MAP_BACKGROUND))).max() > 0.1, color


@given(
    st.floats(-180, 180),
    st.floats(-80, 80),
    st.lists(st.tuples(st.floats(-2, 2), st.floats(-2, 2)), min_size=1),
)
def test_a_frame_holds_its_positions_even_across_the_antimeridian(lon, lat, offsets):
    positions = (np.add(offsets, [lon, lat]) + 180) % 360 - 180
    frame = MapFrame.from_positions(positions, aspect=1.5)
    assert (np.abs(frame.project(positions)) <= frame.half_size).all()
    assert frame.half_size[0] < 400_000
