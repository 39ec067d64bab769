"""The SQLite database of an archive, while it is written or read."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from django.db import connections

from sidewalk_app.core.sqlite.base import DatabaseWrapper
from sidewalk_app.operations.archive_tables import ARCHIVE_ALIAS


@contextmanager
def open_archive_database(directory: Path) -> Iterator[BinaryIO]:
    """Connect ARCHIVE_ALIAS to an empty database on the disk of `directory`, and yield its file.

    The file is unlinked before it holds any data, so it is removed even if the process is killed.
    SQLite writes to an unlinked database as long as it needs no journal file.
    """
    descriptor, name = tempfile.mkstemp(prefix=".sidewalk-", dir=directory)
    path = Path(name).absolute()
    options = {
        "ENGINE": "sidewalk_app.core.sqlite",
        # No other process can open the file, and network file systems may not support locks.
        "NAME": f"{path.as_uri()}?nolock=1",
        "OPTIONS": {
            "init_command": "PRAGMA journal_mode=MEMORY; PRAGMA synchronous=OFF; "
            "PRAGMA temp_store=MEMORY; PRAGMA cache_size=-64000"
        },
    }
    database_settings = connections.configure_settings({"default": options})["default"]
    connection = DatabaseWrapper(database_settings, ARCHIVE_ALIAS)
    with os.fdopen(descriptor, "r+b") as file:
        try:
            connection.ensure_connection()
        finally:
            path.unlink()
        connections[ARCHIVE_ALIAS] = connection
        try:
            yield file
        finally:
            connection.close()
            del connections[ARCHIVE_ALIAS]
