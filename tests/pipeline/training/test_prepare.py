"""The choice of the detector's training photos, and their labels."""

import numpy as np

from pipeline.training.dense.prepare import find_coco_photos

PERSON = "0 0.5 0.5 0.2 0.4"


def test_streets_and_sitters_are_chosen_with_their_labels(tmp_path):
    labels_by_name = {
        "street": [PERSON, "7 0.2 0.2 0.2 0.2"],
        "sitter": [PERSON, "56 0.5 0.6 0.2 0.2"],
        "crowd": [PERSON] * 13 + ["9 0.1 0.1 0.1 0.1"],
        "kitchen": [PERSON, "56 0.5 0.6 0.2 0.2", "69 0.1 0.1 0.1 0.1"],
        "portrait": [PERSON],
    }
    photo_directory = tmp_path / "coco/images/train2017"
    label_directory = tmp_path / "coco/labels/train2017"
    photo_directory.mkdir(parents=True)
    label_directory.mkdir(parents=True)
    for name, rows in labels_by_name.items():
        (photo_directory / f"{name}.jpg").touch()
        (label_directory / f"{name}.txt").write_text("\n".join(rows))
    labels = {photo.filename: photo.labels for photo in find_coco_photos(tmp_path, "coco-train")}
    assert set(labels) == {"street.jpg", "sitter.jpg", "crowd.jpg"}
    # A truck is a car, which is class 3.
    expected = [[0.4, 0.3, 0.6, 0.7, 1, 0], [0.1, 0.1, 0.3, 0.3, 1, 3]]
    np.testing.assert_allclose(labels["street.jpg"], expected)
    assert labels["crowd.jpg"][-1].tolist() == [0, 0, 1, 1, 0, 0]
