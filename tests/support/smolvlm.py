"""SmolVLM on llama.cpp: a real OpenAI-compatible server with a real vision model."""

import json
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import urllib3

from tests.support.servers import find_free_port
from tests.support.sites import wait_until

MODEL_NAME = "HuggingFaceTB/SmolVLM-256M-Instruct"
# These map transformers' module names to GGUF's tensor names.
_TEXT_LAYER_NAMES = {
    "input_layernorm": "attn_norm",
    "post_attention_layernorm": "ffn_norm",
    "q_proj": "attn_q",
    "k_proj": "attn_k",
    "v_proj": "attn_v",
    "o_proj": "attn_output",
    "gate_proj": "ffn_gate",
    "up_proj": "ffn_up",
    "down_proj": "ffn_down",
}
_VISION_LAYER_NAMES = _TEXT_LAYER_NAMES | {
    "out_proj": "attn_out",
    "fc1": "ffn_up",
    "fc2": "ffn_down",
    "layer_norm1": "ln1",
    "layer_norm2": "ln2",
}
_TOP_LEVEL_NAMES = {
    "lm_head": "output",
    "embed_tokens": "token_embd",
    "norm": "output_norm",
    "patch_embedding": "v.patch_embd",
    "position_embedding": "v.position_embd",
    "post_layernorm": "v.post_ln",
    "proj": "mm.model.fc",
}


def download_model():
    """Return the directory of the checkpoint, downloading it if necessary."""
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(MODEL_NAME, ignore_patterns=["onnx/*"]))


def create_low_resolution_copy(directory):
    """Create and return a checkpoint with few layers and one 128-pixel tile, to train quickly."""
    directory.mkdir()
    size = {"longest_edge": 128}
    config = json.loads((download_model() / "config.json").read_text())
    overrides = {
        "config.json": {
            "text_config": config["text_config"] | {"num_hidden_layers": 4},
            "vision_config": config["vision_config"] | {"num_hidden_layers": 1},
        },
        "preprocessor_config.json": {
            "do_image_splitting": False,
            "size": size,
            "max_image_size": size,
        },
        "processor_config.json": {"image_seq_len": 4},
    }
    for path in download_model().iterdir():
        if path.name in overrides:
            config = json.loads(path.read_text()) | overrides[path.name]
            (directory / path.name).write_text(json.dumps(config))
        else:
            (directory / path.name).symlink_to(path)
    return directory


@contextmanager
def run_server(program, directory):
    """Convert the model into `directory`, serve it with `program`, and yield the base URL."""
    _write_gguf(download_model(), directory)
    port = find_free_port()
    url = f"http://127.0.0.1:{port}"
    command = [program, "-m", "text.gguf", "--mmproj", "vision.gguf"]
    command += ["--alias", MODEL_NAME, "--jinja"]
    command += ["--host", "127.0.0.1", "--port", str(port), "-c", "8192", "-np", "1", "-t", "1"]
    log_path = directory / "server.log"
    with log_path.open("w") as log:
        process = subprocess.Popen(command, cwd=directory, stdout=log, stderr=log)

    def is_ready():
        assert process.poll() is None, log_path.read_text()[-2000:]
        try:
            return urllib3.request("GET", f"{url}/health", retries=False).status == 200
        except urllib3.exceptions.HTTPError:
            return False

    try:
        wait_until(is_ready, 120)
        yield f"{url}/v1"
    finally:
        process.kill()
        process.wait()


def _write_gguf(source_directory, output_directory):
    import gguf
    from safetensors.torch import load_file

    config = json.loads((source_directory / "config.json").read_text())
    text_writer = gguf.GGUFWriter(output_directory / "text.gguf", "llama")
    vision_writer = gguf.GGUFWriter(output_directory / "vision.gguf", "clip")
    _add_text_metadata(text_writer, config["text_config"], source_directory)
    _add_vision_metadata(vision_writer, config)
    for name, tensor in load_file(source_directory / "model.safetensors").items():
        is_vision = "vision_model" in name or "connector" in name
        module = name.split(".")[-2]
        if not is_vision and module in ("q_proj", "k_proj"):
            # llama.cpp rotates neighboring channels of a head, and transformers its two halves.
            half_width = config["text_config"]["head_dim"] // 2
            tensor = tensor.reshape(-1, 2, half_width, tensor.shape[1]).swapaxes(1, 2).flatten(0, 2)
        if module == "position_embedding":
            # A quarter of the patches remain, so that two cores reply in seconds.
            tensor = tensor.reshape(32, 32, -1)[::2, ::2].flatten(0, 1)
        writer = vision_writer if is_vision else text_writer
        writer.add_tensor(_translate_tensor_name(name, is_vision), tensor.float().numpy())
    for writer in (text_writer, vision_writer):
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()


def _translate_tensor_name(name, is_vision):
    *_, module, parameter = name.split(".")
    layer_match = re.search(r"layers\.(\d+)\.", name)
    if layer_match is None:
        return f"{_TOP_LEVEL_NAMES[module]}.{parameter}"
    if is_vision:
        return f"v.blk.{layer_match[1]}.{_VISION_LAYER_NAMES[module]}.{parameter}"
    return f"blk.{layer_match[1]}.{_TEXT_LAYER_NAMES[module]}.{parameter}"


def _add_text_metadata(writer, config, source_directory):
    import gguf

    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(float(config["rope_theta"]))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    tokenizer = json.loads((source_directory / "tokenizer.json").read_text())
    added_tokens = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    token_ids = tokenizer["model"]["vocab"] | added_tokens
    tokens = sorted(token_ids, key=token_ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [
            gguf.TokenType.CONTROL if token in added_tokens else gguf.TokenType.NORMAL
            for token in tokens
        ]
    )
    gguf.SpecialVocab(source_directory, load_merges=True).add_to_gguf(writer)


def _add_vision_metadata(writer, config):
    vision_config = config["vision_config"]
    writer.add_clip_has_vision_encoder(True)
    writer.add_clip_projector_type("idefics3")
    writer.add_vision_projection_dim(config["text_config"]["hidden_size"])
    writer.add_vision_projector_scale_factor(config["scale_factor"])
    writer.add_vision_image_size(vision_config["image_size"] // 2)
    writer.add_vision_preproc_image_size(vision_config["image_size"] // 2)
    writer.add_vision_patch_size(vision_config["patch_size"])
    writer.add_vision_embedding_length(vision_config["hidden_size"])
    writer.add_vision_feed_forward_length(vision_config["intermediate_size"])
    writer.add_vision_block_count(vision_config["num_hidden_layers"])
    writer.add_vision_head_count(vision_config["num_attention_heads"])
    writer.add_vision_attention_layernorm_eps(vision_config["layer_norm_eps"])
    writer.add_vision_image_mean([0.5] * 3)
    writer.add_vision_image_std([0.5] * 3)
    writer.add_vision_use_gelu(True)
