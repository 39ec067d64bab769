"""Backups, upgrades, object storage and packaging, each with the product in separate processes."""

import io
import re
import shutil
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing

import pytest
from django.apps import apps
from PIL import Image

from sidewalk_app.operations import archive_tables
from tests.support.annotators import STANDING_CODES
from tests.support.marks import write_crowd_photos, write_photo
from tests.support.sites import ROOT, Site, wait_until

# Models whose rows are transient, or are recreated by migrations.
UNARCHIVED_MODELS = {
    "ContentType",
    "Job",
    "Lease",
    "LoginAttempt",
    "Permission",
    "QueuedMessage",
    "Session",
    "Worker",
}


@pytest.fixture
def laptop(tmp_path, photos, database_template):
    """A site with the analyzed study "s". It uses SQLite even if the other sites use PostGIS."""
    write_crowd_photos(photos, 3)
    environment = {"DATABASE_URL": "", "CELERY_BROKER_URL": "", **Site.mark_environment}
    with Site(tmp_path / "laptop", database_template, **environment) as site:
        site.run("analyze", photos, "--study", "s")
        yield site


@pytest.fixture
def bucket_environment():
    """The variables that make a site store its files in a mock S3 server on loopback."""
    # Deferred for start-up time: only one test needs them.
    import boto3
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        host, port = server.get_host_and_port()
        url = f"http://{host}:{port}"
        client = boto3.client(
            "s3", "us-east-1", endpoint_url=url, aws_access_key_id="a", aws_secret_access_key="b"
        )
        client.create_bucket(Bucket="city")
        yield {
            "AWS_ENDPOINT_URL": url,
            "AWS_ACCESS_KEY_ID": "a",
            "AWS_SECRET_ACCESS_KEY": "b",
            "SIDEWALK_STORAGE": "s3://city/sidewalk",
        }
    finally:
        server.stop()


def download_first_image(site, study):
    return site.get(site.get_study_json(f"{study}/evidence/")["results"][0]["image"])


def download_study_state(site, study):
    """Return the exports, labels, first image and accuracy of `study` from the running `site`."""
    validation_html = site.get(f"/studies/{study}/validation/").decode()
    benchmark_id = re.search(r"/benchmarks/(\d+)/", validation_html)[1]
    benchmark_path = f"{study}/benchmarks/{benchmark_id}/"
    return {
        "exports": site.download_exports(study),
        "labels": site.get(f"/studies/{benchmark_path}files/coders.csv"),
        "image": download_first_image(site, study),
        "accuracy": site.get_study_json(benchmark_path)["leaderboard"][0]["accuracy"],
    }


def test_a_backup_covers_every_table():
    models = [model for model in apps.get_models() if model.__name__ not in UNARCHIVED_MODELS]
    labels = {model._meta.label for model in models}
    archived_labels = set(archive_tables.list_table_labels(is_full_backup=True))
    assert labels - archived_labels == {"studies.ModelSet", "auth.Group"}


@pytest.mark.sqlite_only
def test_a_study_moves_to_a_server_whose_backup_restores_equal(laptop, site, photos, tmp_path):
    laptop.serve("--no-worker")
    queue_path = laptop.draw_benchmark("s")
    for item in laptop.send("POST", queue_path)["items"]:
        laptop.send("PUT", item["url"], {"answers": STANDING_CODES, "state": "done"})
    expected_state = download_study_state(laptop, "s")
    study_archive = tmp_path / "s.zip"
    laptop.run("backup", study_archive, "--study", "s")
    shutil.rmtree(photos)

    site.run("restore", study_archive)
    assert "already a study" in site.run("restore", study_archive, check=False).stderr
    site.run("restore", study_archive, "--study", "moved")
    site.serve("--no-worker")
    assert download_study_state(site, "moved") == expected_state
    reanalysis = site.run("analyze", "--study", "moved", "--again", **site.mark_environment)
    assert "3 of 3 photos analyzed." in reanalysis.stdout

    full_backup = tmp_path / "all.zip"
    site.run("backup", full_backup)
    assert "only where there is no study" in site.run("restore", full_backup, check=False).stderr
    with Site(tmp_path / "empty") as restored_site:
        restored_site.run("restore", full_backup)
        restored_site.serve("--no-worker")
        assert download_study_state(restored_site, "moved") == expected_state
        assert download_study_state(restored_site, "s") == expected_state
        restored_site.run("simulate", "--study", "later", "--views", 10)

    truncated_archive = tmp_path / "truncated.zip"
    truncated_archive.write_bytes(study_archive.read_bytes()[:-999])
    assert "damaged" in site.run("restore", truncated_archive, check=False).stderr


def test_older_data_is_copied_then_upgraded_and_newer_data_is_refused(laptop, tmp_path):
    def export_persons():
        laptop.run("export", "--study", "s", "--table", "persons", "--output", tmp_path / "p.csv")
        return (tmp_path / "p.csv").read_text()

    expected_persons = export_persons()
    laptop.run("migrate", "studies", "0002")
    assert export_persons() == expected_persons
    (copy_path,) = laptop.data.glob("before-upgrade-*.sqlite3")
    with closing(sqlite3.connect(copy_path)) as old_database:
        columns = [row[1] for row in old_database.execute("PRAGMA table_info(studies_photo)")]
        assert "stored" not in columns
        assert old_database.execute("SELECT count(*) FROM studies_person").fetchone() == (30,)

    with closing(sqlite3.connect(laptop.data / "sidewalk.sqlite3")) as database, database:
        database.execute(
            "INSERT INTO django_migrations (app, name, applied) "
            "VALUES ('studies', '0099_later', '2030-01-01')"
        )
    assert "newer release" in laptop.run("serve", check=False).stderr


def test_a_remote_worker_needs_only_the_bucket(bucket_environment, site, photos, tmp_path):
    site.env |= bucket_environment | site.mark_environment
    write_crowd_photos(photos, 2)
    site.serve(photos, "--study", "s", "--no-worker")
    shutil.rmtree(photos)
    assert b"No worker takes it" in site.get("/status/")

    # With SQLite, the database is in the data directory, so the worker has to share that.
    worker_data = tmp_path / "other" if site.env.get("DATABASE_URL") else site.data
    site.start("worker", "--queues", "cpu", SIDEWALK_DATA=str(worker_data))
    wait_until(lambda: site.get_study_json("s/")["done"] == 2, 90)
    assert Image.open(io.BytesIO(download_first_image(site, "s"))).width == 760

    site.run("backup", tmp_path / "all.zip")
    with zipfile.ZipFile(tmp_path / "all.zip") as archive:
        assert sum(name.startswith("media/") for name in archive.namelist()) == 4
    assert not (site.data / "media").exists()


def test_the_wheel_analyzes_and_serves_outside_the_checkout(tmp_path, photos):
    source = tmp_path / "source"
    target = tmp_path / "installed"
    ignored = shutil.ignore_patterns(".*", "*.egg-info", "build", "node_modules")
    shutil.copytree(ROOT, source, ignore=ignored)
    pip_install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
    subprocess.run([*pip_install, "--target", target, source], check=True)
    assert (target / "pipeline" / "models" / "heads.npz").exists()
    shutil.rmtree(source)
    shutil.copytree(ROOT / "tests", target / "tests")
    write_photo(photos / "a.jpg", marks=[(100, 100, 130, 200)])

    environment = Site.mark_environment | {"PYTHONPATH": str(target)}
    with Site(tmp_path / "data", **environment) as site:
        # -P keeps the working directory, which is the checkout, out of sys.path.
        site.command = [sys.executable, "-P", "-m", "django"]
        settings_text = site.run("diffsettings", "--settings", "sidewalk_app.settings").stdout
        assert str(target) in settings_text
        assert str(ROOT / "sidewalk_app") not in settings_text

        site.command = [sys.executable, target / "bin" / "sidewalk"]
        site.serve(photos)
        wait_until(lambda: site.get_study_json("photos/cells/")["cells"], 90)
        assert b"js/entries/map.js" in site.get("/studies/photos/")
        assert site.get("/static/js/entries/map.js")
