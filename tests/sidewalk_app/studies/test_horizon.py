"""Panoramas whose horizon is tilted without tags."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from benchmarks.rotation import rotate_panorama
from pipeline.imagery.horizon import estimate_tilt
from pipeline.imagery.photo import Sphere
from pipeline.imagery.sideviews import decode_and_find_horizon
from sidewalk_app.studies.models import Photo, Sideview

pytestmark = pytest.mark.sqlite_only


def draw_street():
    """Return a level panorama with poles, and a mark around (800, 440) in the right view."""
    image = Image.new("RGB", (2048, 1024), "gray")
    draw = ImageDraw.Draw(image)
    for x in range(20, 2048, 80):
        draw.rectangle((x, 280, x + 14, 490), "white")
    draw.rectangle((1528, 507, 1543, 559), "red")
    return image


@pytest.fixture
def tilted_photo(photos):
    rotate_panorama(draw_street(), 6, 15).save(photos / "a.jpg", quality=95)


def get_tilt():
    sphere = Photo.objects.get().sphere
    return sphere["pitch"], sphere["roll"]


@pytest.mark.parametrize(("pitch", "roll"), [(8, 0), (0, -8), (-15, 20)])
def test_a_known_tilt_is_found(pitch, roll):
    image = rotate_panorama(draw_street(), pitch, roll)
    assert estimate_tilt(image, Sphere()) == pytest.approx((pitch, roll), abs=0.7)


def test_a_level_or_unstructured_panorama_has_no_tilt():
    noise = np.random.default_rng(0).integers(0, 256, (64, 128, 3), np.uint8)
    blobs = Image.fromarray(noise).resize((2048, 1024))
    for image in (draw_street(), blobs, Image.new("RGB", (2048, 1024))):
        assert estimate_tilt(image, Sphere()) is None


@pytest.mark.parametrize(("prefix", "roll"), [("08291c85", 15), ("4d2c563d", 19), ("9f214df3", 0)])
def test_real_panoramas_are_leveled_only_if_tilted(shared, prefix, roll):
    path = next((shared / "street-photos").rglob(f"{prefix}*"))
    _, sphere = decode_and_find_horizon(path, Sphere())
    assert sphere.roll == pytest.approx(roll, rel=0.1)


def test_the_tilt_is_stored_and_adding_the_photo_again_keeps_its_views(
    tilted_photo, analyze, table
):
    analyze()
    (person,) = table("persons").itertuples()
    center = [(person.x1 + person.x2) / 2, (person.y1 + person.y2) / 2]
    assert center == pytest.approx([800, 440], abs=8)
    sideview_pks = set(Sideview.objects.values_list("pk"))

    analyze()

    assert get_tilt() == pytest.approx((6, 15), abs=0.7)
    assert set(Sideview.objects.values_list("pk")) == sideview_pks


def test_a_table_that_states_a_level_camera_replaces_the_estimate(tilted_photo, analyze, tmp_path):
    analyze()
    (tmp_path / "tilt.csv").write_text("file,pitch,roll\na.jpg,0,0\n")
    analyze("--metadata", tmp_path / "tilt.csv")
    assert get_tilt() == (0, 0)


def test_reanalysis_keeps_the_framing_of_stored_results(tilted_photo, analyze):
    analyze()
    Photo.objects.update(sphere=Photo.objects.get().sphere | {"pitch": 0.0, "roll": 0.0})
    analyze("--again")
    assert get_tilt() == (0, 0)
