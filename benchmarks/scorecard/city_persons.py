"""Sitters, riders, pedestrians and false boxes in CityPersons, with photos at 1600 x 800.

A person is scored if at least half visible, and 80 px tall in the labels, which are at 2048 x 1024.
A counted box matches at an IoU of 0.4 with the full or the visible box, and matches only once.
"""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.labeled_sets import CITY_PERSONS_LABEL_SCALE, CityPhoto, read_city_persons
from benchmarks.scorecard.analyzer import Analyzer
from benchmarks.scorecard.rows import Row, compute_share
from pipeline.evaluation.detection import match_overlaps
from pipeline.imagery.boxes import compute_coverage, compute_iou, compute_sizes
from pipeline.taxonomy import BOX, NO_RIDER

PEDESTRIAN = 1
RIDER = 2
SITTER = 3
# Ignore regions and unresolved crowds.
REGION_CLASSES = (0, 5)
# Heights are in pixels of the view.
MIN_HEIGHT = 80 * CITY_PERSONS_LABEL_SCALE
STRATUM_MIN_HEIGHT = 80
MIN_VISIBLE_SHARE = 0.5
MIN_IOU = 0.4
# A box is on a region if this share of it lies inside.
MIN_REGION_COVERAGE = 0.5
SEATED_WEIGHT = 3


def build_rows(analyzer: Analyzer, directory: Path, sample_size: int | None = None) -> list[Row]:
    """Return the rows for all photos, or for the sample that `sample_photos` draws."""
    weighted_photos = sample_photos(read_city_persons(directory), sample_size)

    def analyze_photo(weighted_photo: tuple[CityPhoto, float]) -> list[pd.DataFrame]:
        photo, weight = weighted_photo
        tables = match_people(photo, analyzer.find_people(photo.build_view()))
        return [table.assign(weight=weight) for table in tables]

    label_tables, box_tables = zip(*analyzer.map_items(analyze_photo, weighted_photos), strict=True)
    labels = pd.concat(label_tables)
    boxes = pd.concat(box_tables)
    sitters = labels[labels["class_id"] == SITTER]
    riders = labels[labels["class_id"] == RIDER]
    pedestrians = labels[labels["class_id"] == PEDESTRIAN]
    seated_labels = labels[labels["is_seated"]]
    seated_boxes = boxes[boxes["is_seated"] & ~boxes["is_only_on_region"]]
    shares = [
        ("Sitters detected", sitters, "is_detected", 0.60),
        ("Sitters detected and given dwelling weight 3", sitters, "is_seated", 0.45),
        ("Of those given weight 3, really sitting", seated_labels, "is_sitter", 0.75),
        ("The same, with boxes of any size and false boxes", seated_boxes, "is_sitter", None),
        ("Riders detected and coded as riders", riders, "is_rider", 0.70),
        ("Pedestrians detected", pedestrians, "is_detected", 0.83),
        ("Boxes on something labeled", boxes, "is_labeled", 0.95),
    ]
    return [
        Row(
            f"CityPersons: {name}",
            compute_share(table[column], table["weight"]),
            f"{len(table):,} in {len(weighted_photos):,} photos",
            target,
        )
        for name, table, column, target in shares
    ]


def sample_photos(
    photos: list[CityPhoto], sample_size: int | None
) -> list[tuple[CityPhoto, float]]:
    """Return a seeded, stratified sample, with each photo's inverse probability of selection.

    The strata are photos with a tall sitter, with a tall rider, and with neither. Each gives
    `sample_size` photos, or all if that is None. Every photo with a scored sitter is included.
    """
    strata = defaultdict(list)
    for index, photo in enumerate(photos):
        class_ids = photo.class_ids[get_scored_mask(photo, STRATUM_MIN_HEIGHT)]
        stratum = next((key for key in (SITTER, RIDER) if key in class_ids), PEDESTRIAN)
        strata[stratum].append(index)
    weights = np.zeros(len(photos))
    for indices in strata.values():
        sampled_indices = np.random.default_rng(0).permutation(indices)[:sample_size]
        weights[sampled_indices] = len(indices) / len(sampled_indices)
    weights[[SITTER in photo.class_ids[get_scored_mask(photo)] for photo in photos]] = 1
    return [(photos[index], weights[index]) for index in np.flatnonzero(weights)]


def get_scored_mask(photo: CityPhoto, min_height: float = MIN_HEIGHT) -> np.ndarray:
    """Return which labels are people of at least `min_height` and MIN_VISIBLE_SHARE."""
    sizes = compute_sizes(photo.boxes)
    visible_shares = compute_sizes(photo.visible_boxes).prod(axis=1) / sizes.prod(axis=1)
    is_person = ~np.isin(photo.class_ids, REGION_CLASSES)
    return is_person & (sizes[:, 1] >= min_height) & (visible_shares >= MIN_VISIBLE_SHARE)


def match_people(photo: CityPhoto, people: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a table of the scored labels, and a table of the counted boxes in `people`."""
    boxes = people[BOX].to_numpy(float)
    overlaps = np.maximum(compute_iou(boxes, photo.boxes), compute_iou(boxes, photo.visible_boxes))
    is_region = np.isin(photo.class_ids, REGION_CLASSES)
    is_sitter = photo.class_ids == SITTER
    # Small and hidden people take part, so that their boxes are not credited to a neighbor.
    matches = match_overlaps(overlaps * ~is_region, MIN_IOU)
    seated_indices = np.flatnonzero(people["dwelling_weight"].isin([SEATED_WEIGHT]))
    rider_indices = np.flatnonzero(~people["conveyance"].isin(NO_RIDER))
    label_table = pd.DataFrame(
        {
            "class_id": photo.class_ids,
            "is_sitter": is_sitter,
            "is_detected": matches >= 0,
            "is_seated": np.isin(matches, seated_indices),
            "is_rider": np.isin(matches, rider_indices),
        }
    )
    is_overlap = overlaps >= MIN_IOU
    is_inside = compute_coverage(boxes, photo.boxes) >= MIN_REGION_COVERAGE
    is_on_person = is_overlap[:, ~is_region].any(axis=1)
    is_on_region = (is_overlap | is_inside)[:, is_region].any(axis=1)
    box_indices = np.arange(len(boxes))
    box_table = pd.DataFrame(
        {
            "is_labeled": is_on_person | is_on_region,
            "is_only_on_region": is_on_region & ~is_on_person,
            "is_seated": np.isin(box_indices, seated_indices),
            "is_sitter": np.isin(box_indices, matches[is_sitter]),
        }
    )
    return label_table[get_scored_mask(photo)], box_table
