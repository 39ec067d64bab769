"""The Python interface that the docs show. Users' code depends on it."""

import inspect
import os
import re
import sys
from pkgutil import resolve_name

import pytest

from pipeline import analyze_photo
from pipeline.measures.cells import cell_table
from pipeline.measures.views import indices, tally
from pipeline.models import profiles, protocols
from sidewalk_app.studies.models import ModelSet
from tests.support.docs import DOCS_DIRECTORY, read_code_blocks
from tests.support.marks import write_panorama, write_photo

DOCUMENTED_NAMES = [
    "pipeline.analyze_photo",
    "pipeline.measures.cells.cell_table",
    "pipeline.measures.views.indices",
    "pipeline.measures.views.tally",
    "pipeline.models.profiles.MODELS",
]
PERSON_COLUMNS = """
    sideview_id file lat lon captured_at person_id x1 y1 x2 y2 group_id group_size validity posture
    locomotion conveyance support_surface age_group objects attention zone coded_locomotion activity
    grouping_weight dwelling_weight crosswalk building_entrance transit_stop outdoor_dining
    plaza_or_park infant child wheelchair_user walker_user older_adult
"""
# Each model has only what its protocol requires.
PLUGIN_SOURCE = """
import numpy as np
import pandas as pd

from pipeline.models.profiles import MODELS
from pipeline.models.protocols import Codes, Detections


class Detector:
    version = "own detector"

    def detect(self, view):
        return Detections(np.array([[10.0, 10, 40, 90], [300, 10, 330, 90]]), np.ones(2))


class Distance:
    version = "own distance"

    def locate(self, view, boxes, codes):
        return np.ones((len(boxes), 2))


class Coder:
    version = "own coder"

    def code(self, view, detections, dimensions):
        rows = range(len(detections.boxes))
        values = pd.DataFrame("unclear", rows, dimensions).assign(locomotion="stationary")
        return Codes(values, pd.DataFrame(1.0, rows, dimensions))


class Judge:
    version = "own judge"

    def judge(self, view, boxes, codes, positions):
        return np.full((len(boxes), len(boxes)), 0.9)


for part in MODELS:
    MODELS[part]["own"] = f"{__name__}:{part.capitalize()}"
"""


@pytest.fixture
def mark_profile(monkeypatch):
    """Make the cpu profile find painted marks."""
    for part, class_name in (("detector", "MarkDetector"), ("coder", "MarkCoder")):
        monkeypatch.setitem(profiles.MODELS[part], "marks", f"tests.support.marks:{class_name}")
        monkeypatch.setitem(profiles.PROFILES["cpu"], part, "marks")


@pytest.fixture
def people(mark_profile, tmp_path):
    """A pair on the left of a panorama, and one person on its right."""
    return analyze_photo(write_panorama(tmp_path / "street.jpg", [-92, -88, 90]))


@pytest.fixture
def install_plugin(tmp_path, monkeypatch):
    """A function that writes a module, and names it in SIDEWALK_PLUGIN."""
    for part, models in list(profiles.MODELS.items()):
        monkeypatch.setitem(profiles.MODELS, part, dict(models))

    def write_module(module_name, source):
        (tmp_path / f"{module_name}.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setenv("SIDEWALK_PLUGIN", module_name)

    yield write_module
    sys.modules.pop(os.environ["SIDEWALK_PLUGIN"], None)


def find_pipeline_names(text):
    """Return the dotted names in `text`, from import statements and from inline code."""
    names = set(re.findall(r"`(pipeline(?:\.\w+)+)`", text))
    for module, imported_names in re.findall(r"^from (pipeline\S*) import (.+)$", text, re.M):
        names |= {f"{module}.{name.strip()}" for name in imported_names.split(",")}
    return names


@pytest.mark.parametrize("name", DOCUMENTED_NAMES)
def test_a_documented_name_is_importable(name):
    assert resolve_name(name) is not None


def test_every_name_in_the_docs_is_pinned():
    pages = [DOCS_DIRECTORY / "developer" / name for name in ("notebooks.md", "plugins.md")]
    text = "\n".join(page.read_text() for page in pages)
    assert find_pipeline_names(text) == set(DOCUMENTED_NAMES)


@pytest.mark.parametrize(
    ("function", "parameters"),
    [
        (analyze_photo, ["path", "profile", "perceived_sex"]),
        (tally, ["people", "sideview_ids"]),
        (indices, ["tallies", "weights"]),
        (cell_table, ["views", "resolution"]),
        (protocols.Detector.detect, ["self", "view"]),
        (protocols.DistanceEstimator.locate, ["self", "view", "boxes", "codes"]),
        (protocols.Coder.code, ["self", "view", "detections", "dimensions"]),
        (protocols.PairJudge.judge, ["self", "view", "boxes", "codes", "positions"]),
    ],
)
def test_parameter_names_are_stable(function, parameters):
    assert list(inspect.signature(function).parameters) == parameters


def test_analyze_photo_returns_the_persons_columns(people):
    assert list(people) == PERSON_COLUMNS.split()


def test_the_notebook_example_gives_the_indices_of_each_side(people):
    assert indices(tally(people, ["left", "right"])).to_dict("index") == {
        "left": {"wgi": 2, "wdi": 1, "sdi": 2},
        "right": {"wgi": 1, "wdi": 1, "sdi": 1},
    }


def test_cell_table_takes_tallies_with_a_position_and_a_photo(people):
    cells = cell_table(tally(people, ["left", "right"]).assign(lat=48.85, lon=2.35, photo=0))
    assert cells[["views", "people", "sdi"]].to_numpy().tolist() == [[2, 3, 1.5]]


def test_a_photo_without_people_gives_an_empty_table(mark_profile, tmp_path):
    people = analyze_photo(write_photo(tmp_path / "empty.jpg"))
    assert tally(people, ["flat"])["count"].tolist() == [0]


@pytest.mark.sqlite_only
def test_the_documented_plugin_groups_nearby_people(
    mark_profile, install_plugin, sidewalk, table, photos
):
    [source] = read_code_blocks(DOCS_DIRECTORY / "developer/plugins.md", "python")
    install_plugin("nearby_judge", source)
    # The marks are about 10 m away, so neighbors are 0.7 m and 1.4 m apart.
    write_panorama(photos / "a.jpg", [-92, -88, 86, 94])
    sidewalk("analyze", photos, "--study", "s", "--judge", "nearby")
    assert table("sideviews")[["count", "wgi"]].to_numpy().tolist() == [[2, 2], [2, 1]]
    assert ModelSet.objects.get().judge == "nearby 1"


def test_a_plugin_can_replace_all_four_models(install_plugin, sidewalk, table, photos):
    install_plugin("own_models", PLUGIN_SOURCE)
    write_photo(photos / "a.jpg")
    options = [f"--{part}=own" for part in protocols.PARTS]
    sidewalk("analyze", photos, "--study", "s", *options)
    assert table("sideviews")[["count", "sdi"]].to_numpy().tolist() == [[2, 4]]
