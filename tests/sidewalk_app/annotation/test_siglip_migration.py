"""Nothing that was fitted to the SigLIP coder of releases up to 0.3.0 reaches the current one."""

from importlib import import_module
from types import SimpleNamespace

from django.apps import apps
from django.db import connection

from pipeline.models.profiles import resolve_model_kinds
from sidewalk_app.annotation.models import Benchmark
from sidewalk_app.studies.models import ModelSet, Study

SCHEMA_EDITOR = SimpleNamespace(connection=connection)


def test_profiles_weights_and_cascades_are_migrated(db):
    profile = {"profile": "paper", "coder": "siglip-cuda", "thresholds": [0.3, 0.1]}
    Study.objects.create(name="s", profile=profile, weights=b"old heads", recoding=True)
    version = "google/siglip2-base-patch16-224@75de2d5 int8 4, heads de1cf76; above doubt 0.42, q"
    ModelSet.objects.create(coder=version, coder_kind="cascade")

    migration = import_module("sidewalk_app.annotation.migrations.0008_retire_siglip_weights")
    migration.retire_siglip(apps, SCHEMA_EDITOR)

    study = Study.objects.get()
    assert study.profile == {"profile": "paper", "coder": "dinov2-cuda"}
    assert resolve_model_kinds(**study.profile)["coder"] == "dinov2-cuda"
    assert (study.weights, study.recoding) == (None, False)
    assert ModelSet.objects.get(coder=version).coder_kind == "siglip-cascade"


def test_only_unfinished_runs_start_again(db):
    benchmark = Benchmark.objects.create(study=Study.objects.create(name="s"), dimensions=[])
    for status in ("done", "pending"):
        benchmark.runs.create(name="old", coder="siglip", status=status, answers={"1": {}})

    migration = import_module("sidewalk_app.annotation.migrations.0007_retire_siglip_runs")
    migration.restart_runs(apps, SCHEMA_EDITOR)

    runs = benchmark.runs.order_by("pk").values_list("name", "coder", "answers")
    assert list(runs) == [("old", "siglip", {"1": {}}), ("dinov2", "dinov2", {})]
