"""Settings for one machine by default, or for a team server as docs/operator/server.md describes.

Loading them never fails on an invalid variable or an unusable data directory. The system checks
in `core.checks` report those before a command starts.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any

from pipeline.errors import SidewalkError
from sidewalk_app.core import config
from sidewalk_app.core.data_directory import create_data_directory, load_secret_key
from sidewalk_app.core.packages import find_bundled_library, find_package_directory

# Paths

PACKAGE_DIR = Path(__file__).resolve().parent
BASE_DIR = PACKAGE_DIR.parent
# templates/ and static/ are inside the package in a wheel, and beside it in a checkout.
ASSETS_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else BASE_DIR
DATA_DIR = config.get_data_directory()
with suppress(OSError):
    create_data_directory(DATA_DIR)

# Applications

DEBUG = False
ROOT_URLCONF = "sidewalk_app.urls"
USE_I18N = False
USE_TZ = True
TIME_ZONE = "UTC"
INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.humanize",
    "django.contrib.staticfiles",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "sidewalk_app.core",
    "sidewalk_app.studies",
    "sidewalk_app.maps",
    "sidewalk_app.exports",
    "sidewalk_app.annotation",
    "sidewalk_app.imagery",
    "sidewalk_app.workers",
    "sidewalk_app.profiles",
    "sidewalk_app.accounts",
    "sidewalk_app.operations",
    "sidewalk_app.dashboard",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.common.CommonMiddleware",
    "sidewalk_app.core.middleware.resource_policy_middleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "sidewalk_app.core.middleware.RequestLimitMiddleware",
    "sidewalk_app.accounts.middleware.AccessControlMiddleware",
    "sidewalk_app.annotation.middleware.BlindingMiddleware",
    "sidewalk_app.core.middleware.PreflightMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]

# Security

SECRET_KEY = config.get_secret_key() or load_secret_key(DATA_DIR)
PUBLIC_URL = config.get_public_url()
ACCOUNTS = bool(PUBLIC_URL)
# Checking the host keeps other sites from reading this one through DNS rebinding.
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
CSRF_TRUSTED_ORIGINS = []
with suppress(SidewalkError):
    if _public_hostname := config.get_public_hostname():
        ALLOWED_HOSTS.append(_public_hostname)
        CSRF_TRUSTED_ORIGINS.append(PUBLIC_URL)

HTTPS = PUBLIC_URL.startswith("https:")
SECURE_SSL_REDIRECT = HTTPS
SESSION_COOKIE_SECURE = HTTPS
CSRF_COOKIE_SECURE = HTTPS
SECURE_HSTS_INCLUDE_SUBDOMAINS = HTTPS
SECURE_HSTS_PRELOAD = HTTPS
SECURE_HSTS_SECONDS = 180 * 24 * 3600 if HTTPS else 0

LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "studies"
LOGOUT_REDIRECT_URL = "studies"
AUTH_PASSWORD_VALIDATORS = [
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": 10},
    },
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
]

# Request limits

# In bytes: a multipart body for the upload endpoint, for any other URL, and any other body.
MAX_UPLOAD_BYTES = 2_100_000_000
MAX_BODY_BYTES = 110_000_000
DATA_UPLOAD_MAX_MEMORY_SIZE = 10_000_000
REQUESTS_PER_MINUTE = {"account": 3000, "anonymous": 300}

# Templates and static files

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.messages.context_processors.messages",
                "sidewalk_app.accounts.context_processors.get_access_context",
            ]
        },
    }
]
MESSAGE_STORAGE = "django.contrib.messages.storage.cookie.CookieStorage"
STATIC_URL = "/static/"
STATICFILES_DIRS = [
    ASSETS_DIR / "static",
    ("pydeck", find_package_directory("pydeck") / "nbextension" / "static"),
]
WHITENOISE_USE_FINDERS = True

# Media storage

_storage_location = None
with suppress(SidewalkError):
    _storage_location = config.get_storage_location()
MEDIA_ROOT = _storage_location if isinstance(_storage_location, Path) else DATA_DIR / "media"
STORAGES: dict[str, dict[str, Any]] = {
    "default": {
        "BACKEND": "sidewalk_app.core.media.AtomicFileSystemStorage",
        "OPTIONS": {"allow_overwrite": True},
    },
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if isinstance(_storage_location, config.BucketLocation):
    STORAGES["default"] = {
        "BACKEND": "storages.backends.s3.S3Storage",
        "OPTIONS": {
            "bucket_name": _storage_location.bucket_name,
            "location": _storage_location.prefix,
        },
    }

# Database

_SQLITE_SETTINGS: dict[str, Any] = {
    "ENGINE": "sidewalk_app.core.sqlite",
    "NAME": DATA_DIR / "sidewalk.sqlite3",
    "OPTIONS": {
        # Without temp_store, each insert of many rows writes its statement journal to a file.
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA cache_size=-8000; "
        "PRAGMA temp_store=MEMORY",
        "transaction_mode": "IMMEDIATE",
        "timeout": 600,
    },
    "TEST": {"NAME": DATA_DIR / "test.sqlite3"},
}
try:
    _database = config.get_postgis_settings() or _SQLITE_SETTINGS
except SidewalkError:
    # This backend refuses every query. SQLite would silently be the wrong database.
    _database = {"ENGINE": "django.db.backends.dummy"}
DATABASES = {"default": _database | {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
# If a path is None, Django searches the system for the library.
GDAL_LIBRARY_PATH = find_bundled_library("pyogrio", "libgdal")
GEOS_LIBRARY_PATH = find_bundled_library("shapely", "libgeos_c")

# Celery

CELERY_BROKER_URL = config.get_broker_url()
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any]
_has_broker_server = CELERY_BROKER_URL != config.FILESYSTEM_BROKER_URL
if _has_broker_server:
    CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_timeout": 10, "socket_connect_timeout": 5}
else:
    _queue_directory = DATA_DIR / "queue"
    with suppress(OSError):
        _queue_directory.mkdir(exist_ok=True)
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "data_folder_in": str(_queue_directory),
        "data_folder_out": str(_queue_directory),
        "control_folder": str(_queue_directory / "control"),
        "polling_interval": 0.2,
    }
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_REDIRECT_STDOUTS = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
# Workers on other machines cannot read a directory on this one, so its photos go to the storage.
COPY_PHOTO_DIRECTORIES = _storage_location is not None or _has_broker_server

# REST API

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["sidewalk_app.core.rest.CsrfAuthentication"],
    "DEFAULT_RENDERER_CLASSES": ["sidewalk_app.core.rest.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": [
        "sidewalk_app.core.rest.JSONParser",
        "rest_framework.parsers.FormParser",
        "rest_framework.parsers.MultiPartParser",
    ],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "sidewalk_app.core.rest.handle_exception",
    "UNAUTHENTICATED_USER": None,
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Sidewalk API",
    "DESCRIPTION": "Measures of social life on sidewalks. Unknown values are null, never zero.",
    "VERSION": "1",
    "SERVE_INCLUDE_SCHEMA": False,
    "AUTHENTICATION_WHITELIST": [],
    "APPEND_COMPONENTS": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    "SECURITY": [{"token": []}, {}],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"validatorUrl": None},
    "COMPONENT_SPLIT_REQUEST": True,
}

# Logging

_log_level = config.DEFAULT_LOG_LEVEL
with suppress(SidewalkError):
    _log_level = config.get_log_level()
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s [%(process)d] %(message)s"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "sidewalk_app": {"level": _log_level},
        "django.request": {"level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
        "kombu.connection": {"level": "ERROR"},
    },
}
