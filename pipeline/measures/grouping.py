"""Groups from pair judgments, by signed graph clustering."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pipeline.measures.people import People
from pipeline.measures.rules import is_counted
from pipeline.taxonomy import BOX

# Limits on the log odds of one pair. The two ends of a wide group get a low score, and
# must not outweigh all the pairs between them.
MAX_LOG_ODDS_FOR = 3.0
MAX_LOG_ODDS_AGAINST = 1.0


def assign_groups(people: People) -> pd.DataFrame:
    """Return the counted rows of `people.table`, each with a `group_id` within its view.

    Views with pair judgments (`together`) are clustered. In the others, people who share a
    `stated_group` form a group.
    """
    counted = people.table[is_counted(people.table)].reset_index(drop=True)
    stated_groups = counted["stated_group"]
    solo_groups = "alone-" + counted["person_id"].astype("str")
    group_ids = stated_groups.mask(stated_groups == "", solo_groups).astype("str")

    judged = counted[counted["together"].notna()].sort_values([*BOX, "person_id"])
    for _, view_people in judged.groupby("sideview_id", sort=False):
        person_ids = view_people["person_id"].tolist()
        probabilities = [
            [together.get(person_id, 0.0) for person_id in person_ids]
            for together in view_people["together"]
        ]
        group_ids[view_people.index] = (cluster_people(np.array(probabilities)) + 1).astype(str)
    return counted.assign(group_id=group_ids)


def cluster_people(probabilities: NDArray[np.float64]) -> NDArray[np.int64]:
    """Return each person's group number, from 0, given N x N probabilities of being together.

    Groups merge, strongest first, while the log odds between them sum to more than zero. Ties
    go to the lowest indices, so callers put people in a fixed order.
    """
    person_count = len(probabilities)
    if person_count < 2:
        return np.zeros(person_count, np.int64)
    import networkx as nx  # Deferred for start-up time.

    with np.errstate(divide="ignore"):
        log_odds = np.log(probabilities) - np.log1p(-probabilities)
    log_odds = np.clip(log_odds, -MAX_LOG_ODDS_AGAINST, MAX_LOG_ODDS_FOR)
    graph: nx.Graph = nx.Graph()
    graph.add_nodes_from(range(person_count))
    graph.add_edges_from(np.argwhere(np.triu(log_odds > 0, 1)).tolist())
    roots = np.arange(person_count)
    while graph.number_of_edges():
        edges = sorted((min(edge), max(edge)) for edge in graph.edges)
        target, source = max(edges, key=lambda edge: log_odds[edge])
        if log_odds[target, source] <= 0:
            break
        nx.contracted_nodes(graph, target, source, self_loops=False, copy=False)
        log_odds[target] += log_odds[source]
        log_odds[:, target] = log_odds[target]
        roots[roots == source] = target
    return np.unique(roots, return_inverse=True)[1]
