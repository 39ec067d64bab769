"""The registry of models, and the attributes that a profile reports of them."""

from pkgutil import resolve_name
from types import SimpleNamespace

from pipeline.models.coding.dinov2 import Dinov2Coder
from pipeline.models.distance.ground import GroundPlane
from pipeline.models.judging.geometry import GeometryJudge
from pipeline.models.profiles import MODELS
from pipeline.models.protocols import Profile
from pipeline.models.runtime.hub import DINOV2
from pipeline.models.weights import ModelWeights, format_coder_version
from tests.support.marks import MarkDetector

FAKE_NETWORK = SimpleNamespace(precision="fake")


class PluginCoder(Dinov2Coder):
    """A plugin's subclass of a built-in model."""


def build_profile(coder_class):
    coder = coder_class(network=FAKE_NETWORK)
    return Profile(MarkDetector(), GroundPlane(), coder, GeometryJudge())


def test_each_built_in_model_declares_its_key_as_its_kind():
    for models in MODELS.values():
        for kind, path in models.items():
            # Other tests may have imported a plugin.
            if path.startswith("pipeline."):
                assert vars(resolve_name(path))["kind"] == kind


def test_a_model_without_a_kind_reports_an_empty_one():
    expected = {"detector": "", "distance": "ground", "coder": "dinov2", "judge": "geometry"}
    assert build_profile(Dinov2Coder).kinds == expected


def test_the_small_coders_version_follows_from_its_attributes():
    profile = build_profile(Dinov2Coder)
    version = format_coder_version(profile.coder_network, profile.weights_digest)
    assert version == profile.versions["coder"]
    assert version == f"{DINOV2} fake, heads {ModelWeights.load().digest}"


def test_a_subclass_is_not_taken_for_the_small_coder():
    profile = build_profile(PluginCoder)
    assert profile.kinds["coder"] == ""
    assert profile.coder_network == ""
    assert profile.weights_digest == ""
