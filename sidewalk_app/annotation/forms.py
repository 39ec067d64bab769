"""The forms of the validation, benchmark and adjudication pages."""

import hashlib
import uuid
from typing import Any

from django import forms

from pipeline.errors import SidewalkError
from pipeline.models.profiles import MODELS
from pipeline.taxonomy import DIMENSIONS, UNCLEAR
from sidewalk_app.annotation.answers import normalize_code
from sidewalk_app.annotation.benchmarks import DrawSize
from sidewalk_app.annotation.labels import LabeledItem
from sidewalk_app.annotation.models import MAX_ANNOTATOR_LENGTH, Benchmark, Task


class DefaultsForm(forms.Form):
    """A form in which an empty optional field takes the field's `initial` value.

    An unknown field is an error, because a misspelled one would otherwise get its default.
    """

    def clean(self) -> dict[str, Any]:
        unknown_names = self.data.keys() - self.fields.keys() - {"csrfmiddlewaretoken"}
        if unknown_names:
            raise forms.ValidationError(f"There is no field {', '.join(sorted(unknown_names))}.")
        for name, value in self.cleaned_data.items():
            if value in (None, ""):
                self.cleaned_data[name] = self.fields[name].initial
        return self.cleaned_data


class BenchmarkForm(DefaultsForm):
    """The size and the seed of a new benchmark. `token` makes a repeated submission harmless."""

    name = forms.CharField(label="Name", initial="Benchmark", max_length=100, required=False)
    crops = forms.IntegerField(label="Crops", min_value=1, max_value=10_000, required=False)
    views = forms.IntegerField(label="Whole views", min_value=0, max_value=2000, required=False)
    photos = forms.IntegerField(
        label="From % of photos", min_value=1, max_value=100, required=False
    )
    coders = forms.IntegerField(
        label="Annotators", initial=2, min_value=1, max_value=20, required=False
    )
    share = forms.IntegerField(
        label="For % of items", initial=20, min_value=0, max_value=100, required=False
    )
    seed = forms.IntegerField(
        label="Seed", initial=0, min_value=0, max_value=2**31 - 1, required=False
    )

    token = forms.CharField(widget=forms.HiddenInput, initial="", max_length=32, required=False)

    def __init__(self, default_size: DrawSize, data: Any = None, name: str = "Benchmark") -> None:
        super().__init__(data, initial={"name": name, "token": uuid.uuid4().hex})
        self.fields["crops"].initial = default_size.crop_count
        self.fields["views"].initial = default_size.view_count
        # A client that gives a number of crops and no percentage draws them from every photo.
        has_own_size = data is not None and data.get("crops") and "photos" not in data
        self.fields["photos"].initial = 100 if has_own_size else default_size.photo_percent

    def get_arguments(self) -> dict[str, Any]:
        """Return the keyword arguments of `draw_benchmark`."""
        data = self.cleaned_data
        request_key = hashlib.sha256(repr(data).encode()).hexdigest() if data["token"] else ""
        return {
            "name": data["name"],
            "size": DrawSize(data["crops"], data["views"], data["photos"]),
            "annotator_count": data["coders"],
            "shared_percent": data["share"],
            "seed": data["seed"],
            "request_key": request_key,
        }


class CoderRunForm(forms.Form):
    """The coder to run on a benchmark."""

    # The choices are read on each use, because a plugin can register a coder.
    coder = forms.ChoiceField(
        label="Coder", choices=lambda: [(name, name) for name in MODELS["coder"]]
    )


class UploadForm(forms.Form):
    """A file of answers, labels or boxes. `name` is its coder's or its annotator's."""

    KINDS = (
        ("answers", "A coder's answers (CSV)"),
        ("labels", "Labels (CSV)"),
        ("boxes", "Boxes (COCO)"),
    )

    kind = forms.ChoiceField(label="Upload", choices=KINDS, required=False)
    name = forms.CharField(
        label="Whose", required=False, widget=forms.TextInput({"maxlength": MAX_ANNOTATOR_LENGTH})
    )
    file = forms.FileField(label="File", error_messages={"required": "Choose a file."})

    def __init__(self, benchmark: Benchmark, *args: Any) -> None:
        super().__init__(*args)
        if benchmark.is_pool:
            # The training pool is never scored on.
            kind_field: Any = self.fields["kind"]
            kind_field.choices = [choice for choice in self.KINDS if choice[0] != "answers"]


class CropAdjudicationForm(forms.Form):
    """One code for each disputed dimension of a crop. An omitted dimension is `unclear`."""

    def __init__(self, dispute: LabeledItem, data: Any = None) -> None:
        super().__init__(data)
        self.dispute = dispute
        for name in dispute.disputed_fields:
            self.fields[name] = forms.CharField(
                initial=dispute.truth.get(name, UNCLEAR), required=False
            )

    def clean(self) -> dict[str, Any]:
        for name, code in list(self.cleaned_data.items()):
            try:
                self.cleaned_data[name] = normalize_code(
                    name, code if name in self.data else UNCLEAR
                )
            except SidewalkError as error:
                self.add_error(name, str(error))
        return self.cleaned_data

    def get_answers(self) -> dict[str, Any]:
        """Return the adjudicated codes by dimension name."""
        return self.cleaned_data

    def get_questions(self) -> list[tuple[forms.BoundField, list[tuple[str, list[str]]]]]:
        """Return each field with its choices: a code, and the annotators who gave it."""
        return [(field, self._get_choices(field.name)) for field in self]

    def _get_choices(self, dimension_name: str) -> list[tuple[str, list[str]]]:
        """Return the annotators' codes first, then the dimension's other values."""
        annotators_by_code: dict[str, list[str]] = {}
        for label in self.dispute.labels:
            code = label.answers.get(dimension_name, UNCLEAR)
            annotators_by_code.setdefault(code, []).append(label.annotator)
        dimension = DIMENSIONS[dimension_name]
        if dimension.multiple:
            annotators_by_code.setdefault("", [])
        for code in (*dimension.values, UNCLEAR):
            annotators_by_code.setdefault(code, [])
        return list(annotators_by_code.items())


class ViewAdjudicationForm(forms.Form):
    """The id of the label that has the right drawing of a whole view."""

    def __init__(self, dispute: LabeledItem, data: Any = None) -> None:
        super().__init__(data)
        self._labels_by_id = {str(label.pk): label for label in dispute.labels}
        message = "Choose one annotator's drawing."
        self.fields["label"] = forms.ChoiceField(
            choices=[(key, label.annotator) for key, label in self._labels_by_id.items()],
            error_messages={"required": message, "invalid_choice": message},
        )

    def get_answers(self) -> dict[str, Any]:
        """Return the answers of the selected label."""
        return self._labels_by_id[self.cleaned_data["label"]].answers


def build_adjudication_form(
    dispute: LabeledItem, data: Any = None
) -> CropAdjudicationForm | ViewAdjudicationForm:
    """Return the form for the task of `dispute`, bound to `data` unless that is None."""
    if dispute.item.task == Task.VIEW:
        return ViewAdjudicationForm(dispute, data)
    return CropAdjudicationForm(dispute, data)
