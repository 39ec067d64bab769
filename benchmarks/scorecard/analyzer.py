"""The analysis that the scorecard's rows share, with an optional cache on disk."""

import hashlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from pipeline.analysis.steps import analyze_view, apply_rules
from pipeline.imagery.sideviews import View
from pipeline.models.protocols import Profile


@dataclass(frozen=True)
class Analyzer:
    """Runs `profile` as a study does. Cache keys are the pixels and the models' versions."""

    profile: Profile
    cache_directory: Path | None = None

    def find_people(self, view: View) -> pd.DataFrame:
        """Return the counted people of `view` after the rules, in descending order of score."""
        if self.cache_directory is None:
            return self._analyze_view(view)
        digest = hashlib.sha256(f"{self.profile.versions} {view.side}".encode())
        digest.update(view.pixels.tobytes())
        path = self.cache_directory / f"{digest.hexdigest()}.pickle"
        if not path.exists():
            self.cache_directory.mkdir(parents=True, exist_ok=True)
            self._analyze_view(view).to_pickle(path)
        return pd.read_pickle(path)

    def map_items[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> list[Result]:
        """Call `function` on each of `items`, in as many threads as the profile can use."""
        with ThreadPoolExecutor(self.profile.concurrency) as executor:
            return list(executor.map(function, items))

    def _analyze_view(self, view: View) -> pd.DataFrame:
        people = apply_rules(analyze_view(view, self.profile).people)
        return people.sort_values("score", ascending=False, kind="stable", ignore_index=True)
