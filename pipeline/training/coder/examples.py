"""The coder's examples. Each reader returns `set`, `file`, `source`, the box and the targets."""

import zlib
from pathlib import Path

import numpy as np
import pandas as pd

from pipeline.imagery.boxes import compute_centers, compute_coverage
from pipeline.taxonomy import BOX, UNCLEAR
from pipeline.training.coder.targets import encode_labels
from pipeline.training.data import coco, voc

# Boxes are in fractions of the photo. The file is in the repository, but not in the wheel.
LABELS_PATH = Path(__file__).parents[1] / "model_labelled_people.csv"
# The object that each action of Stanford 40 or VOC shows.
ACTION_OBJECTS = {
    "phone": ["phoning", "texting_message"],
    "food_or_drink": ["drinking"],
    "dog": ["walking_the_dog"],
    "instrument": ["playing_guitar", "playing_violin", "playinginstrument"],
    "tools": ["cleaning_the_floor", "cutting_trees", "fixing_a_bike", "fixing_a_car", "gardening"],
}
ACTION_CODES = {
    "riding_a_bike": {"conveyance": "bicycle", "posture": "sitting"},
    "running": {"conveyance": "none", "posture": "running", "locomotion": "moving"},
    "walking": {"conveyance": "none", "posture": "walking", "locomotion": "moving"},
}
# Actions with something small in a hand, which are easily confused. Each is added twice more.
HAND_ACTIONS = (
    "blowing_bubbles",
    "brushing_teeth",
    "drinking",
    "looking_through_a_telescope",
    "phoning",
    "pouring_liquid",
    "reading",
    "smoking",
    "taking_photos",
    "texting_message",
    "waving_hands",
)
# One of this many photos in Stanford 40's training split is kept for tuning.
STANFORD_TUNING_INTERVAL = 8
# By COCO's class index in YOLO's format, what counts as each object when someone holds it up.
HELD_CLASSES = {"phone": [67], "food_or_drink": [39, 40, 41, 48, 52, 53, 54]}
HOLDER_COUNT = 500
WHEELCHAIR_CLASS = 1
WHEELCHAIR_DIRECTORIES = ("kaggle", "wheelchair")


def is_tuning_photo(filenames: pd.Series, interval: int) -> pd.Series:
    """Return which files are in the fixed share 1 / `interval` that thresholds are tuned on."""
    return filenames.map(lambda name: zlib.crc32(name.encode()) % interval == 0)


def read_model_labelled_people() -> pd.DataFrame:
    """Return the model-labelled people of every set, as codes and not yet as targets."""
    return pd.read_csv(LABELS_PATH, keep_default_na=False)


def build_examples(people: pd.DataFrame, source: str) -> pd.DataFrame:
    """Return `people`, a table with codes, with targets instead."""
    return people[["set", "file", *BOX]].assign(source=source).join(encode_labels(people))


def build_action_examples(people: pd.DataFrame) -> pd.DataFrame:
    """Return examples from people with an `action` of Stanford 40 or VOC."""
    codes = pd.DataFrame([ACTION_CODES.get(action, {}) for action in people["action"]])
    examples = build_examples(people.reset_index(drop=True).join(codes), "actions")
    for name, actions in ACTION_OBJECTS.items():
        examples[f"objects.{name}"] = people["action"].isin(actions).to_numpy(float)
    return examples


def read_stanford_examples(directory: Path) -> pd.DataFrame:
    """Return Stanford 40's training split, without the photos kept for tuning."""
    people = voc.read_stanford_split(directory, "train").assign(set="stanford40")
    people = people[~is_tuning_photo(people["file"], STANFORD_TUNING_INTERVAL)]
    hand_examples = build_action_examples(people[people["action"].isin(HAND_ACTIONS)])
    hand_examples["source"] = "hands"
    return pd.concat([build_action_examples(people), hand_examples, hand_examples])


def read_wheelchair_people(directory: Path) -> pd.DataFrame:
    """Return the wheelchair users in photos with labels in YOLO's format."""
    tables = []
    for path in sorted(directory.glob("*.txt")):
        rows = coco.read_photo_boxes(directory, path.name)
        corners = rows[rows[:, 0] == WHEELCHAIR_CLASS, 1:]
        filename = f"{directory.name}/{path.stem}.jpg"
        tables.append(pd.DataFrame(corners, columns=BOX).assign(file=filename))
    people = pd.concat(tables, ignore_index=True).assign(set="wheelchairs")
    return people.assign(conveyance="wheelchair", posture="sitting", support_surface="none")


def read_coco_holders(label_directory: Path) -> pd.DataFrame:
    """Return people who are alone in a photo, with one of HELD_CLASSES in their upper half."""
    rows = []
    for path in sorted(label_directory.glob("*.txt")):
        labels = coco.read_photo_boxes(label_directory, path.name)
        people = labels[labels[:, 0] == coco.PERSON_CLASS, 1:]
        if len(people) != 1 or people[0, 3] - people[0, 1] < 0.5:
            continue
        is_held = compute_coverage(labels[:, 1:], people)[:, 0] > 0.7
        is_held &= compute_centers(labels[:, 1:])[:, 1] < 0.4 * people[0, 1] + 0.6 * people[0, 3]
        for name, class_indices in HELD_CLASSES.items():
            if np.isin(labels[is_held, 0], class_indices).any():
                rows.append([f"{path.stem}.jpg", *people[0], name])
    holders = pd.DataFrame(rows, columns=["file", *BOX, "objects"]).assign(set="coco-train")
    return build_examples(holders.groupby("objects").head(HOLDER_COUNT), "actions")


def read_examples(root: Path) -> pd.DataFrame:
    """Return the labeled training examples under `root`, with rare ones repeated."""
    labels = read_model_labelled_people()
    labels = labels[labels["set"] != "coco-val"]
    labels = labels[(labels["posture"] != UNCLEAR) | (labels["validity"] != "person")]
    voc_people = voc.read_boxes(sorted((root / "voc/Annotations").glob("*.xml"))).assign(set="voc")
    voc_people = voc_people[voc_people["action"].isin(["phoning", "playinginstrument", "walking"])]
    wheelchair_users = pd.concat(
        [read_wheelchair_people(root / "wheelchairs" / name) for name in WHEELCHAIR_DIRECTORIES],
        ignore_index=True,
    )
    tables = [
        build_examples(labels, "labeled"),
        build_examples(wheelchair_users[::3], "wheelchairs"),
        build_action_examples(voc_people),
        read_stanford_examples(root / "stanford40"),
        read_coco_holders(root / "coco/labels/train2017"),
    ]
    return _rebalance_examples(pd.concat(tables, ignore_index=True))


def _rebalance_examples(examples: pd.DataFrame) -> pd.DataFrame:
    """Drop half of the plainest examples, and repeat those that the sets have too few of."""
    is_positive = examples[[name for name in examples if "." in name]] == 1
    has_object = is_positive.filter(like="objects.").any(axis=1)
    is_stander = is_positive["posture.standing"] & is_positive["age_group.adult"]
    is_stanford = (examples["set"] == "stanford40") & (examples["source"] == "actions")
    is_other_action = is_stanford & ~is_positive.any(axis=1)
    is_plain = is_other_action | (is_stander & ~has_object)
    is_scarce = is_positive[["conveyance.bicycle", "objects.dog"]].any(axis=1)
    is_scarce |= is_stanford & is_positive[["objects.phone", "objects.food_or_drink"]].any(axis=1)
    kept = examples[~is_plain | (examples.index % 2 == 0)]
    return pd.concat([kept, examples[is_scarce]], ignore_index=True)
