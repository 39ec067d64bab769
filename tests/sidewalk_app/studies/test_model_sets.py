"""ModelSet's descriptive fields: their migration from version strings, and their use."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from pipeline.models.distance.ground import GroundPlane
from pipeline.models.runtime.hub import DINOV2
from pipeline.models.weights import ModelWeights
from sidewalk_app.studies.model_sets import get_or_create_model_set, register_origin
from sidewalk_app.studies.models import ModelSet, Sideview, Study
from sidewalk_app.studies.recoding import adopt_weights, recode_views
from tests.support.marks import write_photo

MIGRATION = "0009_parse_model_versions"
SIGLIP = "google/siglip2-base-patch16-224@75de2d5"
CPU_NETWORK = f"{SIGLIP} int8 4"
GPU_NETWORK = f"{SIGLIP} float16"
CPU_CODER = f"{CPU_NETWORK}, heads 0a1b2c3"
SERVED = "Qwen/Qwen3-VL-8B-Instruct, prompt 1"


@pytest.fixture(scope="module")
def migrate():
    apps = MigrationLoader(None).project_state(("studies", MIGRATION)).apps
    migration = import_module(f"sidewalk_app.studies.migrations.{MIGRATION}")
    return lambda: migration.fill_model_set_fields(apps, SimpleNamespace(connection=connection))


def create_old_model_set(coder, judge, distance="ground-plane 1"):
    return ModelSet.objects.create(detector="detr", distance=distance, coder=coder, judge=judge)


def read_descriptive_fields():
    fields = ("coder_kind", "coder_checkpoint", "coder_network", "judge_kind")
    return ModelSet.objects.values_list(*fields).get()


@pytest.mark.parametrize(
    ("coder", "judge", "expected"),
    [
        (CPU_CODER, "geometry 1", ("siglip", SIGLIP, CPU_NETWORK, "geometry")),
        (
            f"{GPU_NETWORK}, heads 0a1b2c3",
            "geometry 1, refit 0a1b2c3",
            ("siglip-cuda", SIGLIP, GPU_NETWORK, "geometry"),
        ),
        (SERVED, SERVED, ("vllm", "", "", "vllm")),
        (
            f"{CPU_CODER}; above doubt 0.3, {SERVED}",
            f"geometry 1; above doubt 0.2, {SERVED}",
            ("cascade", "", "", "cascade"),
        ),
        ("own coder 1", "own judge 1", ("", "", "", "")),
    ],
    ids=["cpu", "refitted gpu", "paper", "cascade", "plugin"],
)
def test_the_migration_parses_stored_versions(db, migrate, coder, judge, expected):
    create_old_model_set(coder, judge)
    migrate()
    assert read_descriptive_fields() == expected


def test_the_migration_does_not_parse_the_name_of_an_imported_file(db, migrate):
    register_origin("imported from siglip, prompt 1")
    migrate()
    assert read_descriptive_fields() == ("", "", "", "")


def test_a_set_is_identified_by_its_versions_alone(db):
    existing = register_origin("v")
    versions = dict.fromkeys(ModelSet.VERSION_FIELDS, "v")
    assert get_or_create_model_set(**versions, coder_kind="vllm") == existing


@pytest.mark.parametrize(
    ("checkpoint", "judge_kind", "is_recoded"),
    [
        (DINOV2, "geometry", True),
        (DINOV2, "vllm", False),
        ("", "geometry", False),
        (SIGLIP, "geometry", False),
    ],
    ids=["small models", "served judge", "served coder", "other checkpoint"],
)
def test_only_views_of_the_small_models_are_recoded(
    analyze, photos, checkpoint, judge_kind, is_recoded
):
    write_photo(photos / "a.jpg")
    analyze()
    model_set = create_old_model_set("old coder", "old judge", GroundPlane.version)
    model_set.coder_checkpoint = str(checkpoint)
    model_set.coder_network = "network"
    model_set.judge_kind = judge_kind
    model_set.save()
    Sideview.objects.update(model_set=model_set)
    study = Study.objects.get()
    adopt_weights(study, None)
    recode_views(study.pk)
    shipped_coder = f"network, heads {ModelWeights.load().digest}"
    assert Sideview.objects.get().model_set.coder == (shipped_coder if is_recoded else "old coder")
