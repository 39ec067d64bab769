"""How many more visits a comparison needs to detect a change, and in which strata."""

import heapq
import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pipeline.measures.contrasts.matching import Design, compute_information, count_stratum_visits
from pipeline.measures.contrasts.observations import UNKNOWN
from pipeline.measures.contrasts.tables import compute_power_factor
from pipeline.measures.contrasts.variance import ASSUMED_DAY_VARIANCE
from pipeline.measures.intervals import MIN_DAY_DEGREES, SMALL_SAMPLE_VISITS
from pipeline.measures.views import Floats

MAX_PLANNED_VISITS = 20_000
# If only b can be photographed again, a stratum gets at most this many times a's visits. Beyond
# that, the remaining error is nearly all a's.
MAX_VISIT_RATIO = 4


@dataclass(frozen=True)
class VisitPlan:
    """Further visits, after which a change of `detectable` would be found.

    A row of `table` asks for some `visits` on one `side`, in the place and the conditions of the
    `observation` with that index, which is on the other side. They should be spread over
    `day_count` days. If the requested change cannot be reached, the plan is for the smallest one
    that can. `detectable` is NaN if nothing can.
    """

    table: pd.DataFrame
    detectable: float
    day_count: int


def plan_visits(design: Design, row: pd.Series, change: float, *, only_b: bool) -> VisitPlan:
    """Plan the visits that let `row`, a result of `assign_verdicts`, detect `change`.

    `design` has one unit. With `only_b`, side a is in the past and gets no visits. The plan assumes
    that new visits vary as the present ones do, and that a day has as many of them.
    """
    observations = design.observations
    first_rows = design.strata.first_rows
    counts = count_stratum_visits(observations, design.strata)
    arms = observations["arm"][first_rows]
    # A new photo has a known place and time, so it can only be matched with another that has.
    is_template = np.ones(len(observations), bool)
    if "place" in design.matched:
        is_template = observations["place"] != UNKNOWN
        counts[:, ~is_template[first_rows]] = 0
    if "time_slot" in design.matched:
        is_template &= ~observations.has_unknown_time
    has_templates = [
        design.strata.sum_rows(is_template & (observations["side"] == side)) > 0 for side in (0, 1)
    ]
    # Whether each side of each stratum can get visits.
    is_open = np.array([has_templates[1] & (not only_b), has_templates[0]])

    visits_per_day = len(observations) / max(len(np.unique(observations["day"])), 1)

    # The comparison's variance is `scale` times the sum of its arms' inverse information, and its
    # degrees of freedom are `degree_scale` over that sum.
    if pd.notna(row["low"]):
        present = _sum_inverse_information(counts, arms, design)
        scale = row["standard_error"] ** 2 / present
        degree_scale = row["degrees"] * present
    else:
        scale = row["visit_variance"] * (1 + ASSUMED_DAY_VARIANCE * (visits_per_day - 1))
        degree_scale = observations.arm_count

    def compute_detectable(inverse_information: Floats) -> Floats:
        degrees = np.maximum(degree_scale / inverse_information, MIN_DAY_DEGREES)
        return compute_power_factor(row["alpha"], degrees) * np.sqrt(scale * inverse_information)

    # The first candidate gives each side enough visits for a verdict.
    candidates = np.geomspace(observations.arm_count / SMALL_SAMPLE_VISITS, 1e-7, 3000)
    target = candidates[compute_detectable(candidates) <= change].max(initial=0)
    new_counts = _allocate_visits(counts, arms, is_open, target, design, only_b=only_b)
    planned = np.array([_sum_inverse_information(new_counts, arms, design)])
    detectable = float(compute_detectable(planned)[0])
    if not math.isfinite(detectable):
        new_counts = counts
        detectable = math.nan
    added = (new_counts - counts).astype(int)
    table = _assign_templates(design, added, is_template)
    day_count = max(math.ceil(added.sum() / max(visits_per_day, 1)), MIN_DAY_DEGREES + 1)
    return VisitPlan(table, detectable, min(day_count, int(added.sum())))


def _assign_templates(design: Design, added: np.ndarray, is_template: np.ndarray) -> pd.DataFrame:
    """Share the visits that each side of each stratum gets among the other side's observations."""
    observations = design.observations
    # Observations with the lowest weight have the fewest matches, so they come first.
    rows = np.flatnonzero(is_template)[np.argsort(design.weights[is_template], kind="stable")]
    table = pd.DataFrame({"side": 1 - observations["side"][rows], "observation": rows})
    strata = design.strata.labels[rows]
    peers = table.groupby([strata, table["side"]])["side"]
    quotients, remainders = np.divmod(added[table["side"], strata], peers.transform("size"))
    table["visits"] = quotients + (peers.cumcount() < remainders)
    return table[table["visits"] > 0].reset_index(drop=True)


def _compute_arm_information(counts: Floats, arms: np.ndarray, design: Design) -> Floats:
    return np.bincount(arms, compute_information(*counts), design.observations.arm_count)


def _sum_inverse_information(counts: Floats, arms: np.ndarray, design: Design) -> float:
    information = _compute_arm_information(counts, arms, design)
    return float(np.sum(1 / information)) if information.all() else math.inf


def _allocate_visits(
    counts: Floats,
    arms: np.ndarray,
    is_open: np.ndarray,
    target: float,
    design: Design,
    *,
    only_b: bool,
) -> Floats:
    """Add visits one at a time, until the sum of the arms' inverse information is `target`."""
    stratum_counts = counts.T.tolist()
    # A small initial value replaces zero information, so the first visit's gain is finite.
    information = (_compute_arm_information(counts, arms, design) + 1e-9).tolist()
    queues: list[list[tuple[float, int, int, float]]] = [[] for _ in information]

    def enqueue_stratum(stratum: int) -> None:
        a, b = stratum_counts[stratum]
        side = 1 if only_b or b <= a else 0
        own, other = (b, a) if side else (a, b)
        if not is_open[side, stratum] or (only_b and own >= MAX_VISIT_RATIO * other):
            return
        gain = other**2 / ((own + other) * (own + other + 1))
        # Of similar gains, that of the stratum with fewer visits comes first, to spread the plan.
        heapq.heappush(queues[arms[stratum]], (-gain / math.sqrt(own + 1), stratum, side, gain))

    def compute_reduction(arm: int) -> float:
        return 1 / information[arm] - 1 / (information[arm] + queues[arm][0][-1])

    for stratum in range(len(stratum_counts)):
        enqueue_stratum(stratum)
    for _ in range(MAX_PLANNED_VISITS):
        open_arms = [arm for arm, queue in enumerate(queues) if queue]
        if not open_arms or sum(1 / value for value in information) <= target:
            break
        arm = max(open_arms, key=compute_reduction)
        _, stratum, side, gain = heapq.heappop(queues[arm])
        stratum_counts[stratum][side] += 1
        information[arm] += gain
        enqueue_stratum(stratum)
    return np.array(stratum_counts).reshape(-1, 2).T
