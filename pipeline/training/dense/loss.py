"""Task-aligned assignment (Feng and others, 2021): a box's score learns how well it fits."""

import torch
from torch.nn import functional

from pipeline.imagery.boxes import Floats
from pipeline.models.detection.dense import build_anchors
from pipeline.training.dense.labels import BOX_COLUMNS, CLASS_COLUMN, CONFIDENT_COLUMN
from pipeline.training.dense.mosaic import BatchShape

ANCHORS_PER_LABEL = 10
BOX_LOSS_WEIGHT = 3.0
# The weight of the loss for context objects, relative to that for people.
OBJECT_LOSS_WEIGHT = 0.4


def compute_label_loss(
    person_outputs: torch.Tensor,
    object_outputs: torch.Tensor,
    shape: BatchShape,
    labels: list[Floats],
) -> torch.Tensor:
    """Return the loss of both of the head's outputs, for each window's `labels` in pixels."""
    anchors = torch.from_numpy(build_anchors(shape.height, shape.width))
    tensors = [torch.from_numpy(rows).float() for rows in labels]
    person_labels = [rows[rows[:, CLASS_COLUMN] == 0] for rows in tensors]
    object_labels = [rows[rows[:, CLASS_COLUMN] > 0] for rows in tensors]
    for rows in object_labels:
        # The object outputs have no column for people.
        rows[:, CLASS_COLUMN] -= 1
    object_loss = compute_loss(object_outputs, anchors, object_labels)
    return compute_loss(person_outputs, anchors, person_labels) + OBJECT_LOSS_WEIGHT * object_loss


def compute_loss(
    outputs: torch.Tensor, anchors: torch.Tensor, labels: list[torch.Tensor]
) -> torch.Tensor:
    """Return the loss of one of the head's outputs, of shape (windows, anchors, classes + 4).

    `labels` holds each window's labels, in pixels, with classes that index the outputs' columns.
    """
    anchors = anchors[-outputs.shape[1] :]
    points = anchors[:, :2]
    logits = outputs[..., :-4]
    edge_distances = outputs[..., -4:].clamp(max=4).exp() * anchors[:, 2:]
    boxes = torch.cat([points - edge_distances[..., :2], points + edge_distances[..., 2:]], -1)
    with torch.no_grad():
        targets = [
            _assign_targets(points, *window) for window in zip(logits, boxes, labels, strict=True)
        ]
    target_scores, target_boxes, score_weights = map(torch.stack, zip(*targets, strict=True))
    class_loss = functional.binary_cross_entropy_with_logits(
        logits, target_scores, score_weights, reduction="sum"
    )
    box_weights = target_scores.sum(-1)
    is_positive = box_weights > 0
    _, generalized_iou = _compute_overlaps(target_boxes[is_positive], boxes[is_positive])
    box_loss = (1 - generalized_iou) @ box_weights[is_positive]
    return (class_loss + BOX_LOSS_WEIGHT * box_loss) / box_weights.sum().clamp(min=len(labels))


def _assign_targets(
    points: torch.Tensor, logits: torch.Tensor, boxes: torch.Tensor, labels: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Return each anchor's target scores, target box and score weights (0 or 1) in one window."""
    target_scores = torch.zeros_like(logits)
    if len(labels) == 0:
        return target_scores, boxes, torch.ones_like(logits)
    label_boxes = labels[:, BOX_COLUMNS]
    is_confident = labels[:, CONFIDENT_COLUMN, None] > 0
    classes = labels[:, CLASS_COLUMN].long()

    # The matrices below have a row for each label and a column for each anchor.
    is_inside = _find_points_inside(label_boxes, points)
    label_indices, anchor_indices = (is_inside & is_confident).nonzero().T
    candidate_iou, _ = _compute_overlaps(label_boxes[label_indices], boxes[anchor_indices])
    iou = torch.zeros(is_inside.shape)
    iou[label_indices, anchor_indices] = candidate_iou
    alignment = logits.sigmoid().sqrt().T[classes] * iou.square() ** 3
    min_alignment = alignment.topk(ANCHORS_PER_LABEL).values[:, -1:]
    is_assigned = (alignment >= min_alignment) & (alignment > 0)
    # An anchor that several labels select goes to the one that its box overlaps most.
    assigned_labels = (iou * is_assigned).max(0).indices
    is_assigned &= assigned_labels == torch.arange(len(labels))[:, None]
    alignment = alignment * is_assigned
    iou = iou * is_assigned
    quality = (alignment / (alignment.amax(1, True) + 1e-20) * iou.amax(1, True)).amax(0)
    target_scores.scatter_(1, classes[assigned_labels, None], quality[:, None])

    one_hot_classes = torch.eye(logits.shape[1])[classes]
    is_ignored = (is_inside & ~is_confident).T.float() @ one_hot_classes > 0
    score_weights = (~is_ignored | (quality[:, None] > 0)).float()
    return target_scores, label_boxes[assigned_labels], score_weights


def _find_points_inside(boxes: torch.Tensor, points: torch.Tensor) -> torch.Tensor:
    """Return whether each box contains each point. A box counts as at least 10 pixels wide."""
    centers = (boxes[:, :2] + boxes[:, 2:]) / 2
    half_sizes = ((boxes[:, 2:] - boxes[:, :2]) / 2).clamp(min=5)
    is_inside_x = (points[:, 0] - centers[:, 0, None]).abs() < half_sizes[:, 0, None]
    is_inside_y = (points[:, 1] - centers[:, 1, None]).abs() < half_sizes[:, 1, None]
    return is_inside_x & is_inside_y


def _compute_overlaps(
    first: torch.Tensor, second: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the IoU and the generalized IoU of each pair of corresponding boxes."""
    first_min, first_max = first.split(2, -1)
    second_min, second_max = second.split(2, -1)
    intersection = _compute_area(first_min.maximum(second_min), first_max.minimum(second_max))
    hull = _compute_area(first_min.minimum(second_min), first_max.maximum(second_max)) + 1e-6
    total_area = _compute_area(first_min, first_max) + _compute_area(second_min, second_max)
    union = total_area - intersection + 1e-6
    return intersection / union, intersection / union - 1 + union / hull


def _compute_area(min_corner: torch.Tensor, max_corner: torch.Tensor) -> torch.Tensor:
    size = (max_corner - min_corner).clamp(min=0)
    return size[..., 0] * size[..., 1]
