"""Train the small coder's reader and heads, and replace the shipped ones."""

import argparse
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from tqdm import tqdm

from pipeline.models.coding.dinov2_network import CoderNetwork
from pipeline.models.coding.embedding import GRID_SIZE, WEIGHTS_PATH
from pipeline.models.coding.reader import TOKEN_CHANNELS, PatchReader
from pipeline.models.conversion import convert_transformer_network
from pipeline.models.heads import Heads
from pipeline.models.runtime import hub
from pipeline.models.runtime.cores import get_core_count
from pipeline.models.runtime.openvino_network import OpenVinoNetwork, create_requests
from pipeline.models.weights import HEADS_PATH, pack_weights
from pipeline.training.coder.examples import build_examples, read_examples
from pipeline.training.coder.fit import fit_coder
from pipeline.training.coder.proposals import find_proposals
from pipeline.training.coder.tokens import extract_tokens


class _TokenOutput(torch.nn.Module):
    """Takes the reader's place, so that the network returns the backbone's tokens."""

    def forward(self, tokens: torch.Tensor, boxes: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tokens, boxes.clone()


class Int8Backbone:
    """A `Network` that returns tokens. The reader learns on int8, which it gets in analysis too."""

    precision = "int8"

    def __init__(self) -> None:
        with torch.no_grad():
            network = CoderNetwork(hub.DINOV2.download(), _TokenOutput()).eval()
            model = convert_transformer_network(network)
        (self._request,) = create_requests(model, 1, get_core_count())

    def __call__(self, items: Sequence[Sequence[np.ndarray]]) -> list[list[np.ndarray]]:
        """Return the tokens and the box of each item."""
        results = [self._request.infer([array[None] for array in inputs]) for inputs in items]
        return [[output[0] for output in result.values()] for result in results]


def save_coder(reader: PatchReader, heads: Heads) -> None:
    """Replace the shipped weights. The reader's are stored in float16."""
    arrays: dict = {name: tensor.half().numpy() for name, tensor in reader.state_dict().items()}
    np.savez_compressed(WEIGHTS_PATH, **arrays)
    HEADS_PATH.write_bytes(pack_weights(heads))


def main() -> None:
    """Gather the examples, run the backbone on each once, and fit the rest."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="the directory of the data sets")
    parser.add_argument("--proposal-photos", type=int, default=3000)
    parser.add_argument("--epochs", type=int, default=6)
    options = parser.parse_args()
    tables = islice(find_proposals(options.root, OpenVinoNetwork("detr")), options.proposal_photos)
    proposals = build_examples(pd.concat(tables, ignore_index=True), "proposals")
    examples = pd.concat([read_examples(options.root), proposals])
    examples = examples.sample(frac=1, random_state=0, ignore_index=True)
    examples["is_mirrored"] = examples.index % 2 == 1

    tokens = np.empty((len(examples), 1 + GRID_SIZE**2, TOKEN_CHANNELS), np.float16)
    boxes = np.empty((len(examples), 4), np.float32)
    results = extract_tokens(options.root, examples, Int8Backbone())
    for index, result in enumerate(tqdm(results, total=len(examples))):
        tokens[index], boxes[index] = result
    save_coder(*fit_coder(tokens, boxes, examples, options.epochs))


if __name__ == "__main__":
    main()
