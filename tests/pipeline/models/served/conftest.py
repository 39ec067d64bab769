import pytest

from pipeline.models.profiles import MODELS
from tests.support.marks import write_photo
from tests.support.model_server import ModelServer

# Each has its own width, so that the reply cache has a separate entry for each crop.
THREE_MARKS = [(100, 100, 120, 200), (200, 100, 240, 200), (400, 100, 470, 200)]


@pytest.fixture
def mark_models(monkeypatch):
    """Replace the default detector and coder by ones that need no network."""
    monkeypatch.setitem(MODELS["detector"], "detr", "tests.support.marks:MarkDetector")
    monkeypatch.setitem(MODELS["coder"], "dinov2", "tests.support.model_server:UncertainCoder")


@pytest.fixture
def server(mark_models, monkeypatch, tmp_path):
    """A running mock of vLLM, which SIDEWALK_VLLM_URL names."""
    monkeypatch.setattr("pipeline.models.served.client.RETRY_DELAYS", (0, 0, 0))
    monkeypatch.setattr("sidewalk_app.studies.analysis.REPLY_CACHE_DIRECTORY", tmp_path / "replies")
    with ModelServer() as model_server:
        monkeypatch.setenv("SIDEWALK_VLLM_URL", f"{model_server.url}/v1")
        yield model_server


@pytest.fixture
def run_analysis(sidewalk, photos):
    """A function that runs `analyze` on a photo of three people, and returns its output."""
    write_photo(photos / "a.jpg", marks=THREE_MARKS)
    return lambda *options: sidewalk("analyze", photos, "--study", "s", *options)
