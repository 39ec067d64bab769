"""Static images for reports and downloads: the map with its legend, and count against SDI."""

import io
import textwrap
import threading
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from pipeline.measures.intervals import SMALL_SAMPLE_VISITS, estimate_measure
from pipeline.measures.sample import SpatialUnits
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.maps import static_map
from sidewalk_app.maps.layers import BoundingBox, LayerData
from sidewalk_app.maps.legends import SMALL_SAMPLE_SCALE
from sidewalk_app.maps.map_frame import MapFrame
from sidewalk_app.maps.places.selectors import UnitType
from sidewalk_app.maps.places.storage import get_streets
from sidewalk_app.maps.static_map import LINE_COLOR
from sidewalk_app.maps.unit_types import describe_unit_type

TEXT_COLOR = "#1d2329"
MUTED_COLOR = "#5b6670"
ACCENT_COLOR = "#c2410c"
BUBBLE_COLOR = "#2b6ca3"
# Larger counts share the last column of the scatter plot.
MAX_PLOTTED_COUNT = 20

_MAP_INCHES = (11, 7.5)
# Left, bottom, width and height of the map, as fractions of the figure.
_MAP_RECTANGLE = (0.03, 0.07, 0.66, 0.8)
_MAP_ASPECT = _MAP_RECTANGLE[2] * _MAP_INCHES[0] / (_MAP_RECTANGLE[3] * _MAP_INCHES[1])
_SWATCH_POINTS = 15
# The scatter plot rounds SDI to quarters, which gives fewer than 40 bins.
_BINS_PER_SDI_UNIT = 4
_SDI_BIN_COUNT = 40
# Matplotlib's font handling is not thread-safe.
_render_lock = threading.Lock()


class ReportFigure(Figure):
    """A figure that can be encoded from any thread, and that notebooks show without pyplot."""

    def encode(self, image_format: str) -> bytes:
        """Return the figure as "png" or "svg"."""
        buffer = io.BytesIO()
        with _render_lock:
            self.savefig(buffer, format=image_format)
        return buffer.getvalue()

    def _repr_png_(self) -> bytes:
        return self.encode("png")


def plot_map(
    selection: Selection,
    unit_type: UnitType,
    layer: str,
    bbox: BoundingBox | None = None,
    area_file: str = "",
) -> ReportFigure:
    """Return a map of `layer` with its legend, framed to `bbox` or to the places with views."""
    drawn_layer = static_map.build_drawn_layer(selection, unit_type, layer, bbox, area_file)
    data = drawn_layer.data
    figure = ReportFigure(figsize=_MAP_INCHES, dpi=150, facecolor="white")
    axes = figure.add_axes(_MAP_RECTANGLE, xticks=[], yticks=[])
    if len(data.rows):
        frame = static_map.frame_layer(drawn_layer, _MAP_ASPECT, bbox)
        static_map.draw_map(axes, selection, drawn_layer, frame)
        _draw_scale_bar(axes, frame)
    else:
        message = "No view with a position passes the filters."
        axes.text(0.5, 0.5, message, ha="center", color=MUTED_COLOR)
    _draw_legend(figure, data)
    _draw_captions(figure, selection, unit_type, data.legend)
    return figure


def plot_count_sdi(selection: Selection) -> ReportFigure:
    """Return the views as bubbles, with the mean SDI and its interval at each count."""
    has_sdi = ~np.isnan(selection.sample.get_values("sdi"))
    sample = selection.sample.take(np.flatnonzero(has_sdi))
    counts = np.minimum(sample.get_values("count"), MAX_PLOTTED_COUNT).astype(np.intp)
    sdi_bins = np.round(sample.get_values("sdi") * _BINS_PER_SDI_UNIT).astype(int)
    views_per_bin = np.bincount(counts * _SDI_BIN_COUNT + sdi_bins)
    bins = np.flatnonzero(views_per_bin)

    figure = ReportFigure(figsize=(8, 3.9), layout="constrained")
    axes = figure.add_subplot(xlabel="People in the view", ylabel="SDI", ylim=(0.5, 9.5))
    axes.scatter(
        bins // _SDI_BIN_COUNT,
        bins % _SDI_BIN_COUNT / _BINS_PER_SDI_UNIT,
        s=6 + 260 * (views_per_bin[bins] / views_per_bin.max(initial=8)) ** 0.6,
        c=BUBBLE_COLOR,
        alpha=0.3,
        lw=0,
        label="Views (larger is more)",
    )
    mean = estimate_measure(SpatialUnits(sample, counts, MAX_PLOTTED_COUNT + 1), "sdi")
    x = np.flatnonzero(~mean.is_small_sample)
    if len(x):
        axes.fill_between(x, mean.low[x], mean.high[x], color=ACCENT_COLOR, alpha=0.2, lw=0)
        label = "Mean SDI, with its 95% interval"
        axes.plot(x, mean.value[x], "o-", c=ACCENT_COLOR, ms=3.5, label=label)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5], min_n_ticks=1))
    axes.xaxis.set_major_formatter(_format_count_tick)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    if selection.study.simulated:
        axes.set_title("SIMULATED DATA", loc="left", size=9, color=ACCENT_COLOR)
    return figure


def _draw_scale_bar(axes: Axes, frame: MapFrame) -> None:
    label, fraction = frame.describe_scale()
    right = 0.04 + fraction
    axes.plot([0.04, right], [0.04, 0.04], c=TEXT_COLOR, lw=2, zorder=5, transform=axes.transAxes)
    axes.text(0.04, 0.055, label, size=8, color=TEXT_COLOR, zorder=5, transform=axes.transAxes)


def _draw_legend(figure: Figure, data: LayerData) -> None:
    legend = data.legend
    entries = static_map.list_legend_entries(data)
    class_count = len(legend["classes"])
    labels = [entry["label"] for entry in entries]
    if legend["low"]:
        labels[0] += f"  ({legend['low'].lower()})"
        labels[class_count - 1] += f"  ({legend['high'].lower()})"
    swatches = [
        _build_swatch(label, entry["color"]) for label, entry in zip(labels, entries, strict=True)
    ]
    swatches[:class_count] = reversed(swatches[:class_count])
    if data.rows["thin"].any():
        label = f"Small or pale: under {SMALL_SAMPLE_VISITS} visits"
        swatches.append(_build_swatch(label, MUTED_COLOR, _SWATCH_POINTS * SMALL_SAMPLE_SCALE))
    figure.legend(
        handles=swatches,
        loc="upper left",
        bbox_to_anchor=(0.7, 0.75),
        frameon=False,
        labelspacing=1,
    )


def _build_swatch(label: str, color: str, size: float = _SWATCH_POINTS) -> Line2D:
    return Line2D(
        [],
        [],
        label=label,
        linestyle="",
        marker="h",
        markersize=size,
        markerfacecolor=color,
        markeredgecolor=LINE_COLOR,
        markeredgewidth=0.6,
    )


def _draw_captions(
    figure: Figure, selection: Selection, unit_type: UnitType, legend: dict[str, Any]
) -> None:
    correction_note = legend.get("correction", {}).get("note", "")
    caution = f"{correction_note} {legend['validation']} {legend.get('caution', '')}".strip()
    figure.text(0.712, 0.07, textwrap.fill(caution, 44), size=9, color=ACCENT_COLOR)

    subtitle = f"{selection.study.name}: {selection.filters}"
    meaning = legend["meaning"]
    if "axes" in legend:
        meaning += " Count is cut at {} and {}, SDI at {} and {}.".format(
            *legend["axes"]["count"], *legend["axes"]["sdi"]
        )
    footer = f"{len(selection.indices):,} views, shown as {describe_unit_type(unit_type)}."
    if (streets := get_streets(selection.study)) and streets.credit:
        footer += f" Streets: {streets.credit}"
    # Names come from users, and Matplotlib would parse their dollar signs as math.
    options: dict[str, Any] = {"parse_math": False, "va": "top"}
    figure.text(0.03, 0.965, legend["title"], size=19, weight="bold", color=TEXT_COLOR, **options)
    figure.text(0.03, 0.912, subtitle, size=11, color=MUTED_COLOR, **options)
    figure.text(0.712, 0.87, textwrap.fill(meaning, 38), size=10, color=TEXT_COLOR, **options)
    figure.text(0.03, 0.05, footer[:170], size=8, color=MUTED_COLOR, **options)
    if selection.study.simulated:
        label = "SIMULATED DATA"
        figure.text(
            0.97, 0.96, label, size=15, weight="bold", color=ACCENT_COLOR, ha="right", va="top"
        )


def _format_count_tick(count: float, _position: float) -> str:
    return f"{count:g}+" if count == MAX_PLOTTED_COUNT else f"{count:g}"
