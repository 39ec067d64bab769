"""Tallies that releases up to 0.3.0 stored gain the basic counts."""

from importlib import import_module
from itertools import product
from types import SimpleNamespace

from django.db import connection
from django.db.migrations.loader import MigrationLoader

from pipeline.taxonomy import DIMENSIONS
from sidewalk_app.studies.models import Sideview

MIGRATION = "0011_basic_counts"


def read_tallies():
    return {pk: bytes(tally) for pk, tally in Sideview.objects.values_list("pk", "tally")}


def test_migrated_tallies_equal_those_of_the_rules_for_every_combination_of_codes(
    imported, monkeypatch
):
    names = ("posture", "locomotion", "conveyance", "support_surface")
    combinations = product(*([*DIMENSIONS[name].values, "unclear"] for name in names))
    rows = [
        dict(zip(names, codes, strict=True))
        | {"sideview_id": index % 7, "person_id": index, "group_id": index // 10}
        for index, codes in enumerate(combinations)
    ]
    imported([row | {"lat": 48.85, "lon": 2.35} for row in [*rows, {"sideview_id": "empty"}]])
    expected = read_tallies()
    migration = import_module(f"sidewalk_app.studies.migrations.{MIGRATION}")
    for pk, tally in expected.items():
        Sideview.objects.filter(pk=pk).update(tally=tally[: migration.OLD_TALLY_BYTES])
    monkeypatch.setattr(migration, "BATCH_SIZE", 3)

    apps = MigrationLoader(connection).project_state(("studies", MIGRATION)).apps
    migration.append_basic_counts(apps, SimpleNamespace(connection=connection))

    assert read_tallies() == expected
