"""The data dictionary: what each column means."""

from pipeline import taxonomy
from pipeline.measures.intervals import SMALL_SAMPLE_VISITS
from pipeline.measures.rules import MIN_FLAG_AREA
from pipeline.measures.stances import SEATS

_BASIC_COUNT_SUBJECTS = {
    "walking": "on foot and moving",
    "standing": "on foot, stationary and not seated",
    "sitting": "seated or lying, and not riding",
    "cycling": "on a bicycle",
    "in_group": "with at least one other person",
}


def _describe_basic_counts() -> dict[str, str]:
    descriptions = {}
    for name, subject in _BASIC_COUNT_SUBJECTS.items():
        descriptions[f"{name}_count"] = f"People per view who are {subject}."
        descriptions[f"{name}_share"] = f"The share of all people who are {subject}, 0 to 1."
    for seat in SEATS:
        descriptions[f"sitting_{seat}_count"] = (
            f"People per view who sit, and whose seat is known to be {seat}. "
            "Empty if people sit and no seat is known."
        )
        descriptions[f"sitting_{seat}_share"] = (
            f"Of the sitting people whose seat is known, the share whose seat is {seat}, 0 to 1."
        )
    return descriptions


_DESCRIPTIONS = {
    "file": "The photo's path within the folder that was added.",
    "status": "pending, done or failed. A photo can also be excluded.",
    "problem": "Why it was set aside.",
    "lat": "Latitude of the camera, WGS 84.",
    "lon": "Longitude of the camera, WGS 84.",
    "captured_at": "Local time of capture, ISO 8601, with its offset where known.",
    "period": f"One of {', '.join(taxonomy.PERIODS)}.",
    "own_periods": "The study's own periods that its time falls in, joined by |.",
    "heading": "Bearing of the image's center, in degrees clockwise from north.",
    "is_panorama": "Whether it gave two sideviews, not one flat view.",
    "source": "Where the imagery came from.",
    "credit": "Who to credit for the photo.",
    "license": "The photo's license, or whose terms apply.",
    "clock_doubt": "Why its time is in doubt. Its period is unknown until the time is settled.",
    "clock_shift": "Minutes that a user has added to its time; 0 if they confirmed it.",
    "sideview_id": "The view's id within the study.",
    "side": "left or right of travel, or flat.",
    "count": "People in the view.",
    "wgi": "Mean grouping weight, 1 to 3.",
    "wdi": "Mean dwelling weight, 1 to 3.",
    "sdi": "Social Dwelling Index: the mean of grouping weight times dwelling weight, 1 to 9.",
    "decoupling": "zSDI minus zcount, over the filtered views that have an SDI.",
    "person_id": "The person's id within the view.",
    "x1": "Left edge of the box, in pixels of the view.",
    "y1": "Top edge of the box.",
    "x2": "Right edge of the box.",
    "y2": "Bottom edge of the box.",
    "score": "The detector's confidence, 0 to 1.",
    "uncoded": "Why a served coder gave no answer for this person, who is then unclear throughout.",
    "corrected_fields": "What users corrected: code columns, `box`, `group` or `added`.",
    "corrected_by": "Who made those corrections, where that is known.",
    "corrected_at": "When the latest of them was made, in UTC.",
    "group_id": "The group's id within the view.",
    "group_size": "People in the person's group; 1 for someone alone.",
    "size": "People in the group.",
    "locomotion": "The group's shared label: moving, stationary or unclear.",
    "coded_locomotion": "The coder's own answer for this person.",
    "activity": f"The first that fits of {', '.join(taxonomy.ACTIVITIES)}.",
    "grouping_weight": "1 alone, 2 in a pair, 3 in a larger group.",
    "dwelling_weight": "1 moving, 2 stationary, 3 seated and not riding.",
    "hex_id": "The H3 cell, as hexadecimal text.",
    "area_id": "The area's id.",
    "name": "The name of the area or the street.",
    "layer": "The file that the area came from, or Drawn.",
    "views": "Analyzed views, empty ones included.",
    "failed": "Views that could not be analyzed.",
    "photos": "Photos that the analyzed views came from.",
    "visits": "Passes of a camera that the analyzed views came from. Intervals rest on these.",
    "people": "People in the analyzed views.",
    "entropy": "Shannon entropy in bits of the 18 activity and context counts.",
    "entropy_corrected": "Entropy corrected for sample size, by a jackknife over visits.",
    "thin": f"Whether the SDI rests on fewer than {SMALL_SAMPLE_VISITS} visits.",
    "spot": "hot, cold or neither: SDI with the neighboring places, at a 5% false discovery rate.",
    "simulated": "True: the row is made up.",
    **_describe_basic_counts(),
}
# In the tables of spatial units (cells, areas and segments), these replace the descriptions above.
_UNIT_DESCRIPTIONS = {
    "lat": "Latitude of the center, WGS 84.",
    "lon": "Longitude of the center, WGS 84.",
    "count": "Mean people in an analyzed view.",
    **{
        name: f"Mean over views. {_DESCRIPTIONS[name]}"
        for name in ("wgi", "wdi", "sdi", "decoupling")
    },
    **{name: f"People whose activity is {name}." for name in taxonomy.ACTIVITIES},
    "segment_id": "The segment's id in the user's file, as text.",
    "side": "north, south, east or west; or both, for views that face neither or have no heading.",
    "place_label": "The street, its cross streets and the side, as pages show them.",
    "feature_id": "The area's id in the user's file.",
    "hour": "The local hour of the day, 0 to 23, that the views were taken in.",
    "only_standing": "Of the people whose activity is other, those who are standing.",
    **{name: f"People whose zone is {name}." for name in taxonomy.CONTEXT_FLAGS},
    **{name: f"People flagged {name}." for name in taxonomy.VULNERABLE_FLAGS},
}
_PLACE_COLUMNS = {
    *("hex_id", "area_id", "name", "layer", "views", "failed", "photos", "visits", "people"),
    *("entropy", "thin", "spot", "simulated", "shares", "periods", *_describe_basic_counts()),
}
_FORMAT_COLUMNS = ("fid", "geom", "geometry")
_SUFFIX_DESCRIPTIONS = {
    "low": "Lower end of the 95% interval of {}.",
    "high": "Upper end of the 95% interval of {}.",
    "corrected": "{} corrected for the models' error, by the labels of a benchmark.",
    "shrunk": "{} drawn toward the study's mean, for ranking.",
}


def is_reserved_column(name: str) -> bool:
    """Return whether a row table, or a file format, has a column `name` in any case."""
    reserved_names = {*_DESCRIPTIONS, *taxonomy.DIMENSIONS, *taxonomy.FLAGS, *_FORMAT_COLUMNS}
    return name.casefold() in reserved_names


def is_reserved_place_column(name: str) -> bool:
    """Return whether a table of places, or a file format, has a column `name` in any case."""
    name = name.casefold()
    measure, _, suffix = name.rpartition("_")
    if suffix in _SUFFIX_DESCRIPTIONS and is_reserved_place_column(measure):
        return True
    return name in _UNIT_DESCRIPTIONS or name in _PLACE_COLUMNS or name in _FORMAT_COLUMNS


def describe_column(column: str, table: str) -> str:
    """Return the description of `column` in the exported `table`. Raises KeyError if unknown."""
    if table in ("cells", "areas", "segments", "hours") and column in _UNIT_DESCRIPTIONS:
        return _UNIT_DESCRIPTIONS[column]
    if column in _DESCRIPTIONS:
        return _DESCRIPTIONS[column]
    if dimension := taxonomy.DIMENSIONS.get(column):
        values = ", ".join(dimension.values)
        if dimension.multiple:
            return f"Any of {values}, joined by |. Empty is none; unclear is unknown."
        return f"One of {values}, or unclear."
    if column in taxonomy.CONTEXT_FLAGS:
        return f"Whether the zone is {column}."
    if column in taxonomy.VULNERABLE_FLAGS:
        return f"Vulnerable street user flag. Needs a box of more than {MIN_FLAG_AREA:,} px."
    measure, _, suffix = column.rpartition("_")
    return _SUFFIX_DESCRIPTIONS[suffix].format(measure)
