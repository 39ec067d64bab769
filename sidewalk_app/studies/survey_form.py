"""The options that place videos and photos, for commands and for the upload API."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from django import forms

from pipeline.errors import SidewalkError
from pipeline.imagery.survey import DEFAULT_SPACING_METERS, Survey
from pipeline.imagery.track_files import merge_tracks, read_fixes
from sidewalk_app.studies.clocks import MAX_SHIFT_HOURS
from sidewalk_app.studies.forms import MAX_SPACING_METERS

MAX_SHIFT_SECONDS = MAX_SHIFT_HOURS * 3600


class PositionField(forms.CharField):
    """The text "LAT,LON" in degrees, as a tuple."""

    def clean(self, value: Any) -> tuple[float, float] | None:
        text = super().clean(value)
        if not text:
            return None
        try:
            lat, lon = map(float, text.replace("\N{MINUS SIGN}", "-").strip("()").split(","))
        except ValueError:
            lat = lon = 0
        if not (abs(lat) <= 90 and abs(lon) <= 180) or (lat, lon) == (0, 0):
            raise forms.ValidationError(f"{text!r} is not LAT,LON in degrees, as in 48.857,2.352.")
        return lat, lon


class SurveyForm(forms.Form):
    """The fields of `Survey`, except its track."""

    position = PositionField(required=False)
    spacing = forms.FloatField(required=False, min_value=0, max_value=MAX_SPACING_METERS)
    time_step = forms.FloatField(required=False, min_value=1, max_value=366 * 86_400)
    clock_shift = forms.FloatField(
        required=False, min_value=-MAX_SHIFT_SECONDS, max_value=MAX_SHIFT_SECONDS
    )


def build_survey(
    options: Mapping[str, Any], named_tracks: Sequence[Path], found_tracks: Sequence[Path]
) -> Survey:
    """Validate `options` and read the tracks. Raises SidewalkError.

    `found_tracks` lie beside the photos. They are used without `named_tracks` and a position, and
    an invalid one is only reported.
    """
    form = SurveyForm(options)
    if not form.is_valid():
        messages = [f"{name}: {' '.join(map(str, errors))}" for name, errors in form.errors.items()]
        raise SidewalkError(" ".join(messages))
    values = form.cleaned_data
    if values["time_step"] and not values["position"]:
        raise SidewalkError("A time step needs the position of a fixed camera.")
    tracks = [read_fixes(path) for path in named_tracks]
    track_problems = []
    if not tracks and not values["position"]:
        for path in found_tracks:
            try:
                tracks.append(read_fixes(path))
            except SidewalkError as error:
                track_problems.append(str(error))
    return Survey(
        track=merge_tracks(tracks),
        track_problems=tuple(track_problems),
        position=values["position"],
        spacing=values["spacing"] or DEFAULT_SPACING_METERS,
        time_step=values["time_step"],
        clock_shift=values["clock_shift"] or 0,
    )
