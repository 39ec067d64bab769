"""Drawing a benchmark, and the pages that list benchmarks and runs."""

import shutil

import pandas as pd
import pytest

from sidewalk_app.annotation.models import Benchmark
from tests.support.annotators import ADULT_CODES, STANDING_CODES, Annotator
from tests.support.benchmark_files import download_table, upload_file


def test_a_draw_is_seeded_stratified_and_weighted(draw_benchmark, client):
    first = download_table(client, draw_benchmark(crops=18, seed=1))
    same_seed = download_table(client, draw_benchmark(crops=18, seed=1))
    other_seed = download_table(client, draw_benchmark(crops=18, seed=2))
    pd.testing.assert_frame_equal(first, same_seed)
    assert not first.equals(other_seed)
    assert first.groupby("stratum")["weight"].sum().tolist() == pytest.approx([10] * 6)
    assert len(download_table(client, draw_benchmark(crops=999))) == 60


def test_a_benchmark_survives_reanalysis_and_deleted_originals(
    draw_benchmark, client, analyze, photos
):
    url = draw_benchmark(crops=5)
    ana = Annotator("ana", url)
    ana.save_label(ana.fetch_items()[0], STANDING_CODES)
    expected = download_table(client, url)
    analyze("--again")
    shutil.rmtree(photos)
    pd.testing.assert_frame_equal(download_table(client, url), expected)
    for kind in ("crop", "image"):
        assert client.get(ana.fetch_items()[0][kind])["Content-Type"] == "image/jpeg"


def test_an_invalid_draw_returns_the_form_with_its_input(draw_benchmark, client):
    response = client.post("/studies/s/validation/draw/", {"name": "Spring", "crops": 0})
    assert response.status_code == 400
    assert list(response.context["form"].errors) == ["crops"]
    assert 'value="Spring"' in response.text
    assert "greater than or equal to 1" in response.text

    response = client.post("/studies/s/validation/draw/", {"crop": 5})
    assert "There is no field crop." in response.text
    assert not Benchmark.objects.filter(is_pool=False).exists()


def test_list_pages_make_a_constant_number_of_queries(
    draw_benchmark, client, django_assert_num_queries
):
    for crop_count in (1, 4):
        url = draw_benchmark(crops=crop_count, views=crop_count)
        ana = Annotator("ana", url)
        ana.label_all(lambda _: ADULT_CODES)
        ana.label_all(lambda _: {"people": []}, "view")
        answers = client.get(f"{url}files/labels.csv").text
        for _ in range(crop_count):
            upload_file(client, url, "answers", answers)
        run_id = Benchmark.objects.filter(is_pool=False).first().runs.first().pk
        expected_query_counts = {
            "/studies/s/validation/": 18,
            url: 19,
            f"{url}adjudicate/": 3,
            f"{url}runs/{run_id}/?dimension=posture&label=walking&answer=walking": 4,
        }
        for path, query_count in expected_query_counts.items():
            # The first request creates the training pool and fills the caches.
            client.get(path)
            with django_assert_num_queries(query_count):
                assert client.get(path).status_code == 200
