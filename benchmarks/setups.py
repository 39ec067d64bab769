"""The laptop and team server set-ups, with stub models that detect painted marks as people."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from tests.support.marks import PARIS, WALKER_CODES, write_photo
from tests.support.servers import run_team_servers
from tests.support.sites import Site

SETUPS = ("laptop", "team")
# One valid answer for every dimension of a crop.
CROP_ANSWERS = WALKER_CODES | {
    "support_surface": "none",
    "age_group": "adult",
    "objects": "",
    "attention": "ahead",
    "zone": "sidewalk",
}
MAX_MARK_COUNT = 9


@contextmanager
def start_site(setup: str, directory: Path, **environment: str) -> Iterator[tuple[Site, tuple]]:
    """Yield a site and its servers: none for "laptop", and the database and broker for "team"."""
    environment |= Site.mark_environment
    data_directory = directory / "data"
    if setup == "laptop":
        with Site(data_directory, DATABASE_URL="", CELERY_BROKER_URL="", **environment) as site:
            yield site, ()
        return
    # PostgreSQL may run as another user, who must be able to enter the directory.
    directory.chmod(0o755)
    with run_team_servers(directory) as (database, broker):
        environment |= {"DATABASE_URL": database.url, "CELERY_BROKER_URL": broker.url}
        with Site(data_directory, **environment) as site:
            yield site, (database, broker)


def use_checkout(site: Site, checkout: Path) -> None:
    """Make `site` run the code in `checkout`. A plugin may be any module of this directory."""
    site.command = [sys.executable, str(checkout / "manage.py")]
    site.env["PYTHONPATH"] = os.pathsep.join([str(checkout), str(Path(__file__).parent)])


def write_marked_photos(
    output_directory: Path, photo_count: int, mean_person_count: float = 3
) -> Path:
    """Write flat photos over a few kilometers, with marks of random sizes. Return the directory."""
    rng = np.random.default_rng(0)
    for photo_index in range(photo_count):
        mark_count = min(rng.poisson(mean_person_count), MAX_MARK_COUNT)
        sizes = rng.integers([15, 60], [55, 300], (mark_count, 2))
        marks = []
        for mark_index, (width, height) in enumerate(sizes):
            left = 10 + 70 * mark_index
            marks.append((left, 90, left + width, 90 + height))
        write_photo(
            output_directory / f"{photo_index:05}.jpg",
            marks=marks,
            at=(PARIS + 0.02 * rng.random(2)).tolist(),
            clock=f"2024:07:{1 + photo_index % 28:02} 12:00:00",
        )
    return output_directory


def download_label_notes(site: Site, queue_path: str) -> set[str]:
    """Return the notes of all stored labels in the benchmark whose crop queue is `queue_path`."""
    labels_path = queue_path.removeprefix("/api").replace("queue/crop/", "files/coders.csv")
    return set(pd.read_csv(io.BytesIO(site.get(labels_path)))["note"])
