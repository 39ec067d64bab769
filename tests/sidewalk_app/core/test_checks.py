"""An invalid environment variable stops every command with a plain message."""

import pytest
from django.core.management import CommandError, call_command

from sidewalk_app.core import config
from tests.support.sites import Site


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("SIDEWALK_URL", "maps.example.org"),
        ("SIDEWALK_URL", "https://maps.example.org/sidewalk"),
        ("SIDEWALK_URL", "https://[maps"),
        ("DATABASE_URL", "mysql://127.0.0.1/sidewalk"),
        ("DATABASE_URL", "postgis://user:pass/word@127.0.0.1/sidewalk"),
        ("SIDEWALK_STORAGE", "s3://"),
        ("SIDEWALK_STORAGE", "gs://bucket"),
        ("SIDEWALK_LOG", "verbose"),
        ("SIDEWALK_PHOTO_TIMEOUT", "0"),
        ("SIDEWALK_PHOTO_TIMEOUT", "nan"),
        ("SIDEWALK_FETCH_CONCURRENCY", "-1"),
        ("SIDEWALK_VLLM_CONCURRENCY", "many"),
        ("SIDEWALK_VLLM_TIMEOUT", "0"),
    ],
)
def test_a_command_names_the_invalid_variable(variable, value, monkeypatch):
    monkeypatch.setenv(variable, value)
    with pytest.raises(CommandError, match=f"^{variable} "):
        call_command("invite", "--site-admin")


def test_the_settings_load_and_all_invalid_variables_are_reported(tmp_path):
    site = Site(tmp_path / "data")
    variables = {
        "DATABASE_URL": "postgis://user:pass/word@127.0.0.1/sidewalk",
        "SIDEWALK_LOG": "verbose",
        "SIDEWALK_STORAGE": "s3://",
        "SIDEWALK_URL": "https://[maps",
    }
    stderr = site.run("invite", "--site-admin", check=False, **variables).stderr
    lines = stderr.removeprefix("CommandError: ").splitlines()
    assert [line.split()[0] for line in lines] == list(variables)
    assert "pass/word" not in stderr
    assert not site.database_path.exists()


def test_the_options_in_a_database_url_override_the_default_timeouts(monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgis://127.0.0.1/sidewalk?connect_timeout=3")
    options = config.get_postgis_settings()["OPTIONS"]
    assert options == {"connect_timeout": 3, "keepalives_idle": 30, "tcp_user_timeout": 60_000}
