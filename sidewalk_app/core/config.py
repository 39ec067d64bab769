"""The site's environment variables, which docs/operator/server.md describes.

Each function reads its variable when it is called, and treats an empty value as unset. An invalid
value raises SidewalkError, which `core.checks` reports before a command starts. The settings
import this module, so it must not read them.
"""

import logging
import math
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from platformdirs import user_data_path

from pipeline.errors import SidewalkError

PHOTO_TIMEOUT_VARIABLE = "SIDEWALK_PHOTO_TIMEOUT"
# Long enough for a crowded panorama that shares a slow model server with many others.
DEFAULT_PHOTO_TIMEOUT_SECONDS = 1800
DEFAULT_LOG_LEVEL = "WARNING"
FILESYSTEM_BROKER_URL = "filesystem://"
# Without these, the clients of a server that has become unreachable wait for hours.
_POSTGRES_TIMEOUT_OPTIONS = {
    "connect_timeout": 10,
    "keepalives_idle": 30,
    "tcp_user_timeout": 60_000,
}


@dataclass(frozen=True)
class BucketLocation:
    """An S3 bucket, and the key prefix in it, which has no leading or trailing slash."""

    bucket_name: str
    prefix: str


def get_data_directory() -> Path:
    """Return the absolute path in SIDEWALK_DATA, by default the platform's user data directory."""
    directory = _get_variable("SIDEWALK_DATA") or user_data_path("sidewalk")
    return Path(directory).expanduser().resolve()


def get_secret_key() -> str:
    """Return SIDEWALK_SECRET_KEY, or "" if the key is stored in the data directory."""
    return _get_variable("SIDEWALK_SECRET_KEY")


def get_public_url() -> str:
    """Return SIDEWALK_URL without a trailing slash, or "". `get_public_hostname` validates it."""
    return _get_variable("SIDEWALK_URL").rstrip("/")


def get_public_hostname() -> str | None:
    """Return the host name in SIDEWALK_URL, or None if it is unset."""
    url = get_public_url()
    if not url:
        return None
    try:
        hostname = urlsplit(url).hostname
    except ValueError:
        hostname = None
    if not hostname or not re.fullmatch(r"https?://[^/@\s]+", url):
        # The message omits the value, which may contain a password.
        raise SidewalkError(
            "SIDEWALK_URL must be the site's address alone, as in https://maps.example.org"
        )
    return hostname


def get_postgis_settings() -> dict[str, Any] | None:
    """Return the entry of Django's DATABASES for DATABASE_URL, or None if it is unset.

    Error messages omit the URL, which contains a password.
    """
    url = _get_variable("DATABASE_URL")
    if not url:
        return None
    if url.partition(":")[0] not in ("postgres", "postgresql", "postgis"):
        raise SidewalkError("DATABASE_URL must look like postgis://user:password@host/database")
    # Deferred for start-up time: SQLite does not need it.
    import dj_database_url

    try:
        database = dj_database_url.parse(url, engine="django.contrib.gis.db.backends.postgis")
    except ValueError:
        raise SidewalkError("DATABASE_URL is malformed. Percent-encode its password.") from None
    options = _POSTGRES_TIMEOUT_OPTIONS | database.get("OPTIONS", {})
    return {**database, "OPTIONS": options}


def get_storage_location() -> Path | BucketLocation | None:
    """Return the absolute directory or the bucket in SIDEWALK_STORAGE, or None if it is unset.

    The storage is not accessed: it may be unavailable for a while, and work then waits for it.
    """
    location = _get_variable("SIDEWALK_STORAGE")
    if not location:
        return None
    scheme, separator, bucket_path = location.partition("://")
    if not separator:
        return Path(location).expanduser().resolve()
    bucket_name, _, prefix = bucket_path.partition("/")
    if scheme != "s3" or not bucket_name:
        raise SidewalkError("SIDEWALK_STORAGE must be a directory, or look like s3://bucket/prefix")
    return BucketLocation(bucket_name, prefix.strip("/"))


def get_broker_url() -> str:
    """Return CELERY_BROKER_URL, by default FILESYSTEM_BROKER_URL, which needs no server."""
    return _get_variable("CELERY_BROKER_URL") or FILESYSTEM_BROKER_URL


def get_trusted_proxy() -> str:
    """Return SIDEWALK_PROXY: the reverse proxy's address, "*" for any address, or ""."""
    return _get_variable("SIDEWALK_PROXY")


def get_log_level() -> str:
    """Return the upper-case name of the logging level in SIDEWALK_LOG."""
    value = _get_variable("SIDEWALK_LOG") or DEFAULT_LOG_LEVEL
    if value.upper() not in logging.getLevelNamesMapping():
        raise SidewalkError(f"SIDEWALK_LOG ({value}) is not DEBUG, INFO, WARNING or ERROR.")
    return value.upper()


def set_default_log_level(level: str) -> None:
    """Set SIDEWALK_LOG to `level` if it is unset, for `get_log_level` and for child processes."""
    if not _get_variable("SIDEWALK_LOG"):
        os.environ["SIDEWALK_LOG"] = level


def get_photo_timeout() -> float:
    """Return the seconds that the models may spend on one photo."""
    value = _get_variable(PHOTO_TIMEOUT_VARIABLE) or str(DEFAULT_PHOTO_TIMEOUT_SECONDS)
    try:
        seconds = float(value)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise SidewalkError(
            f"{PHOTO_TIMEOUT_VARIABLE} ({value}) is not a positive number of seconds."
        )
    return seconds


def get_fetch_concurrency() -> int | None:
    """Return the limit on concurrent downloads from one provider, at least 1, or None if unset."""
    value = _get_variable("SIDEWALK_FETCH_CONCURRENCY")
    if not value:
        return None
    if not value.isdecimal():
        raise SidewalkError(f"SIDEWALK_FETCH_CONCURRENCY ({value}) is not a whole number.")
    return max(int(value), 1)


def _get_variable(name: str) -> str:
    return os.environ.get(name, "")
