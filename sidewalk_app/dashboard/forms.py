"""The forms for naming and deleting a study, and for shifting its clocks."""

from typing import Any

from django import forms

from sidewalk_app.studies.clocks import MAX_SHIFT_HOURS
from sidewalk_app.studies.forms import split_comma_lists
from sidewalk_app.studies.models import Study

MAX_NAME_LENGTH = Study._meta.get_field("name").max_length
MAX_PHOTO_ID = 2**62


class StudyNameForm(forms.Form):
    """The name of a new or a renamed study. The services check its characters and uniqueness."""

    name = forms.CharField(
        max_length=MAX_NAME_LENGTH, error_messages={"required": "Give the study a name."}
    )


class StudyDeletionForm(forms.Form):
    """The confirmation of a deletion, for which the user types the study's name."""

    MISMATCH_MESSAGE = "To delete the study, type its name exactly."

    name = forms.CharField(
        widget=forms.TextInput({"autocomplete": "off"}),
        error_messages={"required": MISMATCH_MESSAGE},
    )

    def __init__(self, study: Study, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.study = study

    def clean_name(self) -> str:
        # Pages show a run of spaces as one.
        if self.cleaned_data["name"].split() != self.study.name.split():
            raise forms.ValidationError(self.MISMATCH_MESSAGE)
        return self.study.name


class PhotoIdsField(forms.Field):
    """A list of photo ids, given as ticked checkboxes or as one comma-separated string."""

    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> list[int]:
        id_field = forms.IntegerField(min_value=1, max_value=MAX_PHOTO_ID)
        return [id_field.clean(text) for text in split_comma_lists(value)]


class ClockShiftForm(forms.Form):
    """One example `photo` for each clock to set, and the `hours` to add to the camera's time."""

    photo = PhotoIdsField(required=False)
    hours = forms.FloatField(
        initial=0,
        min_value=-MAX_SHIFT_HOURS,
        max_value=MAX_SHIFT_HOURS,
        widget=forms.NumberInput({"step": "0.25"}),
    )

    def __init__(self, study: Study, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.study = study

    def clean_photo(self) -> list[int]:
        photo_ids = self.cleaned_data["photo"]
        if not self.study.photos.filter(pk__in=photo_ids).exists():
            raise forms.ValidationError("Tick the sequences whose clock to set.")
        return photo_ids
