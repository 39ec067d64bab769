"""The real models on real photos, in processes of their own."""

import io
import re
import shutil
import socket
import subprocess
import sys

import pandas as pd
import psutil
import pytest

from pipeline.imagery.boxes import compute_iou
from pipeline.taxonomy import BOX
from tests.support.marks import write_photo
from tests.support.sites import Site, wait_until

pytestmark = pytest.mark.sqlite_only


def export_table(site, name):
    path = site.data / f"{name}.csv"
    site.run("export", "--study", "panoramas", "--table", name, "--output", path)
    return pd.read_csv(path)


def download_table(site, name):
    """Like `export_table`, but from the running server, which saves starting a process."""
    content = site.get(f"/api/studies/panoramas/export/?format=csv&table={name}")
    return pd.read_csv(io.BytesIO(content))


def compute_stationary_share(people):
    return (people["coded_locomotion"] == "stationary").mean()


@pytest.fixture(scope="module")
def analyzed_site(shared, tmp_path_factory, database_template):
    """A running site with the analyzed study "panoramas"."""
    with Site(tmp_path_factory.mktemp("real") / "data", database_template) as site:
        assert "5 of 5 photos analyzed" in site.run("analyze", shared / "panoramas").stdout
        shutil.copytree(site.data, site.data.with_name("copy"))
        site.serve("--no-worker")
        yield site


@pytest.fixture
def copied_site(analyzed_site, tmp_path):
    """A running copy of `analyzed_site`, which a test may change."""
    shutil.copytree(analyzed_site.data.with_name("copy"), tmp_path / "data")
    with Site(tmp_path / "data") as site:
        site.serve()
        yield site


def test_people_are_detected_once_each_without_false_rare_codes(analyzed_site):
    people = download_table(analyzed_site, "persons")
    assert 20 <= len(people) <= 50
    assert people["file"].nunique() == 5
    for _, view in people.groupby("sideview_id"):
        boxes = view[BOX].to_numpy()
        assert (compute_iou(boxes, boxes) > 0.51).sum() == len(boxes)
    assert not people["objects"].fillna("").str.contains("instrument|dog|goods").any()
    assert not people["wheelchair_user"].any()
    assert (people["conveyance"] == "bicycle").any()
    assert (people["activity"] == "passing").mean() > 0.5


def test_serve_finishes_the_rest_after_being_killed(analyzed_site, site, shared):
    def get_done_count():
        return site.get_study_json("panoramas/")["done"]

    server = site.serve(shared / "panoramas")
    wait_until(get_done_count)
    worker = psutil.Process(server.pid).children()[-1]
    server.kill()
    wait_until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE, 30)
    assert "pending" in set(export_table(site, "photos")["status"])

    server = site.serve()
    wait_until(lambda: psutil.Process(server.pid).children())[-1].kill()
    wait_until(lambda: "5 of 5 photos analyzed" in site.log.read_text())
    for name in ("persons", "cells"):
        pd.testing.assert_frame_equal(
            download_table(site, name), download_table(analyzed_site, name)
        )


def test_a_cell_shows_its_real_views(analyzed_site, page):
    page.goto(f"{analyzed_site.url}/studies/panoramas/")
    page.locator(".places button").first.click()
    with page.expect_response("**/panels/view/*"):
        page.locator("[data-view]").first.click()
    page.wait_for_selector("#view-dialog .person")
    image = page.request.get(analyzed_site.url + page.get_attribute("#view-dialog image", "href"))
    assert image.headers["content-type"] == "image/jpeg"
    assert (
        page.locator("#view-dialog .person").count()
        == page.locator(".people tr[data-person]").count()
    )


def test_a_notebook_needs_no_django_and_gets_the_same_people(analyzed_site, shared):
    file_name = "4e13d11f-bee3-4700-aaf4-1425942d2e69.jpg"
    script = (
        "import sys; from pipeline import analyze_photo\n"
        "people = analyze_photo(sys.argv[1])\n"
        "assert not {'django', 'torch'} & set(sys.modules)\n"
        "print(people['x1'].tolist())"
    )
    command = [sys.executable, "-c", script, shared / "panoramas" / file_name]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert output.strip() == str(
        download_table(analyzed_site, "persons").query("file == @file_name")["x1"].tolist()
    )


def test_a_model_that_cannot_be_downloaded_says_what_to_do(site, photos, tmp_path):
    write_photo(photos / "a.jpg")
    with socket.socket() as unused_socket:
        unused_socket.bind(("127.0.0.1", 0))
        offline_environment = {
            "HF_ENDPOINT": f"http://127.0.0.1:{unused_socket.getsockname()[1]}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_OFFLINE": "1",
            "SIDEWALK_MODELS": str(tmp_path / "models"),
        }
        result = site.run("analyze", photos, check=False, **offline_environment)
    assert result.returncode == 1
    assert "dinov2-small could not be downloaded" in result.stderr
    assert "SIDEWALK_MODELS" in result.stderr
    assert "Traceback" not in result.stderr
    site.run("export", "--study", "photos", "--table", "photos", "--output", tmp_path / "p.csv")
    assert pd.read_csv(tmp_path / "p.csv")["status"].tolist() == ["pending"]


def test_one_corrected_crop_does_not_recode_the_study(copied_site):
    site = copied_site
    views = site.get_study_json("panoramas/evidence/?limit=50")["results"]
    view_pk, person_id = next(
        (view["view"], person["person_id"])
        for view in views
        for person in view["persons"]
        if person["counted"] and person["posture"] == "walking"
    )
    codes = {"posture": "sitting", "locomotion": "stationary"}
    body = {"view": view_pk, "person_id": person_id, "codes": codes}
    site.send("POST", "/api/studies/panoramas/corrections/", body)
    assert site.request("POST", "/studies/panoramas/validation/refit/").status == 302
    pattern = re.compile(rb"(\d+) of (\d+)\s+people would count differently")
    match = wait_until(lambda: pattern.search(site.get("/studies/panoramas/validation/")))
    changed_count, person_count = map(int, match.groups())
    assert changed_count <= 0.1 * person_count


def test_a_refit_is_adopted_and_undone_and_a_coder_runs_in_the_background(copied_site, page):
    site = copied_site
    original_people = download_table(site, "persons")
    original_share = compute_stationary_share(original_people)
    validation_url = f"{site.url}/studies/panoramas/validation/"
    page.goto(validation_url)
    for name, value in (("crops", "1"), ("views", "0")):
        page.fill(f"[name={name}]", value)
    page.get_by_role("button", name="Draw").click()
    page.get_by_role("button", name="Run it on this benchmark").click()
    benchmark_url = page.url

    def label_everyone_as_standing(url):
        page.goto(f"{url}label/crop/")
        if not page.context.cookies()[1:]:
            page.get_by_label("Your name").fill("model-labelled")
            page.keyboard.press("Enter")
        while (
            page.wait_for_selector("#work:visible, #finished:visible").get_attribute("id") == "work"
        ):
            for key in "132113uuu":
                page.keyboard.press(key)

    label_everyone_as_standing(benchmark_url)
    wait_until(
        lambda: page.goto(benchmark_url) and page.locator("#leaderboard tbody tr").count() == 2
    )
    assert len(set(page.locator("#leaderboard strong").all_inner_texts())) == 1

    page.goto(validation_url)
    page.get_by_role("button", name="Queue the least sure").click()
    label_everyone_as_standing(
        site.url + page.get_by_role("link", name="Training pool").get_attribute("href")
    )
    page.goto(validation_url)
    page.get_by_role("button", name="Refit the coder").click()
    assert "On Benchmark 1: 1 crops" in page.inner_text("#refit")
    for button in ("Adopt it", "Go back"):
        page.get_by_role("button", name=button).click()
        page.get_by_text("being coded again").wait_for(state="detached", timeout=120_000)
        if button == "Adopt it":
            assert compute_stationary_share(download_table(site, "persons")) > original_share
    pd.testing.assert_frame_equal(download_table(site, "persons"), original_people)
