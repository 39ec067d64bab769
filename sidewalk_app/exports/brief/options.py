"""What the user decides about a brief, and the comparison that it shows."""

from dataclasses import dataclass, field

from django.http import QueryDict
from rest_framework.exceptions import ValidationError

from sidewalk_app.analytics.filters import ParameterError
from sidewalk_app.core.api import format_validation_errors
from sidewalk_app.maps.comparisons import serializers
from sidewalk_app.maps.comparisons.compare import Comparison
from sidewalk_app.maps.comparisons.impact import Impact
from sidewalk_app.maps.parameters import build_selection
from sidewalk_app.maps.seats.serializers import ShortlistSerializer, build_shortlist_options
from sidewalk_app.maps.seats.shortlist import ShortlistOptions
from sidewalk_app.studies.models import Study

# With these limits, the brief fits on two pages.
MAX_TITLE_LENGTH = 120
MAX_NOTES_LENGTH = 1000
PAPER_SIZES = {"a4": "A4", "letter": "US Letter"}


@dataclass(frozen=True)
class BriefOptions:
    """`paper` is a key of PAPER_SIZES. An empty `title` stands for the default one."""

    title: str = ""
    notes: str = ""
    paper: str = "a4"
    comparison: Comparison | Impact | None = None
    shortlist: ShortlistOptions = field(default_factory=ShortlistOptions)


def build_default_title(study: Study) -> str:
    """Return the title of a brief whose user gave none."""
    return f"Social life on the sidewalks of {study.name}"


def parse_comparison(study: Study, address: str) -> Comparison | Impact:
    """Return the result of a Compare or an Impact page, given its URL or only its query string.

    It has that page's own filters. Raises ParameterError, which names `comparison`.
    """
    parameters = _parse_address(address)
    try:
        if "treated" in parameters or "date" in parameters:
            query = serializers.ImpactSerializer.parse(parameters)
            return serializers.build_impact(build_selection(study, query), query)
        query = serializers.ComparisonSerializer.parse(parameters)
        return serializers.build_comparison(build_selection(study, query), query)
    except ValidationError as error:
        raise ParameterError("comparison", " ".join(format_validation_errors(error))) from error
    except ParameterError as error:
        raise ParameterError("comparison", str(error)) from error


def parse_shortlist(address: str) -> ShortlistOptions:
    """Return the options of a Seats page, without its filters. Raises ParameterError."""
    try:
        return build_shortlist_options(ShortlistSerializer.parse(_parse_address(address)))
    except ValidationError as error:
        raise ParameterError("shortlist", " ".join(format_validation_errors(error))) from error


def _parse_address(address: str) -> QueryDict:
    is_url = address.startswith(("http://", "https://", "/", "?"))
    query_string = address.partition("?")[2] if is_url else address
    return QueryDict(query_string.partition("#")[0])
