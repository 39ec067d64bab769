"""Running the product as its users do: separate processes that share one data directory."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import MappingProxyType

import urllib3

from tests.support.servers import create_database, find_free_port

ROOT = Path(__file__).parents[2]
TABLES = ("photos", "sideviews", "persons", "groups", "cells")
_CSRF_TOKEN = "a" * 32


def wait_until(condition, timeout=600, interval=0.3):
    """Poll `condition` for up to `timeout` seconds, and return its first truthy result."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"The condition is still false after {timeout} seconds."
        time.sleep(interval)
    return result


class Site:
    """An installation with the data directory `data` and the further environment variables `env`.

    If DATABASE_URL is set, it has a new database on that server. Otherwise it starts with a copy of
    the SQLite file `database_template`, if given. Leaving its `with` block kills its processes.
    """

    # With these variables, the cpu profile has the models of tests.support.marks.
    mark_environment = MappingProxyType(
        {"SIDEWALK_PLUGIN": "tests.support.plugin", "PYTHONPATH": str(ROOT)}
    )

    def __init__(self, data, database_template=None, **env):
        self.data = data
        self.database_path = data / "sidewalk.sqlite3"
        self.log = data.with_suffix(".log")
        self.command = [sys.executable, str(ROOT / "manage.py")]
        self.env = os.environ | {"SIDEWALK_DATA": str(data)} | env
        self.env.pop("DJANGO_ALLOW_ASYNC_UNSAFE", None)
        if self.env.get("DATABASE_URL"):
            self.env["DATABASE_URL"] = create_database(self.env["DATABASE_URL"])
        elif database_template:
            data.mkdir()
            shutil.copy(database_template, self.database_path)
        self._processes = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            process.kill()
            process.wait()

    def run(self, *arguments, check=True, **env):
        """Run a command, and return its CompletedProcess. With `check`, it must succeed."""
        command = [*self.command, *map(str, arguments)]
        result = subprocess.run(command, env=self.env | env, capture_output=True, text=True)
        if check:
            assert result.returncode == 0, result.stderr
        return result

    def start(self, *arguments, **env):
        """Start a command that appends its output to `log`, and return its process."""
        command = [*self.command, *map(str, arguments)]
        with self.log.open("a") as log_file:
            process = subprocess.Popen(
                command, env=self.env | env, stdout=log_file, stderr=log_file
            )
        self._processes.append(process)
        return process

    def serve(self, *arguments, accounts=False, **env):
        """Start the server on a free port, set `url` once it listens, and return its process."""
        self.log.write_text("")
        port = 0
        if accounts:
            port = find_free_port()
            env["SIDEWALK_URL"] = f"http://127.0.0.1:{port}"
        process = self.start("serve", "--port", port, *arguments, **env)

        def find_url():
            assert process.poll() is None, self.log.read_text()
            return re.search(r"is at (http://127\.0\.0\.1:\d+)", self.log.read_text())

        self.url = wait_until(find_url, interval=0.05)[1]
        return process

    def request(self, method, path, annotator="", **options):
        """Send a request with a CSRF token, and return the response without following redirects."""
        headers = {
            "Cookie": f"sidewalk_coder={annotator}; csrftoken={_CSRF_TOKEN}",
            "X-CSRFToken": _CSRF_TOKEN,
        }
        return urllib3.request(
            method, self.url + path, headers=headers, retries=False, timeout=120, **options
        )

    def get(self, path):
        """Return the body of `path` as bytes. The status must be 200."""
        response = self.request("GET", path)
        assert response.status == 200, (path, response.status, self.log.read_text()[-3000:])
        return response.data

    def send(self, method, path, body=None, annotator="ana"):
        """Send `body` as JSON, and return the parsed response. The status must be 200."""
        response = self.request(method, path, annotator, json=body)
        assert response.status == 200, (path, response.status, response.data)
        return response.json()

    def get_study_json(self, path):
        """Return the parsed response for `path`, which is relative to /api/studies/."""
        return json.loads(self.get(f"/api/studies/{path}"))

    def draw_benchmark(self, study, **form):
        """Draw a benchmark, and return the path of its queue of crops."""
        path = f"/studies/{study}/validation/draw/"
        response = self.request("POST", path, fields={"seed": 0} | form)
        return f"/api{response.headers['Location']}queue/crop/"

    def download_exports(self, study):
        """Return the CSV export of each of TABLES."""
        path = f"/api/studies/{study}/export/?format=csv"
        return [self.get(f"{path}&table={table}") for table in TABLES]
