"""Prune the teacher, train the result, and replace the shipped detector."""

import argparse
from pathlib import Path

import numpy as np
import torch

from pipeline.models.detection.dense import WEIGHTS_PATH
from pipeline.models.detection.dense_network import save_detector
from pipeline.training.dense.degradation import degrade_image
from pipeline.training.dense.distillation import Distiller
from pipeline.training.dense.mosaic import Mosaic, get_batch_shape
from pipeline.training.dense.pruning import prune_detector
from pipeline.training.dense.teacher import load_teacher
from pipeline.training.runtime import configure_process


def main() -> None:
    """Write the detector's weights to `--output`."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a directory that `prepare` wrote")
    parser.add_argument("--time-share", type=float, default=0.36, help="of the teacher's backbone")
    parser.add_argument("--pruning-batches", type=int, default=60)
    parser.add_argument("--minutes", type=float, default=80)
    parser.add_argument("--output", type=Path, default=WEIGHTS_PATH)
    options = parser.parse_args()
    configure_process()
    mosaic = Mosaic(sorted(options.photos.rglob("*.jpg")))
    rng = np.random.default_rng(0)
    batches = []
    for index in range(options.pruning_batches):
        windows, _ = mosaic.sample_batch(get_batch_shape(index))
        batches.append(torch.from_numpy(np.stack([degrade_image(image, rng) for image in windows])))
    teacher = load_teacher()
    student = prune_detector(teacher, batches, options.time_share)
    Distiller(student, teacher, mosaic).train(options.minutes)
    save_detector(student, options.output)


if __name__ == "__main__":
    main()
