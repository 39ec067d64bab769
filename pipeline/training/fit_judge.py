"""Fit the small pair judge, and print its scores on scenes that it was not fitted to."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from pipeline.evaluation.detection import MatchCounts, count_pair_matches
from pipeline.measures.grouping import cluster_people
from pipeline.models.judging.pair_codes import match_code_terms
from pipeline.models.judging.pair_geometry import PairNetwork
from pipeline.training import pair_network
from pipeline.training.labeled_groups import GroupScene, read_model_labelled_groups
from pipeline.training.pair_network import PairExamples

# One in this many model-labelled scenes is held out.
TEST_INTERVAL = 3
# The prior variance of each code term's log odds.
PRIOR_VARIANCE = 1.0
# The labeled codes get errors at about the small coder's rates, so that no term is trusted too far.
# Each has a dimension, a value, the value that replaces it, and the rate.
CODER_ERRORS = (
    ("locomotion", "stationary", "moving", 0.22),
    ("locomotion", "moving", "stationary", 0.06),
    ("posture", "sitting", "standing", 0.15),
    ("age_group", "child", "adult", 0.5),
    ("facing", "left", "right", 0.15),
    ("facing", "right", "left", 0.15),
    ("facing", "toward", "away", 0.15),
    ("facing", "away", "toward", 0.15),
)
# Each scene is used with this many draws of errors.
DRAW_COUNT = 4


def add_coder_errors(codes: pd.DataFrame, generator: np.random.Generator) -> pd.DataFrame:
    """Return a copy of `codes` with random CODER_ERRORS."""
    columns = {
        dimension: codes[dimension].to_numpy(object, copy=True) for dimension, *_ in CODER_ERRORS
    }
    for dimension, value, replacement, rate in CODER_ERRORS:
        is_error = (codes[dimension].to_numpy() == value) & (generator.random(len(codes)) < rate)
        columns[dimension][is_error] = replacement
    return codes.assign(**columns)


def build_code_examples(
    network: PairNetwork, scene: GroupScene, codes: pd.DataFrame
) -> PairExamples:
    """Return examples whose features are the network's log odds, and then the code terms."""
    geometry = pair_network.build_examples(scene, codes=codes)
    terms = match_code_terms(scene.boxes, codes)
    features = np.stack([network.compute_log_odds(geometry.features), *terms.values()], axis=-1)
    return geometry._replace(features=features)


def fit_code_terms(network: PairNetwork) -> None:
    """Print CODE_LOG_ODDS for geometry.py, and the held-out scores with and without them."""
    generator = np.random.default_rng(0)
    scenes = list(read_model_labelled_groups())
    training_examples: list[PairExamples] = []
    test_examples: list[PairExamples] = []
    for index, (scene, codes) in enumerate(scenes):
        examples = training_examples if index % TEST_INTERVAL else test_examples
        for _ in range(DRAW_COUNT):
            examples.append(build_code_examples(network, scene, add_coder_errors(codes, generator)))
    features, targets, _ = pair_network.stack_pairs(training_examples)
    # The fit's own slope and intercept describe these photos, which are mostly of companions.
    model = LogisticRegression(alpha=DRAW_COUNT / PRIOR_VARIANCE, max_iter=1000)
    model.fit(features, targets)
    log_odds = model.coef_[0, 1:].round(2)
    names = match_code_terms(scenes[0][0].boxes, scenes[0][1])
    print("CODE_LOG_ODDS =", dict(zip(names, log_odds.tolist(), strict=True)))
    for name, coefficients in (("without", [1, *0 * log_odds]), ("with", [1, *log_odds])):
        counts = count_pair_matches(
            (cluster_people(expit(scene.features @ coefficients)), scene.group_ids)
            for scene in test_examples
        )
        _print_scores(f"Model-labelled scenes, {name} codes", counts)


def _print_scores(name: str, counts: MatchCounts) -> None:
    print(
        f"{name}: pair F1 {counts.f1:.3f}, precision {counts.precision:.3f}, "
        f"recall {counts.recall:.3f} of {counts.expected}"
    )


def main() -> None:
    """Train the network, and then the code terms. Social-CAD's test sequences are never read."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("social_cad", type=Path)
    parser.add_argument("mingle", type=Path)
    parser.add_argument("--save", action="store_true", help="replace the shipped network")
    options = parser.parse_args()
    folds = pair_network.load_social_cad_folds(options.social_cad)
    mingle_examples, held_out_scenes = pair_network.load_mingle(options.mingle)
    social_cad_examples = [scene for fold in folds for scene in fold]
    network = pair_network.train_network(social_cad_examples + mingle_examples)
    if options.save:
        network.save()
    groupings = pair_network.predict_groups(
        network, map(pair_network.build_examples, held_out_scenes)
    )
    _print_scores("MINGLE", count_pair_matches(groupings))
    fit_code_terms(network)


if __name__ == "__main__":
    main()
