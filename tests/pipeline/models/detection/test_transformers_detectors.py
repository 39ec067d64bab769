"""Detectors that transformers loads by name. SAM3 is gated, so it runs untrained and tiny."""

import numpy as np
import pytest

from pipeline.imagery.boxes import compute_iou
from pipeline.imagery.sideviews import View
from pipeline.models.profiles import load_part, load_profile
from pipeline.models.runtime import hub
from tests.support.loopback import LoopbackServer


class GatedHub(LoopbackServer):
    def answer(self, request):
        return 401, b"", {"X-Error-Code": "GatedRepo"}


def save_tiny_sam3(directory):
    import transformers

    sizes = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 32}
    backbone_config = transformers.Sam3ViTConfig(
        **sizes,
        num_hidden_layers=1,
        image_size=224,
        window_size=8,
        global_attn_indexes=[0],
        pretrain_image_size=224,
    )
    config = transformers.Sam3Config(
        vision_config={"backbone_config": backbone_config, "fpn_hidden_size": 32},
        text_config=sizes | {"num_hidden_layers": 1, "max_position_embeddings": 32},
        geometry_encoder_config=sizes | {"num_layers": 1},
        detr_encoder_config=sizes | {"num_layers": 1},
        detr_decoder_config=sizes | {"num_layers": 1, "num_queries": 10},
        mask_decoder_config={"hidden_size": 32, "num_attention_heads": 2},
    )
    transformers.Sam3Model(config).save_pretrained(directory)
    tokenizer = transformers.CLIPTokenizer({"<|startoftext|>": 0, "<|endoftext|>": 1}, [])
    image_processor = transformers.Sam3ImageProcessor(size={"height": 224, "width": 224})
    transformers.Sam3Processor(image_processor, tokenizer).save_pretrained(directory)


def test_any_transformers_detector_runs_by_name(street_view, tmp_path):
    from transformers import DetrImageProcessorPil

    from benchmarks.plain_detr import load_detr

    # The Hub's copy needs timm, so the same weights are saved with transformers' own ResNet.
    directory = hub.DETR.download("preprocessor_config.json")
    load_detr(directory).save_pretrained(tmp_path, save_original_format=False)
    DetrImageProcessorPil.from_pretrained(directory).save_pretrained(tmp_path)
    boxes = load_profile(detector=str(tmp_path)).detector.detect(street_view).boxes
    detections = load_profile(detector="detr").detector.detect(street_view)
    expected_boxes = detections.boxes[detections.scores > 0.5]
    assert (compute_iou(expected_boxes, boxes).max(axis=1) > 0.4).mean() >= 0.6


def test_sam3_runs_on_a_tiny_configuration(tmp_path):
    pytest.importorskip("torchvision", reason="SAM3 needs the gpu extra.")
    save_tiny_sam3(tmp_path)
    detector = load_part("detector", f"sam3:{tmp_path}")
    detector.threshold = 0.0
    pixels = np.random.default_rng(0).integers(0, 255, (800, 1600, 3), np.uint8)
    detections = detector.detect(View("left", pixels, 1600, 800))
    assert len(detections.boxes) > 0
    assert (detections.boxes >= 0).all()
    assert (detections.boxes <= [1600, 800, 1600, 800]).all()
    assert all(len(boxes) > 0 for boxes in detections.object_boxes.values())


@pytest.mark.sqlite_only
def test_the_error_for_gated_weights_says_how_to_get_access(site):
    with GatedHub() as gated_hub:
        environment = {"HF_ENDPOINT": gated_hub.url, **site.mark_environment}
        process = site.run("doctor", "--detector", "org/gated", check=False, **environment)
    assert "https://huggingface.co/org/gated" in process.stdout
    assert "hf auth login" in process.stdout
    assert process.returncode == 1
