"""Converting and quantizing the networks for OpenVINO.

The runtime runs this module in a child process, once for each machine and network.
"""

import contextlib
import logging
import sys
import warnings
from typing import Any

import numpy as np
import torch

from pipeline.errors import ModelError
from pipeline.imagery.sideviews import resize_pixels
from pipeline.models.coding import dinov2_network, embedding, pointwise
from pipeline.models.detection import dense_network
from pipeline.models.detection.framing import INPUT_STRIDE
from pipeline.models.runtime import hub
from pipeline.models.runtime.openvino_network import get_model_path, get_precision, ov


def convert_detr() -> Any:
    """Return the default detector as an OpenVINO model."""
    detector = dense_network.load_detector()
    _print_notice("detector")
    return convert_convolutional_network(detector)


@torch.no_grad()
def convert_convolutional_network(network: torch.nn.Module) -> Any:
    """Return an OpenVINO model for pixels (1, H, W, 3), in multiples of INPUT_STRIDE."""
    samples = [
        resize_pixels(photo, width, height)[None]
        for photo in _load_calibration_photos()
        for width, height in ((640, 448), (448, 320), (320, 192))
    ]
    example = torch.from_numpy(samples[0])
    height_dimension = INPUT_STRIDE * torch.export.Dim("height_in_strides", min=1)
    width_dimension = INPUT_STRIDE * torch.export.Dim("width_in_strides", min=1)
    program = torch.export.export(
        network.eval(), (example,), dynamic_shapes=[{1: height_dimension, 2: width_dimension}]
    )
    return _quantize_model(ov.convert_model(program, input=[1, -1, -1, 3]), samples)


def convert_dinov2() -> Any:
    """Return the small coder's network as an OpenVINO model."""
    network = dinov2_network.load_coder(hub.DINOV2.download())
    _print_notice("coder")
    return convert_transformer_network(network)


def convert_transformer_network(network: dinov2_network.CoderNetwork) -> Any:
    """Return an OpenVINO model for one crop and its box. Only the backbone is quantized."""
    import nncf

    box = np.array([[0.35, 0.14, 0.65, 0.86]], np.float32)
    samples = []
    for photo in _load_calibration_photos():
        for side in (50, 100, 200, 400):
            for top, left in np.linspace(0, np.subtract(photo.shape[:2], side), 3, dtype=int):
                square = photo[top : top + side, left : left + side]
                pixels = resize_pixels(square, embedding.INPUT_SIZE, embedding.INPUT_SIZE)
                samples.append((pixels[None], box))
    examples = [tuple(map(torch.from_numpy, sample)) for sample in samples]
    if get_precision() == "int8":
        pointwise.replace_linear_layers(network, examples)
    program = torch.export.export(network, examples[0])
    model = ov.convert_model(program, input=[list(array.shape) for array in samples[0]])
    float_scope = nncf.Scope(
        types=["ScaledDotProductAttention", "MatMul"],
        patterns=[f"{name}/.*" for name in _find_node_names(program, "reader")],
        validate=False,
    )
    return _quantize_model(model, samples, is_transformer=True, ignored_scope=float_scope)


def _find_node_names(program: torch.export.ExportedProgram, module_path: str) -> list[str]:
    """Return the names of the graph nodes inside the submodule at `module_path`.

    OpenVINO names each operation "NODE/...", after its graph node and not after its module.
    """
    return [
        node.name
        for node in program.graph.nodes
        if any(path == module_path for path, _ in node.meta.get("nn_module_stack", {}).values())
    ]


def _load_calibration_photos() -> list[np.ndarray]:
    """Return the two photos that ship with scikit-learn.

    With the user's photos, results would depend on which ones a machine analyzed first.
    """
    from sklearn.datasets import load_sample_images

    return list(load_sample_images().images)


def _quantize_model(
    model: Any,
    samples: list,
    *,
    is_transformer: bool = False,
    ignored_scope: Any = None,
) -> Any:
    """Return `model` in int8, calibrated on `samples`, unless this processor runs float32."""
    if get_precision() != "int8":
        return model
    import nncf
    from nncf.quantization.range_estimator import RangeEstimatorParametersSet

    nncf.set_log_level(logging.ERROR)
    # Seven-bit weights cannot overflow on processors without VNNI.
    advanced = nncf.AdvancedQuantizationParameters(overflow_fix=nncf.OverflowFix.ENABLE)
    if is_transformer:
        advanced.disable_bias_correction = True
        advanced.smooth_quant_alphas = nncf.AdvancedSmoothQuantParameters(convolution=-1, matmul=-1)
        advanced.activations_range_estimator_params = RangeEstimatorParametersSet.MINMAX
    return nncf.quantize(
        model,
        nncf.Dataset(samples),
        subset_size=len(samples),
        preset=nncf.QuantizationPreset.MIXED,
        model_type=nncf.ModelType.TRANSFORMER if is_transformer else None,
        ignored_scope=ignored_scope,
        advanced_parameters=advanced,
    )


def _print_notice(part: str) -> None:
    message = f"Converting the {part} for this machine, once. It takes about a minute."
    print(message, file=sys.stderr)


def main(name: str) -> None:
    """Convert the network `name`, "detr" or "dinov2", and save it in the model directory."""
    from transformers.utils import logging as transformers_logging

    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    warnings.simplefilter("ignore")
    # torch.export imports this module, which warns about a missing CUDA runtime that is not needed.
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)
    with torch.no_grad(), contextlib.redirect_stdout(None):
        model = convert_dinov2() if name == "dinov2" else convert_detr()
    path = get_model_path(name)
    temporary_path = path.with_stem(f"{path.stem}-partial")
    ov.save_model(model, temporary_path, compress_to_fp16=False)
    # The .xml file is renamed last, so its existence means that the model is complete.
    for suffix in (".bin", ".xml"):
        temporary_path.with_suffix(suffix).replace(path.with_suffix(suffix))


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except ModelError as error:
        print(error)
        sys.exit(1)
