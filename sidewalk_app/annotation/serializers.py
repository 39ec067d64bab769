"""The bodies of the labeling API's requests, and the items in its responses."""

from typing import Any

from django.urls import reverse
from rest_framework import serializers

from pipeline.errors import SidewalkError
from pipeline.evaluation.whole_views import POSES
from pipeline.taxonomy import DIMENSIONS
from sidewalk_app.annotation.answers import MAX_GROUP_LENGTH, MAX_PEOPLE, check_box, normalize_code
from sidewalk_app.annotation.images import compute_item_window
from sidewalk_app.annotation.models import Benchmark, Item, Label, Task
from sidewalk_app.core.api import ChoiceField, QuerySerializer

# The keyboard shortcuts for a dimension's values, in the codebook's order.
SHORTCUT_KEYS = "123456789qwer"


class CodesField(serializers.DictField):
    """Codes by dimension name, checked against the codebook."""

    child = serializers.CharField(allow_blank=True)

    def to_internal_value(self, data: Any) -> dict[str, str]:
        codes = super().to_internal_value(data)
        try:
            return {name: normalize_code(name, code) for name, code in codes.items()}
        except SidewalkError as error:
            raise serializers.ValidationError(str(error)) from error


class BoxField(serializers.ListField):
    """[x1, y1, x2, y2] in view pixels."""

    def __init__(self) -> None:
        super().__init__(child=serializers.FloatField(), min_length=4, max_length=4)

    def run_validation(self, *data: Any) -> list[float]:
        box = super().run_validation(*data)
        try:
            check_box(box)
        except SidewalkError as error:
            raise serializers.ValidationError(str(error)) from error
        return box


class DrawnPersonSerializer(serializers.Serializer):
    """One person in a whole view."""

    box = BoxField()
    group = serializers.CharField(default="", allow_blank=True, max_length=MAX_GROUP_LENGTH)
    pose = ChoiceField(list(POSES), required=False, help_text="Omitted until it is labeled.")


class SceneAnswersSerializer(serializers.Serializer):
    """The people of a whole view."""

    people = serializers.ListField(
        child=DrawnPersonSerializer(), max_length=MAX_PEOPLE, required=False
    )


class CropLabelSerializer(serializers.Serializer):
    """A whole label of a crop."""

    answers: Any = CodesField()
    note = serializers.CharField(default="", allow_blank=True, max_length=2000)
    state = ChoiceField(Label.State.values)
    revision = serializers.RegexField(
        r"^\w{1,40}:[0-9]{1,15}$",
        default="",
        help_text="WRITER:SEQUENCE, which names this save. Omit it to overwrite any other.",
    )
    base_revision = serializers.CharField(
        default="", allow_blank=True, max_length=64, help_text="The item's, as the writer got it."
    )


class ViewLabelSerializer(CropLabelSerializer):
    """A whole label of a view."""

    answers = SceneAnswersSerializer()


LABEL_SERIALIZERS = {Task.CROP.value: CropLabelSerializer, Task.VIEW.value: ViewLabelSerializer}


class QueueSerializer(QuerySerializer):
    """The `item` of one of the annotator's own labels, to return instead of the next items."""

    item = serializers.IntegerField(min_value=1, max_value=2**62, required=False)


def serialize_dimension(name: str) -> dict[str, Any]:
    """Return a dimension whose `values` are [shortcut key, value, definition]."""
    dimension = DIMENSIONS[name]
    shortcuts = zip(SHORTCUT_KEYS, dimension.values.items(), strict=False)
    return {
        "name": dimension.name,
        "multiple": dimension.multiple,
        "values": [[key, value, definition] for key, (value, definition) in shortcuts],
    }


def serialize_item(benchmark: Benchmark, item: Item, label: Label | None = None) -> dict[str, Any]:
    """Return what a page shows of `item`: no predicted code, and no answers but `label`'s."""
    url_arguments = [benchmark.study.name, benchmark.pk, item.pk]
    credit_parts = [item.origin.get("credit"), item.origin.get("license")]
    data = {
        "id": item.pk,
        "url": reverse("item", args=url_arguments),
        "width": item.width,
        "height": item.height,
        "image": reverse("item-image", args=[*url_arguments, "view"]),
        "credit": ", ".join(part for part in credit_parts if part),
        "answers": label.answers if label else {},
        "note": label.note if label else "",
        "revision": label.revision if label else "",
        "state": label.state if label else "",
    }
    if item.task == Task.CROP:
        data["box"] = item.box
        data["crop"] = reverse("item-image", args=[*url_arguments, "crop"])
        data["window"] = compute_item_window(item)
    else:
        data["boxes"] = sorted(person["box"] for person in item.predicted)
    return data
