"""The tables of a study.

Study -> Photo -> Sideview -> Person hold the observations. Group, Behavior and Flag hold what the
rules derive from them, and can be rebuilt without running a model.
"""

from copy import deepcopy
from typing import Any, ClassVar

from django.contrib.gis.db import models
from django.core.validators import RegexValidator
from django.urls import reverse

from pipeline.models.profiles import SMALL_CODER_KINDS
from sidewalk_app.workers.models import FailureState


class Status(models.TextChoices):
    """The state of the work on a photo, a view or a job."""

    PENDING = "pending"
    DONE = "done"
    FAILED = "failed"


# The status of a photo, and of its views, that the user has left out. See exclusion.py.
EXCLUDED = "excluded"
PHOTO_STATUSES = (*Status.choices, (EXCLUDED, "Excluded"))


def default_weekend() -> list[int]:
    """Return Saturday and Sunday. Migrations refer to this function by name."""
    return [5, 6]


class Study(FailureState):
    """Photos that are measured together. Decoupling compares each view with the rest of them."""

    # The fields that `services.save_settings` writes.
    SETTINGS_FIELDS: ClassVar = (
        "simulated",
        "codes_perceived_sex",
        "profile",
        "problem",
        "paused",
        "sampling",
        "weekend",
    )

    name = models.CharField(
        max_length=100,
        unique=True,
        validators=[
            RegexValidator(
                r"\A(?!\.+\Z)[^/\\\x00-\x1f]+\Z", "It cannot hold a slash, or be only dots."
            )
        ],
    )
    created_at = models.DateTimeField(auto_now_add=True)
    simulated = models.BooleanField(default=False)
    weekend = models.JSONField(default=default_weekend, help_text="Days from Monday as 0.")
    periods = models.JSONField(
        default=list, blank=True, help_text="Its own periods, as Period.to_json gives them."
    )
    codes_perceived_sex = models.BooleanField(default=False)
    profile = models.JSONField(default=dict, blank=True, help_text="Arguments of load_profile.")
    weights = models.BinaryField(null=True, help_text="Refitted weights that it has adopted.")
    recoding = models.BooleanField(default=False, help_text="Whether views have older weights.")
    paused = models.BooleanField(default=False)
    sampling = models.JSONField(default=dict, blank=True, help_text="Arguments of Sampling.")
    trial_of = models.ForeignKey(
        "self",
        models.CASCADE,
        null=True,
        blank=True,
        related_name="trials",
        help_text="The study whose photos it tries another profile on.",
    )
    overlapping = models.IntegerField(default=0, help_text="Photos that may repeat people.")
    revision = models.BigIntegerField(default=0, help_text="Incremented when a view changes.")

    class Meta:
        ordering = ("-created_at",)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.snapshot_settings()

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("map", args=[self.name])

    def snapshot_settings(self) -> None:
        """Copy the settings to `loaded_settings`, so that saving can tell which were assigned."""
        attributes = vars(self)  # Reading a deferred field would run a query.
        loaded = {name: attributes[name] for name in self.SETTINGS_FIELDS if name in attributes}
        self.loaded_settings = deepcopy(loaded)


class Job(FailureState):
    """One-off background work on a study, such as a refit. `studies.jobs` starts and runs it."""

    FAILED_FIELDS: ClassVar = {"status": Status.FAILED}

    study = models.ForeignKey(Study, models.CASCADE, related_name="jobs")
    task_name = models.TextField()
    arguments = models.JSONField(default=dict)
    title = models.TextField()
    status = models.CharField(max_length=8, choices=Status, default=Status.PENDING)
    crash_count = models.SmallIntegerField(default=0, help_text="Workers that died running it.")
    progress = models.TextField(blank=True, help_text="The current step, in words.")
    fraction = models.FloatField(null=True, help_text="How much is done, from 0 to 1.")
    message = models.TextField(blank=True, help_text="The outcome, in words.")
    result = models.JSONField(null=True, help_text="The outcome, for API clients.")
    next_url = models.TextField(help_text="The path of the page to continue on.")
    created_at = models.DateTimeField(auto_now_add=True)

    def get_absolute_url(self) -> str:
        return reverse("job", args=[self.study.name, self.pk])

    def report_progress(self, text: str, fraction: float | None = None) -> None:
        """Show `text` on the job's page. Inside a transaction, it shows only after the commit."""
        Job.objects.filter(pk=self.pk).update(progress=text, fraction=fraction)


class Photo(models.Model):
    """One file, identified by content. People imported from a table have a photo with no path."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="photos")
    digest = models.CharField(max_length=64)
    file = models.TextField(help_text="Relative to the directory that was added.")
    path = models.TextField(blank=True, help_text="The location of the original.")
    stored = models.TextField(blank=True, help_text="The name of its copy in the storage, if any.")
    file_signature = models.TextField(
        blank=True, help_text="Size and modification time when last read."
    )
    metadata_overrides = models.JSONField(default=dict, help_text="Values from metadata tables.")
    attributes = models.JSONField(
        default=dict, help_text="The extra columns of its metadata table, as text."
    )

    status = models.CharField(max_length=8, choices=PHOTO_STATUSES, default=Status.PENDING)
    problem = models.TextField(blank=True)
    skip_reason = models.TextField(
        blank=True, help_text="Why a reanalysis left its earlier results in place."
    )
    worker = models.CharField(max_length=32, blank=True, help_text="The worker that claimed it.")
    crashes = models.SmallIntegerField(default=0, help_text="Workers that died holding it.")
    finished_at = models.DateTimeField(null=True)

    location = models.PointField(null=True, spatial_index=False)
    captured_at = models.CharField(max_length=32, blank=True, help_text="Local, ISO 8601.")
    period = models.CharField(max_length=16, default="unknown")
    clock_doubt = models.TextField(blank=True, help_text="Why its time may be wrong.")
    clock_shift = models.IntegerField(null=True, help_text="Minutes that the user has added.")
    heading = models.FloatField(null=True, help_text="Of its center, degrees from north.")
    is_panorama = models.BooleanField(null=True)
    sphere = models.JSONField(null=True, help_text="A panorama's crop and tilt.")
    sequence = models.TextField(blank=True)
    street_yaw = models.FloatField(default=0, help_text="Degrees from its center to travel.")
    source = models.TextField(blank=True)
    credit = models.TextField(blank=True)
    license = models.TextField(blank=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["study", "digest"], name="photo_once"),)
        indexes = (
            models.Index(fields=["study", "status", "finished_at"], name="photo_status"),
            models.Index(fields=["study", "status", "crashes", "id"], name="photo_queue"),
            models.Index(fields=["worker"], name="photo_worker"),
            models.Index(
                fields=["study", "status"],
                condition=models.Q(skip_reason__gt=""),
                name="photo_skipped",
            ),
        )


class ModelSet(models.Model):
    """The name and version of each model that analyzed a view.

    The four versions identify a set, and are shown to users. Never parse them: the other fields
    hold what code needs to know, and are empty where they do not apply.
    """

    VERSION_FIELDS: ClassVar = ("detector", "distance", "coder", "judge")

    detector = models.TextField()
    distance = models.TextField()
    coder = models.TextField()
    judge = models.TextField()

    coder_kind = models.TextField(blank=True, default="", help_text="The coder's key in MODELS.")
    coder_checkpoint = models.TextField(
        blank=True, default="", help_text="The checkpoint of a small coder that ran alone."
    )
    coder_network = models.TextField(
        blank=True, default="", help_text="That checkpoint with the precision that it ran in."
    )
    judge_kind = models.TextField(blank=True, default="", help_text="The judge's key in MODELS.")
    missing_inputs = models.JSONField(
        default=list, help_text="What an imported table lacks, as in Coverage."
    )

    class Meta:
        constraints = (
            models.UniqueConstraint(
                fields=["detector", "distance", "coder", "judge"], name="model_set_once"
            ),
        )

    @property
    def uses_small_coder(self) -> bool:
        """Whether the small coder gave any of the codes, alone or in a cascade."""
        return self.coder_kind in (*SMALL_CODER_KINDS, "cascade")


class Sideview(models.Model):
    """One view, with all that a map needs of it, so that maps never read the Person table."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="sideviews", db_index=False)
    photo = models.ForeignKey(Photo, models.CASCADE, related_name="sideviews")
    key = models.TextField(help_text="The sideview_id of the tables.")
    side = models.CharField(max_length=5, blank=True)
    status = models.CharField(max_length=8, choices=PHOTO_STATUSES, default=Status.PENDING)
    problem = models.TextField(blank=True)
    is_stale = models.BooleanField(
        default=False, help_text="Its results count until a requested reanalysis replaces them."
    )
    model_set = models.ForeignKey(ModelSet, models.PROTECT, null=True, db_index=False)
    width = models.IntegerField(null=True, help_text="Of the frame that its boxes are in.")
    height = models.IntegerField(null=True)
    heading = models.FloatField(null=True)

    lat = models.FloatField(null=True)
    lon = models.FloatField(null=True)
    day = models.IntegerField(null=True, help_text="The local date, in days since 1970.")
    period = models.CharField(max_length=16, default="unknown")
    source = models.TextField(blank=True)
    hexes = models.BinaryField(null=True, help_text="Its H3 cells; see packing.py.")
    tally = models.BinaryField(null=True, help_text="Its counts of people; see packing.py.")
    request_counts = models.JSONField(
        null=True, help_text="Counts of the requests to a model server."
    )
    revision = models.BigIntegerField(default=0)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["study", "key"], name="sideview_once"),)
        indexes = (models.Index(fields=["study", "revision"], name="sideview_revision"),)

    @property
    def image_name(self) -> str:
        """The name of the view's JPEG in the storage."""
        return f"views/{self.study_id}/{self.key[:2]}/{self.key}.jpg"


class Person(models.Model):
    """One detection from the models or from an imported table, counted or not."""

    sideview = models.ForeignKey(Sideview, models.CASCADE, related_name="persons", db_index=False)
    key = models.TextField(help_text="The person_id of the tables.")
    x1 = models.FloatField(null=True)
    y1 = models.FloatField(null=True)
    x2 = models.FloatField(null=True)
    y2 = models.FloatField(null=True)
    score = models.FloatField(null=True, help_text="The detector's confidence.")

    validity = models.TextField()
    posture = models.TextField()
    coded_locomotion = models.TextField()
    conveyance = models.TextField()
    support_surface = models.TextField()
    age_group = models.TextField()
    object_list = models.TextField(db_column="objects", blank=True)
    attention = models.TextField()
    zone = models.TextField()
    perceived_sex = models.TextField(blank=True)

    confidence = models.JSONField(null=True, help_text="The coder's, by dimension.")
    embedding = models.BinaryField(null=True, help_text="The coder's features, as float16.")
    together = models.JSONField(null=True, help_text="The judge's probability, by person key.")
    stated_group = models.TextField(blank=True, help_text="The group_id of an imported table.")
    problem = models.TextField(blank=True, help_text="Why they are uncoded.")
    uncorrected = models.JSONField(null=True, help_text="The values that corrections replaced.")

    class Meta:
        constraints = (models.UniqueConstraint(fields=["sideview", "key"], name="person_once"),)


class Correction(models.Model):
    """A user's changes to one person, who is matched by box again after a new analysis.

    A view's corrections apply in the order of their ids, each to the result of those before it.
    """

    study = models.ForeignKey(Study, models.CASCADE, related_name="corrections")
    sideview_key = models.TextField()
    who = models.JSONField(help_text="Their box, or their person_id if they have none.")
    codes = models.JSONField(default=dict, help_text="By column of the persons table.")
    companions = models.JSONField(null=True, help_text="Who they are with, each as in `who`.")
    box = models.JSONField(null=True, help_text="Their new box, if the user moved it.")
    is_added = models.BooleanField(default=False, help_text="Whether the user drew `who`.")
    is_confirmation = models.BooleanField(
        default=False, help_text="Whether `codes` repeats what the person already had."
    )
    author = models.TextField(blank=True, default="")
    created_at = models.DateTimeField(null=True, help_text="Unknown before release 0.4.0.")
    batch = models.CharField(
        max_length=32, default="", help_text="Shared by corrections that are undone together."
    )
    person_key = models.TextField(
        blank=True, default="", help_text="Whom it matched when the view was saved, if anyone."
    )

    class Meta:
        indexes = (models.Index(fields=["study", "sideview_key"], name="correction_view"),)

    def list_changed_columns(self) -> list[str]:
        """Return the code columns that it changes, with `added`, `box` and `group` if it does."""
        if self.is_confirmation:
            return []
        other_changes = {
            "added": self.is_added,
            "box": self.box is not None,
            "group": self.companions is not None,
        }
        return [*(name for name, is_changed in other_changes.items() if is_changed), *self.codes]


class Group(models.Model):
    """People who are together, or one person alone."""

    sideview = models.ForeignKey(Sideview, models.CASCADE, related_name="groups")
    key = models.TextField(help_text="The group_id of the tables.")
    size = models.IntegerField()
    locomotion = models.TextField()


class Behavior(models.Model):
    """The group, activity and weights that the rules derive for one counted person."""

    person = models.OneToOneField(Person, models.CASCADE)
    group = models.ForeignKey(Group, models.CASCADE, related_name="members")
    activity = models.TextField()
    grouping_weight = models.SmallIntegerField()
    dwelling_weight = models.SmallIntegerField(null=True)


class Flag(models.Model):
    """A spatial context or vulnerable street user flag that a person has."""

    person = models.ForeignKey(Person, models.CASCADE, related_name="flags", db_index=False)
    name = models.TextField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=["person", "name"], name="flag_once"),)
