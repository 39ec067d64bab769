"""Fixtures for tests of backup and restore."""

import pytest

from tests.support.marks import write_crowd_photos


@pytest.fixture
def storage(settings, tmp_path):
    """An empty storage directory."""
    settings.MEDIA_ROOT = tmp_path / "storage"
    return settings.MEDIA_ROOT


@pytest.fixture
def analyzed_study(storage, analyze, photos):
    """The study `s`, with two analyzed photos that stay in the user's directory."""
    write_crowd_photos(photos, 2, people=2)
    analyze()


@pytest.fixture
def output(tmp_path):
    """The path of an archive, in a directory of its own."""
    directory = tmp_path / "backups"
    directory.mkdir()
    return directory / "backup.zip"
