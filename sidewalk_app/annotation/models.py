"""Benchmarks, their items and labels, coder runs and refits.

A benchmark copies everything that it needs, so it remains valid after its study is reanalyzed.
"""

from typing import ClassVar

from django.db import models
from django.urls import reverse

from sidewalk_app.studies.models import Photo, Status, Study
from sidewalk_app.workers.models import FailureState

# The fields of Photo that decide which pixels a view of a given key holds.
FRAMING_FIELDS = ("sphere", "street_yaw")
MAX_ANNOTATOR_LENGTH = 60


class Task(models.TextChoices):
    """What an annotator labels: one person's codes, or the people and groups of a whole view."""

    CROP = "crop"
    VIEW = "view"


class Benchmark(models.Model):
    """A frozen sample to label. A study's training pool is one too, but is never scored on."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="benchmarks")
    name = models.CharField(max_length=100)
    is_pool = models.BooleanField(default=False)
    is_quick_check = models.BooleanField(default=False)
    holds_out_photos = models.BooleanField(
        default=True, help_text="Whether its photos are kept out of refits. The pool ignores it."
    )
    request_key = models.CharField(
        max_length=64, blank=True, default="", help_text="Identifies a repeated request to draw it."
    )
    withdrawals = models.JSONField(
        default=dict,
        help_text="By annotator who stopped labeling: when they resumed, in ISO 8601, or null.",
    )
    seed = models.IntegerField(default=0)
    population = models.IntegerField(default=0, help_text="Detections that it was drawn from.")
    dimensions = models.JSONField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ("-pk",)
        constraints = (
            models.UniqueConstraint(
                fields=["study"], condition=models.Q(is_pool=True), name="one_pool"
            ),
        )

    def get_absolute_url(self) -> str:
        return reverse("benchmark", args=[self.study.name, self.pk])

    def has_withdrawn(self, annotator: str) -> bool:
        """Return whether `annotator` has stopped labeling, and has not resumed."""
        return annotator in self.withdrawals and self.withdrawals[annotator] is None


class Item(models.Model):
    """One person's crop, or one whole view. Items are assigned in the order of their ids.

    `box` is [x1, y1, x2, y2] in the pixels of a view of `width` by `height`.
    """

    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="items")
    task = models.CharField(max_length=4, choices=Task)
    annotator_count = models.SmallIntegerField(default=1, help_text="How many must label it.")
    stratum = models.TextField(blank=True)
    weight = models.FloatField(default=1, help_text="The inverse of its sampling probability.")

    photo_digest = models.CharField(max_length=64)
    sideview_key = models.TextField()
    side = models.CharField(max_length=5)
    width = models.IntegerField()
    height = models.IntegerField()
    origin = models.JSONField(help_text="The photo's file, path, sphere, street_yaw and credit.")
    person_key = models.TextField(blank=True)
    box = models.JSONField(null=True)
    predicted = models.JSONField(help_text="The codes, or the scene, when it was drawn.")
    embedding = models.BinaryField(null=True)

    class Meta:
        ordering = ("pk",)

    @property
    def image_name(self) -> str:
        """The storage name of the benchmark's copy of the view."""
        suffix = self.origin.get("image_suffix", "")
        return f"benchmarks/{self.benchmark_id}/{self.sideview_key}{suffix}.jpg"

    def has_framing_of(self, photo: Photo) -> bool:
        """Return whether `photo` is cut into views as it was when the item was drawn."""
        return all(self.origin[name] == getattr(photo, name) for name in FRAMING_FIELDS)


class Label(models.Model):
    """One annotator's answers for one item. An open label with no answers is an assignment."""

    class State(models.TextChoices):
        OPEN = "open"
        DONE = "done"
        SKIPPED = "skipped"

    item = models.ForeignKey(Item, models.CASCADE, related_name="labels")
    annotator = models.CharField(max_length=MAX_ANNOTATOR_LENGTH)
    is_adjudication = models.BooleanField(
        default=False, help_text="Whether it overrides the item's other labels."
    )
    state = models.CharField(max_length=8, choices=State, default=State.OPEN)
    answers = models.JSONField(default=dict, help_text="Codes by dimension, or a view's `people`.")
    note = models.TextField(blank=True)
    revision = models.CharField(
        max_length=64, blank=True, default="", help_text="WRITER:SEQUENCE of the last save."
    )
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ("pk",)
        constraints = (
            models.UniqueConstraint(
                fields=["item", "annotator", "is_adjudication"], name="label_once"
            ),
        )


class Run(FailureState):
    """One coder's answers on a benchmark's crops, by item id."""

    FAILED_FIELDS: ClassVar = {"status": Status.FAILED}

    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="runs")
    name = models.TextField()
    coder = models.TextField(blank=True, help_text="What a worker is to run.")
    status = models.CharField(max_length=8, choices=Status, default=Status.DONE)
    answers = models.JSONField(default=dict)


class Refit(models.Model):
    """Model weights fitted to a study's training pool, which the study may adopt."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="refits")
    weights = models.BinaryField()
    crops = models.IntegerField()
    scenes = models.IntegerField()
    photos = models.JSONField(help_text="Digests of the photos that it learned from.")
    base_digest = models.TextField(
        blank=True, default="", help_text="Of the shipped weights that it started from."
    )
    report = models.JSONField(
        default=dict, help_text="Its cross-validation, and its effect on the study."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ("-pk",)
