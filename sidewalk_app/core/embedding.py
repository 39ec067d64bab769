"""Setting up Django inside another program, such as a notebook's kernel."""

import os
import time
from pathlib import Path

import django
from django.apps import apps
from django.conf import settings
from django.core.checks import run_checks

from pipeline.errors import SidewalkError


def set_up_django(data_directory: str | os.PathLike[str] | None) -> None:
    """Load the settings and migrate the database, unless that has been done in this process.

    Raises SidewalkError if `data_directory` does not exist, or differs from the one in use.
    """
    directory = None if data_directory is None else Path(data_directory).expanduser().resolve()
    if directory and not directory.is_dir():
        raise SidewalkError(f"data_directory ({directory}) is not a directory.")
    # Jupyter runs cells inside an event loop, in which Django refuses queries by default.
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"
    if not apps.ready:
        _load_settings(directory)
    if directory and directory != Path(settings.DATA_DIR).resolve():
        raise SidewalkError(
            f"This process already uses {settings.DATA_DIR}. Restart it to open {directory}."
        )

    # Deferred because these read the settings.
    from sidewalk_app.core import checks
    from sidewalk_app.core.upgrade import upgrade_database

    if errors := run_checks(tags=[checks.ENVIRONMENT_TAG, checks.DATA_DIRECTORY_TAG]):
        raise SidewalkError("\n".join(sorted(error.msg for error in errors)))
    upgrade_database()


def _load_settings(directory: Path | None) -> None:
    if directory:
        os.environ["SIDEWALK_DATA"] = str(directory)
    os.environ["DJANGO_SETTINGS_MODULE"] = "sidewalk_app.settings"
    time_zone = os.environ.get("TZ")
    django.setup()
    # Django has set the process's time zone to UTC, which would shift the caller's local times.
    if time_zone is None:
        del os.environ["TZ"]
    else:
        os.environ["TZ"] = time_zone
    time.tzset()
