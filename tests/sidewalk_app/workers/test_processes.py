"""Workers in processes of their own: time slices, queues, crashes and outages."""

import json
import struct
import sys
import zlib

import pytest

from benchmarks import faults
from tests.support import servers
from tests.support.dependencies import require_dependency
from tests.support.marks import write_crowd_photos, write_photo
from tests.support.plugin import POISON_WIDTH
from tests.support.sites import wait_until


def test_a_photo_that_kills_its_worker_is_set_aside_alone(site, photos):
    write_crowd_photos(photos, 4)
    write_photo(photos / "0-poison.jpg", (POISON_WIDTH, 480))
    site.serve(photos, **site.mark_environment)
    wait_until(lambda: not site.get_study_json("photos/")["pending"], 240)
    failed = [
        row for row in site.get_study_json("photos/photos/")["results"] if row["status"] != "done"
    ]
    assert [row["file"] for row in failed] == ["0-poison.jpg"]
    assert "died 4 times" in failed[0]["problem"]
    assert b"died 4 times" in site.get("/status/")
    assert json.loads(site.get("/health/")) == dict.fromkeys(
        ("database", "broker", "storage"), "ok"
    )


def test_a_short_job_does_not_wait_for_a_city_and_gpu_work_waits_for_its_queue(site, tmp_path):
    site.env |= site.mark_environment | {"MARK_DELAY": "1", "MARK_CONCURRENCY": "1"}
    for name, photo_count, options in (
        ("city", 200, []),
        ("gpu", 1, ["--coder", "gpu"]),
        ("short", 1, []),
    ):
        write_crowd_photos(tmp_path / name, photo_count, people=1)
        site.serve(tmp_path / name, "--no-worker", *options)
        if name == "gpu":
            site.start("worker", "--queues", "cpu")
            wait_until(lambda: site.get_study_json("city/")["done"], 90)
    wait_until(lambda: site.get_study_json("short/")["done"], 60)
    assert site.get_study_json("city/")["pending"] > 100
    assert site.get_study_json("gpu/")["pending"] == 1
    assert site.get_study_json("gpu/")["problem"] == ""


@pytest.mark.sqlite_only
@pytest.mark.parametrize("setup", ["laptop", "team"])
def test_faults_change_no_export_and_lose_no_label(setup):
    require_dependency(
        setup == "laptop" or servers.ARE_INSTALLED,
        "PostgreSQL with PostGIS, and Redis, are not installed.",
    )
    result = faults.run_with_faults(setup, photo_count=30, kill_count=3, fill_disk=False)
    assert result.equal
    assert result.confirmed
    assert not result.missing


@pytest.mark.sqlite_only
def test_input_past_a_limit_is_refused_under_a_memory_cap(site, photos, tmp_path):
    def build_chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = build_chunk(b"IHDR", struct.pack(">IIBBBBB", 60_000, 60_000, 8, 2, 0, 0, 0))
    (photos / "wide.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + build_chunk(b"IDAT", b"x"))
    for path, size in (
        (photos / "heavy.jpg", 4e8),
        (tmp_path / "heavy.csv", 2e9),
        (tmp_path / "area.geojson", 5e9),
    ):
        with path.open("wb") as file:
            file.truncate(int(size))
    (tmp_path / "long.csv").write_bytes(b"sideview_id,lat,lon\n" + b"a,1,1\n" * 10_000_001)
    cap = "import resource; resource.setrlimit(resource.RLIMIT_DATA, (2 << 30,) * 2); "
    site.command = [sys.executable, "-c", cap + "from sidewalk_app.cli import main; main()"]
    output = site.run("analyze", photos).stdout
    assert "210 megapixels" in output
    assert "300 MB" in output
    for arguments, limit in (
        (["import", tmp_path / "heavy.csv"], "1000 MB"),
        (["import", tmp_path / "long.csv"], "10,000,000"),
        (["fetch", "--area", tmp_path / "area.geojson"], "100 MB"),
    ):
        assert f"the limit is {limit}" in site.run(*arguments, "--study", "s", check=False).stderr
