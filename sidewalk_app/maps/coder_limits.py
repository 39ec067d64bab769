"""The sentences that say what a selection's coder does not measure, or often misses."""

from collections.abc import Iterable

from django.utils.text import get_text_list

from pipeline.measures.coverage import ENTROPY_MEASURES, GROUP_INPUT, Coverage
from pipeline.measures.sample import SHARE_MEASURES
from pipeline.measures.stances import SEAT_COLUMNS
from pipeline.taxonomy import ENTROPY_BINS
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.maps.legends import get_display_name

NOT_MEASURED = "Not measured"
RARE_VALUE_CAUTION = (
    "The built-in coder reports a rare thing only when it is sure, and misses many. "
    "So the shares of rare things are too low, and passing is too high."
)
# By an input that an import lacks, the indices that are still computed, and how they are biased.
_INDEX_BIASES = {
    GROUP_INPUT: (("sdi", "wgi"), "has no groups, so everyone counts as alone"),
    "posture": (("sdi", "wdi"), "has no postures, so nobody counts as seated"),
    "locomotion": (("sdi", "wdi", "wgi"), "has no locomotion, so only the seated are counted"),
}
_SDI_LAYERS = ("decoupling", "spots", "count_sdi")


def describe_coder_limits(selection: Selection) -> str:
    """Return the caution for a page or a file that holds many measures, or ""."""
    sentences = list_index_biases(selection)
    if selection.unmeasured:
        source = "in the imported table" if _has_only_imports(selection) else "by this coder"
        sentences.append(f"{NOT_MEASURED} {source}: {_list_measures(selection.unmeasured)}.")
    unmeasured_in_any_view = Coverage.intersect(selection.coverages).unmeasured_measures
    partial_measures = [name for name in unmeasured_in_any_view if name not in selection.unmeasured]
    if partial_measures:
        sentences.append(f"Measured in only some of the views: {_list_measures(partial_measures)}.")
    if selection.misses_rare_values:
        sentences.append(RARE_VALUE_CAUTION)
    return " ".join(sentences)


def describe_measure_limits(selection: Selection, measure: str) -> str:
    """Return the caution for one measure or layer, or ""."""
    if measure in selection.unmeasured:
        if _has_only_imports(selection):
            return f"{NOT_MEASURED}: the imported table lacks a column that this needs."
        if measure in ENTROPY_MEASURES:
            return f"{NOT_MEASURED}: the coder of these views sees too few of the activities."
        return f"{NOT_MEASURED}: the coder of these views tells this no better than a guess."

    sentences = list_index_biases(selection, "sdi" if measure in _SDI_LAYERS else measure)
    if not all(coverage.measures(measure) for coverage in selection.coverages):
        measured_count = selection.sample.is_measured(measure).sum()
        sentences.append(
            f"This rests on {measured_count:,} of {len(selection.sample):,} views. "
            "It is not measured in the others."
        )
    if measure in ENTROPY_MEASURES:
        coverage = selection.sample.entropy_coverage
        unmeasured_bins = [name for name in ENTROPY_BINS if not coverage.measures(name)]
        if unmeasured_bins:
            sentences.append(f"The mix leaves out {_list_measures(unmeasured_bins)}.")
    if measure in (*SHARE_MEASURES, *ENTROPY_MEASURES) and selection.misses_rare_values:
        sentences.append(RARE_VALUE_CAUTION)
    return " ".join(sentences)


def list_index_biases(selection: Selection, index: str = "sdi") -> list[str]:
    """Return a sentence for each input of `index` that an imported table lacks."""
    missing_inputs = Coverage.intersect(selection.coverages).missing_inputs
    return [
        f"An imported table {effect} in the {index.upper()}."
        for name, (indices, effect) in _INDEX_BIASES.items()
        if name in missing_inputs and index in indices
    ]


def _has_only_imports(selection: Selection) -> bool:
    return all(coverage.missing_inputs for coverage in selection.coverages)


def _list_measures(measures: Iterable[str]) -> str:
    """Join the measures' names in words. A count and its share are named once."""
    names = [name.removesuffix("_count").removesuffix("_share") for name in measures]
    titles = {name: get_display_name(name).lower() for name in names if name != "entropy_corrected"}
    if titles.keys() >= set(SEAT_COLUMNS):
        titles |= dict.fromkeys(SEAT_COLUMNS, "kinds of seat")
    return str(get_text_list(list(dict.fromkeys(titles.values())), "and"))
