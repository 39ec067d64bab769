"""The map's layers: their names for planners, their classes and color-blind-safe colors."""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise, product

import numpy as np

from pipeline.measures.basic_counts import BASIC_MEASURES, MAIN_MEASURES, OTHER_PARTS, SEAT_MEASURES
from pipeline.measures.sample import SHARE_MEASURES
from pipeline.taxonomy import ACTIVITIES, CONTEXT_FLAGS

# The shade of a unit whose analyzed views give no value for the layer.
NO_VALUE = -1
# The shade of a unit without an analyzed view.
NO_DATA = -2
# The relative size at which a cell with a small sample is drawn.
SMALL_SAMPLE_SCALE = 0.55
# With fewer reference values than this, default breaks are more informative than quantiles.
MIN_VALUES_FOR_QUANTILES = 20

_BASIC_COUNT_TITLES = {
    "walking": "Walking",
    "standing": "Standing",
    "sitting": "Sitting",
    "cycling": "Cycling",
    "in_group": "In a group",
    "sitting_bench": "Sitting on a bench",
    "sitting_chair": "Sitting on a chair",
    "sitting_steps": "Sitting on steps",
    "sitting_ledge": "Sitting on a ledge",
    "sitting_wall": "Sitting against a wall",
    "sitting_ground": "Sitting on the ground",
}
DISPLAY_NAMES = {
    **_BASIC_COUNT_TITLES,
    **{f"{name}_count": f"{title}, per view" for name, title in _BASIC_COUNT_TITLES.items()},
    **{f"{name}_share": f"{title}, share" for name, title in _BASIC_COUNT_TITLES.items()},
    "sdi": "Social dwelling (SDI)",
    "count": "People per view",
    "wgi": "Grouping (WGI)",
    "wdi": "Dwelling (WDI)",
    "entropy": "Activity mix (entropy)",
    "entropy_corrected": "Activity mix, corrected",
    "eating_drinking": "Eating or drinking",
    "using_phone": "Using a phone",
    "other": "Standing, other or unclear",
    "only_standing": "Just standing",
    "other_not_standing": "Other or unclear",
    "passing": "Passing through",
    "walker": "Walking frame",
    "walker_user": "With a walking frame",
    "wheelchair_user": "In a wheelchair",
}
_ACTIVITY_PALETTE = (
    "#882255",
    "#aa4499",
    "#999933",
    "#ee7733",
    "#117733",
    "#cc6677",
    "#332288",
    "#44aa99",
    "#ddcc77",
    "#cc3311",
    "#0077bb",
    "#88ccee",
    "#8c6d46",
    "#bbbbbb",
)
# The paper's activities as pages show them, with its last one, `other`, in two parts.
SHOWN_ACTIVITIES = (*ACTIVITIES[:-1], *OTHER_PARTS)
ACTIVITY_COLORS = dict(zip(SHOWN_ACTIVITIES, _ACTIVITY_PALETTE, strict=True))
# Every class is darker or more saturated than the map's background, or it would look like a hole.
ZERO_COLOR = "#d9d4c7"
# The label and the color of each result of the hot spot test.
SPOT_CLASSES = {
    "cold": ("Cold spot: less social", "#4393c3"),
    "neither": ("Within chance", "#d0cbbe"),
    "hot": ("Hot spot: more social", "#d6604d"),
}
# A 3 x 3 matrix in row-major order. SDI increases by row, and count by column.
BIVARIATE_COLORS = (
    "#d6d2ca",
    "#a9cbe6",
    "#4f9dd6",
    "#f3c98b",
    "#aba58f",
    "#4c7f8c",
    "#ee8f1d",
    "#a8701f",
    "#33352b",
)


def get_display_name(name: str) -> str:
    """Return the text that pages show for a measure, an activity or another code."""
    return DISPLAY_NAMES.get(name) or name.replace("_", " ").capitalize()


@dataclass(frozen=True)
class LayerDefinition:
    """How a layer is listed, explained and colored.

    `group` is its heading in the menu, and `colormap` is the name of a Matplotlib colormap.
    A share is a fraction from 0 to 1 that is shown as a percentage.
    """

    title: str
    group: str
    meaning: str
    low_label: str = ""
    high_label: str = ""
    colormap: str = "YlOrBr"
    default_breaks: tuple[float, ...] = ()
    has_zero_class: bool = False
    is_share: bool = False

    def format_value(self, value: float) -> str:
        """Format a class break for the legend."""
        if self.is_share:
            return f"{value * 100:.3g}%"
        return f"{value:,.6g}".replace("-", "\N{MINUS SIGN}")


def _define_share_layer(measure: str) -> LayerDefinition:
    if measure in SHOWN_ACTIVITIES or measure in ACTIVITIES:
        group = "Activities"
        predicate = "doing this"
    elif measure in CONTEXT_FLAGS:
        group = "Settings"
        predicate = "here"
    else:
        group = "Vulnerable street users"
        predicate = "flagged so"
    return LayerDefinition(
        title=get_display_name(measure),
        group=group,
        meaning=f"The share of the people seen who are {predicate}.",
        low_label="Fewer",
        high_label="More",
        colormap="RdPu",
        default_breaks=_SHARE_BREAKS,
        has_zero_class=True,
        is_share=True,
    )


def _define_basic_layer(measure: str) -> LayerDefinition:
    definition = BASIC_MEASURES[measure]
    predicate = _BASIC_COUNT_TITLES[definition.numerator].lower()
    is_seat = measure in SEAT_MEASURES
    if not definition.is_share:
        meaning = f"The mean number of people {predicate} in a view, empty views included."
    elif is_seat:
        meaning = f"Of the sitting people whose seat could be told, the share {predicate}."
    else:
        meaning = f"The share of the people seen who are {predicate}."
    return LayerDefinition(
        title=get_display_name(measure),
        group="Seats" if is_seat else "Basic counts",
        meaning=meaning,
        low_label="Fewer",
        high_label="More",
        colormap="RdPu" if definition.is_share else "Blues",
        default_breaks=_SHARE_BREAKS if definition.is_share else (0.25, 0.5, 1, 2, 5),
        has_zero_class=True,
        is_share=definition.is_share,
    )


def _define_entropy_layer(measure: str, meaning: str) -> LayerDefinition:
    return LayerDefinition(
        title=get_display_name(measure),
        group=_MAIN_GROUP,
        meaning=meaning,
        low_label="Less varied",
        high_label="More varied",
        colormap="YlGn",
        default_breaks=(0.5, 1, 1.5, 2, 3),
    )


_MAIN_GROUP = "Social life"
_COMPONENT_GROUP = "Its parts"
_SHARE_BREAKS = (0.05, 0.1, 0.25, 0.5, 0.75)
_COMPONENT_BREAKS = (1.2, 1.4, 1.7, 2, 2.5)
# In the order of the menu.
LAYERS = {
    "sdi": LayerDefinition(
        title=get_display_name("sdi"),
        group=_MAIN_GROUP,
        meaning=(
            "How much people stop, and are together: 1 if all walk alone, 9 if all sit in groups."
        ),
        low_label="More passing",
        high_label="More gathering",
        colormap="YlOrBr",
        default_breaks=(1.25, 1.5, 2, 3, 4.5),
    ),
    "decoupling": LayerDefinition(
        title="Social or busy (decoupling)",
        group=_MAIN_GROUP,
        meaning="Above zero, a place is more social than it is busy. Below, people mostly pass.",
        low_label="Busier",
        high_label="More social",
        colormap="RdYlBu_r",
        default_breaks=(-1.5, -0.75, -0.25, 0.25, 0.75, 1.5),
    ),
    "spots": LayerDefinition(
        title="Hot and cold spots",
        group=_MAIN_GROUP,
        meaning="Where a cell and its neighbors differ from the study's SDI by more than chance.",
    ),
    "count_sdi": LayerDefinition(
        title="Count against SDI",
        group=_MAIN_GROUP,
        meaning="Blue is busy, orange is social, and dark is both.",
    ),
    "count": LayerDefinition(
        title=get_display_name("count"),
        group=_MAIN_GROUP,
        meaning="The mean number of people in a view, empty views included.",
        low_label="Quieter",
        high_label="Busier",
        colormap="Blues",
        default_breaks=(1, 2, 3, 5, 10),
        has_zero_class=True,
    ),
    "entropy": _define_entropy_layer(
        "entropy",
        "How varied the activities and settings are, in bits. It grows with the sample alone.",
    ),
    "entropy_corrected": _define_entropy_layer(
        "entropy_corrected",
        "Entropy in bits, corrected so that small samples can be set beside large ones.",
    ),
    **{measure: _define_basic_layer(measure) for measure in MAIN_MEASURES},
    "wgi": LayerDefinition(
        title=get_display_name("wgi"),
        group=_COMPONENT_GROUP,
        meaning="1 if all are alone, 2 if in pairs, 3 if in larger groups.",
        low_label="More alone",
        high_label="More in groups",
        colormap="Purples",
        default_breaks=_COMPONENT_BREAKS,
    ),
    "wdi": LayerDefinition(
        title=get_display_name("wdi"),
        group=_COMPONENT_GROUP,
        meaning="1 if all are moving, 2 if standing still, 3 if seated.",
        low_label="More moving",
        high_label="More stopping",
        colormap="Oranges",
        default_breaks=_COMPONENT_BREAKS,
    ),
    "coverage": LayerDefinition(
        title="Coverage",
        group=_COMPONENT_GROUP,
        meaning="How many views were analyzed.",
        low_label="Little imagery",
        high_label="Much imagery",
        colormap="GnBu",
        default_breaks=(2, 5, 10, 30, 100),
    ),
    **{measure: _define_share_layer(measure) for measure in (*SHOWN_ACTIVITIES, *SHARE_MEASURES)},
    **{measure: _define_basic_layer(measure) for measure in SEAT_MEASURES},
}


def group_layers() -> list[tuple[str, list[tuple[str, LayerDefinition]]]]:
    """Return each heading of the menu, with the keys and definitions of its layers."""
    groups: dict[str, list[tuple[str, LayerDefinition]]] = {}
    for key, definition in LAYERS.items():
        groups.setdefault(definition.group, []).append((key, definition))
    return list(groups.items())


def compute_breaks(layer: str, reference_values: np.ndarray) -> list[float]:
    """Return ascending class breaks: rounded quantiles, or the defaults if those are too few."""
    definition = LAYERS[layer]
    if definition.has_zero_class:
        values = reference_values[reference_values > 0]
    else:
        values = reference_values[~np.isnan(reference_values)]
    if len(values) < MIN_VALUES_FOR_QUANTILES:
        return list(definition.default_breaks)

    if layer == "decoupling":
        # The breaks of a diverging scale are symmetric around zero.
        magnitudes = _round_breaks(np.quantile(np.abs(values), [0.3, 0.65, 0.9]))
        positive_breaks = [magnitude for magnitude in magnitudes if magnitude > 0]
        breaks = sorted([-edge for edge in positive_breaks] + positive_breaks)
    else:
        breaks = _round_breaks(np.quantile(values, [0.15, 0.35, 0.6, 0.8, 0.93]))
        if layer == "coverage":
            breaks = sorted({round(edge) for edge in breaks})
        breaks = [edge for edge in breaks if edge > values.min()]
    return breaks if len(breaks) > 1 else list(definition.default_breaks)


def compute_terciles(reference_values: np.ndarray, default: tuple[float, float]) -> list[float]:
    """Return the two rounded terciles, or `default` if the values are too few or too similar."""
    values = reference_values[~np.isnan(reference_values)]
    if len(values) < MIN_VALUES_FOR_QUANTILES:
        return list(default)
    breaks = _round_breaks(np.quantile(values, [1 / 3, 2 / 3]))
    return breaks if len(breaks) == 2 else list(default)


def build_classes(layer: str, breaks: list[float]) -> list[dict[str, str]]:
    """Return the `label` and `color` of each class, from the lowest."""
    definition = LAYERS[layer]
    edges = [definition.format_value(edge) for edge in breaks]
    labels = [
        f"under {edges[0]}",
        *(f"{lower} to {upper}" for lower, upper in pairwise(edges)),
        f"{edges[-1]} or more",
    ]
    colors = _sample_colormap(definition.colormap, len(labels))
    classes = [
        {"label": label, "color": color} for label, color in zip(labels, colors, strict=True)
    ]
    if definition.has_zero_class:
        classes.insert(0, {"label": definition.format_value(0), "color": ZERO_COLOR})
    return classes


def build_spot_classes() -> list[dict[str, str]]:
    """Return the classes of the `spots` layer, in the order of SPOT_CLASSES."""
    return [{"label": label, "color": color} for label, color in SPOT_CLASSES.values()]


def build_bivariate_classes() -> list[dict[str, str]]:
    """Return the classes of the `count_sdi` layer, in the order of BIVARIATE_COLORS."""
    levels = product(("low", "middling", "high"), ("quiet", "middling", "busy"))
    return [
        {"label": f"{count_level}, {sdi_level} SDI", "color": color}
        for (sdi_level, count_level), color in zip(levels, BIVARIATE_COLORS, strict=True)
    ]


def classify_values(layer: str, breaks: list[float], values: np.ndarray) -> np.ndarray:
    """Return each value's index into the result of `build_classes`, or NO_VALUE for NaN."""
    # Rounding keeps floating-point error from moving a value on a break into the class below.
    shades = np.digitize(values.round(9), breaks)
    if LAYERS[layer].has_zero_class:
        shades = np.where(values > 0, shades + 1, 0)
    return np.where(np.isnan(values), NO_VALUE, shades)


def _round_breaks(breaks: np.ndarray) -> list[float]:
    """Round to the fewest decimals that keep the breaks distinct, and remove duplicates."""
    gaps = np.diff(np.unique(breaks))
    step = gaps.min() if len(gaps) else max(abs(breaks[0]), 0.01)
    decimals = min(4, 1 - int(np.floor(np.log10(step * 3))))
    return sorted(set(np.round(breaks, decimals).tolist()))


@cache
def _sample_colormap(name: str, color_count: int) -> list[str]:
    # Deferred because Matplotlib is slow to import.
    from matplotlib import colormaps, colors

    start, stop = (0.08, 0.92) if name.endswith("_r") else (0.16, 0.95)
    positions = np.linspace(start, stop, color_count)
    return [colors.to_hex(color) for color in colormaps[name](positions)]
