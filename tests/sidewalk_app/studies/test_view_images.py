"""Viewers and reports get a blurred image or none, whatever state the study is in."""

import base64
import io
import re
from itertools import pairwise

import pytest
from django.contrib.auth.models import User
from PIL import Image

from sidewalk_app.accounts.models import Membership, Role
from sidewalk_app.core import media
from sidewalk_app.maps import figures, report
from sidewalk_app.studies.models import Person, Sideview, Study
from sidewalk_app.studies.reanalysis import request_reanalysis
from tests.support.gratings import build_grating, measure_contrast
from tests.support.marks import write_photo

SIZE = (640, 480)


@pytest.fixture
def sideview(analyze, photos, monkeypatch):
    """Analyze views of equal count and different SDI, which the report shows side by side."""
    for index, spacing in enumerate([140, 140, 34, 34]):
        marks = [
            (left, 100, left + 24, 220 + index) for left in range(20, 20 + 4 * spacing, spacing)
        ]
        write_photo(photos / f"{index}.jpg", SIZE, marks, at=(48 + index / 10, 2))
    analyze()
    # The report's figures take most of its time, and hold no photo.
    monkeypatch.setattr(figures.ReportFigure, "encode", lambda *_: b"")
    monkeypatch.setattr(report, "list_map_layers", lambda _: [])
    return Sideview.objects.first()


@pytest.fixture
def request_image(sideview, client, settings):
    def request_as(role):
        settings.ACCOUNTS = True
        user = User.objects.create_user(role.name)
        Membership.objects.create(user=user, study=sideview.study, role=role)
        client.force_login(user)
        return client.get(f"/studies/s/views/{sideview.pk}.jpg")

    return request_as


@pytest.fixture
def export_report_images(sideview, client, monkeypatch):
    def export(concurrent_change):
        """Run `concurrent_change` after the report chooses its views, before it embeds them."""
        build_context = report.build_findings_context

        def build_context_then_change(*arguments):
            context = build_context(*arguments)
            assert context["contrasts"]
            concurrent_change()
            return context

        monkeypatch.setattr(report, "build_findings_context", build_context_then_change)
        html = b"".join(client.get("/api/studies/s/export/?table=report&format=html"))
        return [base64.b64decode(data) for data in re.findall(rb'image/jpeg;base64,([^"]+)', html)]

    return export


def store_images_without_regions(period=4):
    """Replace every image with a grating, encoded as release 0.3.0 did."""
    buffer = io.BytesIO()
    Image.fromarray(build_grating(period, SIZE)).save(buffer, "JPEG", quality=82)
    for sideview in Sideview.objects.all():
        media.write_file(sideview.image_name, buffer.getvalue())


def delete_results():
    Person.objects.all().delete()
    Sideview.objects.update(width=None, height=None)


def measure_head_edge(jpeg):
    """Return the largest step in green across the first mark's head: about 60 if it is sharp."""
    row = Image.open(io.BytesIO(jpeg)).getchannel("G").crop((10, 106, 54, 107)).tobytes()
    return max(abs(left - right) for left, right in pairwise(row))


def test_a_report_is_blurred_while_analyze_again_starts(export_report_images):
    images = export_report_images(lambda: request_reanalysis(Study.objects.get()))
    assert max(map(measure_head_edge, images)) < 20


def test_a_report_is_blurred_without_person_rows(export_report_images):
    assert max(map(measure_head_edge, export_report_images(delete_results))) < 20


def test_a_report_omits_images_with_neither_regions_nor_results(export_report_images):
    store_images_without_regions()
    assert export_report_images(delete_results) == []


def test_a_report_omits_the_images_of_deleted_views(export_report_images):
    assert export_report_images(Sideview.objects.all().delete) == []


def test_an_annotator_gets_the_sharp_image(request_image):
    assert measure_head_edge(request_image(Role.ANNOTATOR).content) > 40


def test_an_image_without_regions_is_blurred_where_plates_may_be(request_image):
    store_images_without_regions()
    assert measure_contrast(request_image(Role.VIEWER).content, (100, 300, 540, 400)) < 0.1


def test_an_image_without_regions_is_blurred_by_its_stored_people(request_image, sideview):
    store_images_without_regions(period=20)
    sideview.persons.update(x1=200, y1=40, x2=380, y2=480)
    assert measure_contrast(request_image(Role.VIEWER).content, (250, 40, 330, 120)) < 0.1


def test_a_damaged_image_is_withheld_from_a_viewer(request_image, sideview):
    media.write_file(sideview.image_name, media.read_file(sideview.image_name)[:2000])
    assert request_image(Role.VIEWER).status_code == 404


def test_a_cached_image_is_not_reused_for_other_credentials(request_image):
    vary = request_image(Role.ANNOTATOR).headers["Vary"]
    assert {"Cookie", "Authorization"} <= set(vary.split(", "))
