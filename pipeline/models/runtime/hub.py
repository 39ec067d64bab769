"""Pretrained checkpoints on the Hugging Face Hub, downloaded once for each machine."""

import sys
from dataclasses import dataclass
from pathlib import Path

from pipeline import config
from pipeline.errors import ModelError


@dataclass(frozen=True)
class Checkpoint:
    """A repository on the Hub, pinned to the commit `revision`."""

    name: str
    revision: str
    megabytes: int

    def __str__(self) -> str:
        return f"{self.name}@{self.revision[:7]}"

    def download(self, *extra_files: str) -> Path:
        """Download any missing configuration, weights or `extra_files`. Return their directory."""
        config.disable_hub_telemetry()
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        if not try_to_load_from_cache(self.name, "model.safetensors", revision=self.revision):
            print(f"Downloading {self.name} ({self.megabytes:,} MB), once.", file=sys.stderr)
        try:
            for filename in ("config.json", "model.safetensors", *extra_files):
                path = hf_hub_download(self.name, filename, revision=self.revision)
        except Exception as error:
            cause = summarize_error(error)
            raise ModelError(
                f"The model {self.name} could not be downloaded ({cause}). Check that this machine "
                f"reaches huggingface.co and has {self.megabytes:,} MB free, then run the command "
                "again. Behind a proxy, set HTTPS_PROXY. With no network, copy the model directory "
                "of a machine that has run Sidewalk, and name it in SIDEWALK_MODELS."
            ) from error
        return Path(path).parent


DETR = Checkpoint("facebook/detr-resnet-50", "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b", 167)
DINOV2 = Checkpoint("facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056", 88)
SAM3 = "facebook/sam3"
PATCHFUSION = "Zhyever/patchfusion_depth_anything_vitl14"
# The larger sizes are for non-commercial use only.
DEPTH_ANYTHING = "depth-anything/Depth-Anything-V2-Metric-Outdoor-Small-hf"


def summarize_error(error: Exception) -> str:
    """Return the first line of the error's message, or its type name if it has no message."""
    message = str(error).strip() or type(error).__name__
    return message.splitlines()[0]
